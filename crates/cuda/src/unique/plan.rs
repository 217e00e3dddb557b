//! Lays out a unique's scratch.

use ordina_core::{Grouping, KeyType, Order, PayloadType, Result, Rows, SortOptions, SortShape, UniqueJob};

use super::tables::Needs;
use super::{Method, index_of_width, windows};
use crate::launch::order;
use crate::launch::repack::Transfer;
use crate::launch::scratch::Carver;
use crate::slices::argument::{GroupArgs, Reordering, Table, Windows};
use crate::slices::header::{Header, REORDERING};
use crate::slices::rounds::Shape;
use crate::slices::{Tuning, Types};
use crate::sort::nested::Nested;

/// A round that is not needed still costs a dozen launches.
const MAX_ROUNDS: usize = 3;

pub struct Plan {
    pub argument: GroupArgs,
    pub header: Header,
    pub windows: Vec<Windows>,
    /// It is `None` if the slices are single items.
    pub slices: Option<Shape>,
    /// Makes a dense copy of the items.
    pub repack: Option<Transfer>,
    /// One for each round, unless only neighbours merge or a table is certain.
    pub sorts: Vec<Nested>,
    pub reordering: Option<Nested>,
    /// Where the values go if they are slices, once the lists are known, and the items behind their axis.
    pub slice_values: u64,
    pub trailing: usize,
}

/// Whether the kernels can read the job's slices where they lie.
fn is_usable(job: &UniqueJob) -> bool {
    let (Rows { outer, inner, .. }, bytes) = (&job.slices, job.key.bytes() as isize);
    if job.width == 1 { outer.even_stride(bytes) == Some(bytes) } else { inner.even_stride(0).is_some() }
}

impl Plan {
    /// The plan for scratch at this address, and the size of that.
    pub fn at(job: &UniqueJob, tuning: &Tuning, scratch: u64) -> Result<(Self, usize)> {
        Self::new(job, tuning, is_usable(job), scratch)
    }

    /// Unless the slices are usable where they lie, they are copied first.
    pub fn new(job: &UniqueJob, tuning: &Tuning, is_usable: bool, scratch: u64) -> Result<(Self, usize)> {
        let (len, width, item_bytes) = (job.len, job.width, job.key.bytes());
        let carver = &mut Carver::new(len, (width * item_bytes).max(size_of::<u64>()), scratch)?;
        let dense = (!is_usable).then(|| {
            let address = std::ptr::without_provenance_mut(carver.take(len * width * item_bytes) as usize);
            Rows::dense(address, item_bytes, len, width)
        });
        let repack = dense.as_ref().map(|dense| Transfer::new(&job.slices, dense, len * width, true));
        let rows = dense.as_ref().unwrap_or(&job.slices);

        let key = if width == 1 { job.key } else { KeyType::U64 };
        let mut argument = GroupArgs {
            order: ascending(key)?,
            len: len as u64,
            is_first_seen: (job.grouping == Grouping::FirstSeen).into(),
            ..GroupArgs::default()
        };
        let slices = if width == 1 {
            (argument.keys, argument.separates_nans) = (rows.address.addr() as u64, (!job.equal_nan).into());
            None
        } else {
            Some(Self::describe_slices(&mut argument, job, rows, tuning)?)
        };

        let position_bytes = if tuning.has_wide_positions || i32::try_from(len).is_err() { 8 } else { 4 };
        let needs = needs(job);
        let is_sorted = job.grouping != Grouping::Consecutive && len > 0;
        let has_tables = is_sorted && len > tuning.tables_after && (job.equal_nan || width == 1);
        if has_tables {
            argument.table = Table::new(len, key, needs, position_bytes, tuning);
        }
        let window_bits = if is_sorted && needs.inverse { windows::bits(len, tuning) } else { Vec::new() };
        let types = Types { item: Some(job.key), key, position_bytes, device: tuning.device };
        let header = Header::new(&mut argument, windows::count(len, &window_bits), slices.as_ref(), types, carver);
        if slices.is_some() {
            argument.results.sources = carver.take(len * size_of::<u64>());
            argument.slices.has_integers = (is_sorted && has_integers(job)).into();
        }
        argument.sorted_keys = argument.keys;
        argument.results.inverse = job.inverse.map_or(0, |inverse| inverse.addr() as u64);
        argument.results.number_bytes = job.index.bytes() as u32;

        let (windows, sorts, reordering, slice_values) = Default::default();
        let mut plan =
            Self { argument, header, windows, slices, repack, sorts, reordering, slice_values, trailing: job.trailing };
        if is_sorted {
            plan.lay_out_grouping(needs, &window_bits, tuning, carver)?;
        }
        Ok((plan, carver.bytes()))
    }

    fn describe_slices(argument: &mut GroupArgs, job: &UniqueJob, rows: &Rows, tuning: &Tuning) -> Result<Shape> {
        let [row_stride, column_stride] =
            [&rows.outer, &rows.inner].map(|dims| dims.even_stride(0).expect("they were repacked if need be") as i64);
        let bits = job.width.saturating_mul(job.key.bits() as usize);
        let shape = Shape::new(job.len, job.width, bits, MAX_ROUNDS, column_stride.abs() < row_stride.abs(), tuning);
        let slices = &mut argument.slices;
        *slices = shape.argument(job.len, tuning);
        (slices.address, slices.row_stride, slices.column_stride) =
            (rows.address.addr() as u64, row_stride, column_stride);
        (slices.flip, slices.separates_nans) = (ascending(job.key)?.flip, (!job.equal_nan).into());
        Ok(shape)
    }

    /// The tables lie over the arrays that follow a sort, since a call uses one or the other.
    fn lay_out_grouping(
        &mut self,
        needs: Needs,
        window_bits: &[u32],
        tuning: &Tuning,
        carver: &mut Carver,
    ) -> Result<()> {
        let Types { key, position_bytes, .. } = self.header.types;
        let (len, has_tables, argument) = (self.argument.len as usize, self.has_tables(), &mut self.argument);
        if self.slices.is_some() {
            argument.keys = carver.take(len * key.bytes());
        }
        let mut tables = carver.clone();
        if has_tables {
            argument.table.take(len, key, needs, position_bytes, &mut tables);
        }
        if argument.is_table_certain() {
            carver.include(&tables);
            return self.lay_out_reordering(tuning, carver);
        }

        // The second step of the inverse no longer needs the sorted arrays.
        let (mut reused, buffer_bytes) = (carver.clone(), len * 2 * position_bytes);
        let second_buffer = reused.take(if window_bits.len() > 1 { buffer_bytes } else { 0 });
        argument.sorted_keys = if self.slices.is_some() { argument.keys } else { carver.take(len * key.bytes()) };
        argument.positions = if needs.positions { carver.take(len * position_bytes) } else { 0 };
        // A sort writes to its own scratch even if its length is 0, so that must be clear of the tables.
        let mut sorting = carver.clone();
        sorting.include(&tables);
        self.lay_out_sorts(needs, tuning, &mut sorting)?;

        carver.include(&reused);
        let buffers = [carver.take(if window_bits.is_empty() { 0 } else { buffer_bytes }), second_buffer];
        self.windows = windows::steps(len, window_bits, buffers, self.header.counters, position_bytes);
        carver.include(&tables);
        self.lay_out_reordering(tuning, carver)?;
        carver.include(&sorting);
        Ok(())
    }

    /// The rounds share their scratch, which is free again once the groups are numbered.
    fn lay_out_sorts(&mut self, needs: Needs, tuning: &Tuning, carver: &mut Carver) -> Result<()> {
        let Types { key, position_bytes, .. } = self.header.types;
        let (len, device_len) = (self.argument.len as usize, self.has_tables().then(|| self.header.device_len(0)));
        let positions = PayloadType::Indices(index_of_width(position_bytes));
        let payload = if needs.positions { positions } else { PayloadType::None };
        let (shape, later) = (SortShape::new(len, key, payload, true, SortOptions::new())?, &mut carver.clone());
        self.sorts.push(Nested::new(shape, device_len, &tuning.device, carver));
        if let Some(slices) = &self.slices {
            self.sorts.extend(slices.later_sorts(&mut self.argument, &self.header, tuning, later)?);
        }
        carver.include(later);
        Ok(())
    }

    fn lay_out_reordering(&mut self, tuning: &Tuning, carver: &mut Carver) -> Result<()> {
        let (Types { key, position_bytes, .. }, argument) = (&self.header.types, &mut self.argument);
        let (len, is_first_seen) = (argument.max_groups(), argument.is_first_seen != 0);
        let (groups, label_bytes) = if is_first_seen {
            (len, *position_bytes)
        } else {
            (len.min(argument.table.max_slots as usize), key.bytes())
        };
        if groups == 0 {
            return Ok(());
        }
        let (labels, group_of_rank) = (carver.take(groups * label_bytes), carver.take(groups * position_bytes));
        // The labels have served by the time that the ranks are written.
        argument.reordering = Reordering { labels, group_of_rank, rank_of_group: labels };
        let label = if label_bytes == 4 { KeyType::U32 } else { KeyType::U64 };
        let payload = PayloadType::Indices(index_of_width(*position_bytes));
        let shape = SortShape::new(groups, label, payload, true, SortOptions::new())?;
        self.reordering = Some(Nested::new(shape, Some(self.header.device_len(REORDERING)), &tuning.device, carver));
        Ok(())
    }

    pub fn has_tables(&self) -> bool {
        self.argument.table.slots() > 0
    }

    /// Whether the groups may have to be sorted, given what the host knows of the method.
    pub fn may_reorder(&self, method: Option<Method>) -> bool {
        self.argument.is_first_seen != 0 || method.is_none_or(|method| method == Method::Hash)
    }
}

fn ascending(key: KeyType) -> Result<order::Order> {
    Order::new(key, SortOptions::new()).map(order::Order::new)
}

/// Keys that hold whole slices of these can be unpacked, since no two items share an image.
fn has_integers(job: &UniqueJob) -> bool {
    !job.key.is_float() && job.key != KeyType::Bool
}

fn needs(job: &UniqueJob) -> Needs {
    let (is_sliced, inverse) = (job.width != 1, job.inverse.is_some());
    let firsts = job.wants_index || job.grouping == Grouping::FirstSeen || (is_sliced && !has_integers(job));
    Needs { counts: job.wants_counts, firsts, inverse, positions: firsts || inverse || is_sliced }
}

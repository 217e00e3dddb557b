//! `lexsort`, which sorts slices as `unique` does. `kernels/slices/slices.cuh` explains it.

use ordina_core::{
    AxisArguments, KeyType, LexsortJob, Payload, PayloadType, Result, RowsJob, SortOptions, SortShape, Strided,
};

use super::argument::{Column, DESCRIBED, Description, GroupArgs, MAX_ROUNDS, Slices};
use super::header::Header;
use super::rounds::{self, Shape};
use super::{Tuning, Types};
use crate::launch::kernel::{entry, infinity};
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{self, Entry, Launcher, Tile};
use crate::sort::nested::Nested;

static DESCRIBE: Entry<Description> = entry!("slices/describe.cu", "slices_describe");
static RANK: Entry<GroupArgs> = entry!("slices/rank.cu", "slices_rank");

const RANK_TILE: Tile = Tile::new(256, 1, 4);

pub struct Plan<'a> {
    job: &'a LexsortJob,
    argument: GroupArgs,
    types: Types,
    /// It is `None` for a few rows, which are ranked by comparing each with every other.
    rounds: Option<Rounds>,
}

struct Rounds {
    header: Header,
    may_tie: bool,
    sorts: Vec<Nested>,
}

const KEY: KeyType = KeyType::U64;

impl Rounds {
    fn new(
        argument: &mut GroupArgs,
        job: &LexsortJob,
        types: Types,
        tuning: &Tuning,
        carver: &mut Carver,
    ) -> Result<Self> {
        let len = job.len;
        let bits = job.columns.iter().map(|column| column.order.bits() as usize).sum();
        // Keys with few values but many bits are common here, and take about a round each.
        let shape = Shape::new(len, job.columns.len(), bits, MAX_ROUNDS, false, tuning);
        let sort = SortShape::new(len, KEY, PayloadType::Indices(job.index), true, SortOptions::new())?;
        argument.order = Order::new(sort.order);
        argument.slices = Slices { columns: argument.slices.columns, ..shape.argument(len, tuning) };
        let header = Header::new(argument, 0, Some(&shape), types, carver);
        argument.keys = carver.take(len * KEY.bytes());
        argument.sorted_keys = argument.keys;

        let later = &mut carver.clone();
        let mut sorts = vec![Nested::new(sort, None, &tuning.device, carver)];
        sorts.extend(shape.later_sorts(argument, &header, tuning, later)?);
        carver.include(later);
        Ok(Self { header, may_tie: shape.may_tie, sorts })
    }
}

impl<'a> Plan<'a> {
    /// The job must have items. Its indices serve as the positions, so no kernel has to copy those.
    /// Returns the size of the scratch too.
    pub fn at(job: &'a LexsortJob, tuning: &Tuning, scratch: u64) -> Result<(Self, usize)> {
        let (len, width, carver) = (job.len, job.columns.len(), &mut Carver::new(job.len, KEY.bytes(), scratch)?);
        let slices =
            Slices { columns: carver.take(width * size_of::<Column>()), width: width as u64, ..Slices::default() };
        let mut argument =
            GroupArgs { len: len as u64, positions: job.indices.addr() as u64, slices, ..GroupArgs::default() };
        let (position_bytes, device) = (job.index.bytes(), tuning.device);
        let types = Types { item: None, key: KEY, position_bytes, device };
        let is_ranked = width <= DESCRIBED && len.saturating_mul(len * width) <= tuning.max_ranked_items;
        let rounds = (!is_ranked).then(|| Rounds::new(&mut argument, job, types, tuning, carver)).transpose()?;
        Ok((Self { job, argument, types, rounds }, carver.bytes()))
    }
}

impl launch::Plan for Plan<'_> {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let Self { job, argument, types, .. } = self;
        // SAFETY: each kernel and sort touches only the job's columns and indices, and parts of the plan's scratch.
        unsafe {
            self.rounds.iter().try_for_each(|rounds| rounds.header.zero(launcher))?;
            for (part, columns) in job.columns.chunks(DESCRIBED).enumerate() {
                let table = argument.slices.columns + (part * size_of::<[Column; DESCRIBED]>()) as u64;
                let mut description = Description { table, count: columns.len() as u32, ..Description::default() };
                description.columns.iter_mut().zip(columns).for_each(|(to, column)| *to = describe(column));
                launcher.launch(&types.on_items(&DESCRIBE, Tile::new(DESCRIBED, 1, 1)), 1, &description)?;
            }
            let Some(Rounds { header, may_tie, sorts }) = &self.rounds else {
                let blocks = job.len.div_ceil(RANK_TILE.threads / 32);
                return launcher.launch(&types.on_items(&RANK, RANK_TILE), blocks, argument);
            };
            rounds::pack(launcher, types, argument)?;
            sorts[0].enqueue(launcher, [argument.keys, 0], [argument.keys, argument.positions])?;
            if *may_tie {
                let if_prefixes = &argument.only_if(rounds::if_prefixes(argument));
                header.number(launcher, if_prefixes, 0)?;
                rounds::compare(launcher, types, if_prefixes)?;
                rounds::refine(launcher, argument, header, &sorts[1..])?;
            }
        }
        Ok(())
    }
}

fn describe(column: &ordina_core::Column) -> Column {
    let key = column.order.key();
    Column {
        address: column.address.addr() as u64,
        stride: column.stride as i64,
        flip: Order::new(column.order).flip,
        infinity: infinity(key),
        bytes: key.bytes() as u32,
        is_bool: (key == KeyType::Bool).into(),
    }
}

/// The argsort that does as well, if there is one key or no item.
pub fn as_argsort(job: &LexsortJob) -> Result<Option<RowsJob>> {
    if job.len > 0 && job.columns.len() > 1 {
        return Ok(None);
    }
    let (ordina_core::Column { address, stride, order }, shape) = (job.columns[0], &[job.len]);
    let output = Strided { address: job.indices, shape, strides: &[job.index.bytes() as isize] };
    let arguments = AxisArguments {
        key: order.key(),
        keys: Strided { address: address.cast_mut(), shape, strides: &[stride] },
        sorted_keys: None,
        payload: Payload::Indices { index: job.index, output },
        options: SortOptions::new().descending(order.descending()),
    };
    arguments.check().map(Some)
}

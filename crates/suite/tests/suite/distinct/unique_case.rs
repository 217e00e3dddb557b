//! One `unique` or `unique_consecutive` as plain data.

use fastrand::Rng;
use ordina_core::{Backend, Job};
use ordina_core::{Grouping, IndexType, KeyType, Result, Span, Strided};
use ordina_core::{UniqueArguments, UniqueJob, UniqueLists, UniqueOptions};
use ordina_cpu::{InstructionSet, unique as cpu};
use ordina_cuda::runtime::{KernelSource, Stream};
use ordina_cuda::slices::Tuning;
use ordina_cuda::{Cuda, Planner, unique as cuda};
use ordina_suite::oracle;

use super::table::{Cells, Table};
use crate::guarded::Margins;
use crate::harness::Outcome;
use crate::layout::{Layout, Placed};
use crate::subject::{Gpu, Prepared, Subject, far_apart};

pub const GROUPINGS: [Grouping; 3] = [Grouping::Sorted, Grouping::FirstSeen, Grouping::Consecutive];

/// What is compiled for: the two types, and the names of the lists that are wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind(pub KeyType, pub IndexType, pub &'static str);

/// The room for results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// As many as there are, which the back end is asked for between its two steps.
    Exact,
    /// This many more than there are, or fewer.
    Beyond(isize),
    Half,
    Fixed(usize),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub kind: Kind,
    pub grouping: Grouping,
    pub equal_nan: bool,
    pub shape: Vec<usize>,
    pub axis: Option<isize>,
    pub layout: Layout,
    pub cells: Cells,
    pub table: Table,
    pub size: Size,
    pub fill: Option<u64>,
    pub wants_length: bool,
    pub margins: Margins,
    /// The method that must run on the GPU.
    pub on_gpu: Option<cuda::Method>,
    /// A method to force on the CPU, and the one that must then run.
    pub on_cpu: Option<(cpu::Method, cpu::Method)>,
}

/// The number of slices, the items in each, and how many of those lie behind the axis.
fn measure(shape: &[usize], axis: Option<usize>) -> [usize; 3] {
    let Some(axis) = axis else { return [shape.iter().product(), 1, 1] };
    let trailing: usize = shape[axis + 1..].iter().product();
    [shape[axis], shape[..axis].iter().product::<usize>() * trailing, trailing]
}

fn in_items(bytes: Span, item_bytes: usize) -> Span {
    Span { len: bytes.len / item_bytes, ..bytes }
}

fn resolve(shape: &[usize], axis: Option<isize>) -> Option<usize> {
    axis?.checked_rem_euclid(shape.len() as isize).map(|axis| axis as usize)
}

impl Case {
    /// A dense array whose slices are picked from a stock of this size. All else is drawn from `random`.
    pub fn new(kind: Kind, shape: &[usize], axis: Option<isize>, cells: Cells, stock: usize, random: &mut Rng) -> Self {
        let sizes = [Size::Beyond(0), Size::Beyond(-1), Size::Beyond(1), Size::Beyond(37), Size::Half, Size::Fixed(0)];
        let table = Table::new(measure(shape, resolve(shape, axis))[0], stock, random);
        Self {
            kind,
            grouping: Grouping::Sorted,
            equal_nan: random.u8(..3) > 0,
            shape: shape.into(),
            axis,
            layout: Layout::Dense,
            cells,
            table,
            size: *sizes.get(random.usize(..2 * sizes.len())).unwrap_or(&Size::Exact),
            fill: random.bool().then(|| random.u64(..) >> (64 - kind.0.bits())),
            wants_length: random.u8(..4) > 0,
            margins: Margins::new(random),
            on_gpu: None,
            on_cpu: None,
        }
        .grouped(GROUPINGS[random.usize(..5) % 3 * usize::from(random.u8(..4) > 0)], random)
    }

    /// Neighbours are seldom equal by chance, so a consecutive grouping gets runs.
    pub fn grouped(mut self, grouping: Grouping, random: &mut Rng) -> Self {
        let is_consecutive = grouping == Grouping::Consecutive;
        self.table.run = if is_consecutive { [0, 1, 1, 40, self.table.len / 4][random.usize(..5)] } else { 0 };
        Self { grouping, ..self }
    }

    fn wants(&self, list: &str) -> bool {
        self.kind.2.contains(list)
    }

    fn placed(&self) -> Placed {
        let (item_bytes, random) = (self.kind.0.bytes(), &mut Rng::with_seed(self.table.len as u64));
        Placed {
            shape: self.shape.clone(),
            strides: self.layout.strides(&self.shape, item_bytes, false, random),
            item_bytes,
        }
    }

    fn job(&self, arrays: &[Span]) -> Result<UniqueJob> {
        let (Kind(key, index, _), placed) = (self.kind, self.placed());
        let options = UniqueOptions::new().equal_nan(self.equal_nan).sorted(self.grouping == Grouping::Sorted);
        let address = arrays[0].address.wrapping_add(placed.origin());
        let arguments = UniqueArguments {
            key,
            items: Strided { address, shape: &placed.shape, strides: &placed.strides },
            options: self.axis.map_or(options, |axis| options.axis(axis)),
            is_consecutive: self.grouping == Grouping::Consecutive,
            index,
            wants_index: self.wants("index"),
            wants_counts: self.wants("counts"),
            inverse: self.wants("inverse").then(|| in_items(arrays[4], index.bytes())),
        };
        arguments.check()
    }

    fn lists(&self, job: &UniqueJob, arrays: &[Span]) -> Result<UniqueLists> {
        let list = |array: usize| in_items(arrays[array], job.index.bytes());
        job.check_lists(UniqueLists {
            size: list(2).len,
            values: in_items(arrays[1], job.key.bytes()),
            index: job.wants_index.then(|| list(2)),
            counts: job.wants_counts.then(|| list(3)),
            length: self.wants_length.then(|| list(5)),
            fill: self.fill,
        })
    }

    /// Checks what a back end says between its two steps.
    fn check_found<M: PartialEq + std::fmt::Debug>(
        &self,
        lists: &UniqueLists,
        length: usize,
        method: M,
        intended: Option<M>,
    ) -> Outcome<String> {
        if self.size == Size::Exact && length != lists.size {
            return Err(format!("  {method:?} found {length} results, not {}", lists.size).into());
        }
        match intended {
            Some(intended) if intended != method => Err(format!("  {method:?} ran, not {intended:?}").into()),
            _ => Ok(format!(", where {method:?} found {length} results")),
        }
    }
}

impl Subject for Case {
    fn has_methods(&self) -> bool {
        self.grouping != Grouping::Consecutive
    }

    fn margins(&self) -> Margins {
        self.margins
    }

    fn prepare(&self) -> Prepared<'_> {
        let (Kind(key, index, _), axis) = (self.kind, resolve(&self.shape, self.axis));
        let [len, width, trailing] = measure(&self.shape, axis);
        // The slice and the column of each item of an array with `len` slices, in row-major order.
        let places = |len: usize| {
            (0..len * width).map(move |at| (at / trailing % len, at / trailing / len * trailing + at % trailing))
        };
        let mut cells = self.table.cells(&vec![(key, self.cells); width]);
        let input = self.margins.input(
            "items",
            &self.placed(),
            &mut cells,
            places(len).map(|(row, column)| row * width + column),
        );
        let found = oracle::unique(key, &cells, [len, width], self.grouping, self.equal_nan);

        let length = found.index.len();
        let size = match self.size {
            Size::Exact => length,
            Size::Beyond(more) => length.saturating_add_signed(more),
            Size::Half => length / 2,
            Size::Fixed(size) => size,
        };
        let value =
            |(result, column)| found.index.get::<usize>(result).map(|row| cells[row * width + column]).or(self.fill);
        let values = self.margins.slot("values", size * width, key.bytes()).expecting(places(size).map(value));
        let list = |name, len, numbers: &[usize], is_wanted: bool| {
            let padded =
                numbers.iter().map(|&number| Some(number as u64)).chain(std::iter::repeat(self.fill.map(|_| 0)));
            self.margins.slot(name, len, index.bytes()).expecting(padded.take(if is_wanted { len } else { 0 }))
        };
        let slots = vec![
            input,
            values,
            list("index", size, &found.index, self.wants("index")),
            list("counts", size, &found.counts, self.wants("counts")),
            list("inverse", if self.wants("inverse") { len } else { 0 }, &found.inverse, true),
            list("length", 1, &[length], self.wants_length),
        ];
        Prepared::from_slots(self, slots)
    }

    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, forced: Option<cpu::Method>) -> Outcome<String> {
        let job = self.job(arrays)?;
        let lists = self.lists(&job, arrays)?;
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        let found = unsafe { cpu::find(&job, set, forced) }?;
        let intended = self.on_cpu.filter(|methods| Some(methods.0) == forced).map(|methods| methods.1);
        let note = self.check_found(&lists, found.length(), found.method(), intended)?;
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        unsafe { found.write(&lists) };
        Ok(note)
    }

    unsafe fn enqueue(&self, arrays: &[Span], stream: &Stream, gpu: Gpu, scratch: Option<Span>) -> Outcome<String> {
        let (job, planner) = (self.job(arrays)?, Planner::Slices(gpu.tuning(Tuning::variants)));
        // SAFETY: these tunings suit any job.
        let backend = unsafe { Cuda::new(stream).planned_by(&planner, None) };
        let lists = self.lists(&job, arrays)?;
        // Waiting could hide a race between the two steps, so most cases take them as one.
        if self.size != Size::Exact && self.on_gpu.is_none() {
            // SAFETY: the job names only `arrays`, which the harness allocated for this case.
            unsafe { backend.run(Job::Unique(&job, &lists), scratch) }?;
            return Ok(String::new());
        }
        if self.on_gpu.is_none() && lists.length.is_none() && lists.fill.is_none() {
            // SAFETY: the job names only `arrays`, which the harness allocated for this case.
            let length = unsafe { backend.count_unique(&job, &lists, scratch) }?;
            return self.check_found(&lists, length, "one step", None);
        }
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        let (found, length) = unsafe { backend.find_groups(&job, scratch) }?;
        let note = self.check_found(&lists, length, found.method(), self.on_gpu)?;
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        unsafe { backend.write_groups(found, &lists) }?;
        Ok(note)
    }

    fn with_job(&self, arrays: &[Span], then: &mut dyn FnMut(Job<'_>) -> Result<()>) -> Result<()> {
        let job = self.job(arrays)?;
        then(Job::Unique(&job, &self.lists(&job, arrays)?))
    }

    fn scratch_bytes(&self, arrays: &[Span], gpu: Gpu) -> Result<usize> {
        let tuning = &gpu.tuning(Tuning::variants);
        let bytes = cuda::max_scratch_bytes(&self.job(arrays)?, false, tuning)?;
        let apart = far_apart(arrays.len()).into_iter().zip(arrays).map(|(far, array)| Span { len: array.len, ..far });
        let dense = Self { layout: Layout::Dense, ..self.clone() }.job(&apart.collect::<Vec<_>>())?;
        let foreseen = cuda::max_scratch_bytes(&dense, true, tuning)?;
        assert!(bytes <= foreseen, "{bytes} bytes of scratch are needed, but {foreseen} were foreseen");
        Ok(bytes)
    }

    fn kernels(&self, arrays: &[Span], gpu: Gpu) -> Result<Vec<KernelSource>> {
        let job = self.job(arrays)?;
        // Made-up addresses have no length to check the lists by.
        let (values, size) = (far_apart(1)[0].address, job.len);
        let lists = UniqueLists { size, values, index: None, counts: None, length: None, fill: Some(0) };
        Planner::Slices(gpu.tuning(Tuning::variants)).kernels(Job::Unique(&job, &lists))
    }
}

//! Running a `unique` or a `lexsort` on one instruction set or one GPU tuning, and judging every byte that it leaves.

use std::collections::HashSet;
use std::fmt::Debug;
use std::ptr;

use fastrand::Rng;
use ordina_core::{Result, Span};
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::Method;
use ordina_cuda::runtime::{Device, KernelSource, Properties, Stream};
use ordina_cuda::unique::Tuning;
use ordina_suite::oracle;

use crate::backend::{Backend, Uploaded, pools_for, verdict};
use crate::case::Guarded;
use crate::harness::{Need, Outcome, Suite};
use crate::kernels::{H100, compile};
use crate::layout::Placed;

/// A call's arrays are given to it as spans, in the order of its slots.
pub trait Call: Debug + Send + Sync + 'static {
    /// Whether the CPU has several methods for it.
    fn has_methods(&self) -> bool;

    fn margins(&self) -> Margins;

    fn slots(&self) -> Vec<Slot>;

    /// Returns a note for failures.
    ///
    /// # Safety
    /// The arrays must be host memory that nothing else uses.
    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, forced: Option<Method>) -> Outcome<String>;

    /// Returns a note for failures.
    ///
    /// # Safety
    /// The arrays and the scratch must be separate allocations on `stream`.
    unsafe fn enqueue(
        &self,
        arrays: &[Span],
        stream: &Stream,
        tuning: &Tuning,
        scratch: Option<Span>,
    ) -> Outcome<String>;

    fn scratch_bytes(&self, arrays: &[Span], tuning: &Tuning) -> Result<usize>;

    /// For arrays that start at these addresses, which are never used.
    fn kernels(&self, arrays: &[Span], tuning: &Tuning) -> Result<Vec<KernelSource>>;
}

/// What lies around a call's arrays.
#[derive(Clone, Copy, Debug)]
pub struct Margins {
    /// The bytes on each side that must not change.
    pub guard: usize,
    /// More items before each array, which take it off the alignment of a vector.
    pub skipped: usize,
    /// On a GPU, the bytes before the start of the caller's scratch, or `None` for the pool.
    pub scratch_skip: Option<usize>,
}

impl Margins {
    /// No guards, so that a stray read leaves its allocation.
    pub const BARE: Self = Self { guard: 0, skipped: 0, scratch_skip: Some(0) };

    pub fn new(random: &mut Rng) -> Self {
        let scratch_skip = [None, Some(0), Some(1), Some(136)][random.usize(..4)];
        Self { guard: 256, skipped: [0, 0, 1, 3][random.usize(..4)], scratch_skip }
    }

    /// An array of noise that the call must leave alone.
    pub fn slot(self, name: &'static str, len: usize, item_bytes: usize) -> Slot {
        let before = Guarded::noise(len * item_bytes, self.guard, self.skipped * item_bytes, (len + name.len()) as u64);
        Slot { name, len, item_bytes, before, expected: None }
    }

    /// An input whose items, in row-major order, are the `chosen` ones of `cells`. A broadcast array cannot hold them
    /// all, so they are changed to what it does hold.
    pub fn input(
        self,
        name: &'static str,
        placed: &Placed,
        cells: &mut [u64],
        chosen: impl Iterator<Item = usize>,
    ) -> Slot {
        let (bytes, places): (_, Vec<_>) =
            (placed.item_bytes, placed.positions(None).into_iter().zip(chosen).collect());
        let mut slot = self.slot(name, placed.bytes() / bytes, bytes);
        let memory = slot.before.inside_mut();
        for &(position, cell) in &places {
            memory[position..][..bytes].copy_from_slice(&cells[cell].to_le_bytes()[..bytes]);
        }
        places.into_iter().for_each(|(position, cell)| cells[cell] = oracle::bits(&memory[position..][..bytes]));
        slot
    }
}

/// One array before a call, and after it if that differs.
pub struct Slot {
    name: &'static str,
    len: usize,
    item_bytes: usize,
    before: Guarded,
    expected: Option<Guarded>,
}

impl Slot {
    /// Expects the bits of these items at its start, except where one is `None`.
    pub fn expecting(self, items: impl IntoIterator<Item = Option<u64>>) -> Self {
        let mut expected = self.before.clone();
        for (place, item) in expected.inside_mut().chunks_mut(self.item_bytes).zip(items) {
            item.inspect(|item| place.copy_from_slice(&item.to_le_bytes()[..self.item_bytes]));
        }
        Self { expected: Some(expected), ..self }
    }
}

fn faults(slots: &[Slot], after: &[Guarded]) -> Vec<String> {
    let fault = |(slot, after): (&Slot, &Guarded)| {
        let difference = after.difference(slot.expected.as_ref().unwrap_or(&slot.before), slot.len)?;
        Some(format!("{} ({} items): {difference}", slot.name, slot.len))
    };
    slots.iter().zip(after).filter_map(fault).collect()
}

/// Each GPU tuning and each instruction set.
pub fn backends() -> Vec<Backend> {
    let gpus = Tuning::variants(&H100).into_iter().enumerate().map(|(rank, (name, _))| Backend::Gpu(name, rank == 0));
    gpus.chain(InstructionSet::all().into_iter().map(|(name, set)| Backend::Cpu(name, set))).collect()
}

pub fn tuning(name: &str, device: &Properties) -> Tuning {
    Tuning::variants(device).into_iter().find(|variant| variant.0 == name).expect("every GPU has the same variants").1
}

/// The numbers of rows on both sides of each change of plan, up to `longest`.
pub fn around_thresholds(backend: Backend, longest: usize) -> Vec<usize> {
    let thresholds = match backend {
        Backend::Cpu(..) => (4..18).map(|power| 1 << power).collect(),
        Backend::Gpu(name, _) => tuning(name, Device::new(0).unwrap().properties()).thresholds(),
    };
    thresholds.into_iter().filter(|&len| len <= longest).flat_map(|len| [len, len + 1]).collect()
}

/// Registers a test such as `gpu/unique/tables/widths`.
pub fn add_test<C: Call>(
    suite: &mut Suite,
    backend: Backend,
    operation: &str,
    group: &str,
    draw: impl FnOnce(&mut Rng) -> Vec<C> + Send + 'static,
) {
    let name = format!("{}/{group}", backend.name_for(operation));
    suite.cases(name, &backend.needs(), draw, move |call| match backend {
        Backend::Cpu(_, set) => check_on_cpu(call, set.expect("the test needs it")),
        Backend::Gpu(name, _) => {
            let (stream, slots) = (Stream::new(&Device::new(0)?)?, call.slots());
            let on_gpu = OnGpu::new(&stream, call, &slots, name)?;
            on_gpu.judge(&slots, &format!("on the GPU{}", on_gpu.enqueue(call)?))
        }
    });
}

/// Registers a test that the kernels of `calls` compile, but for those of their sorts, which have tests of their own.
pub fn add_compiling<C: Call>(suite: &mut Suite, device: Properties, variant: &'static str, name: &str, calls: Vec<C>) {
    suite.test(format!("compile/sm_{}/{name}/{variant}", device.architecture), &[Need::Nvrtc], move || {
        let mut sources = HashSet::new();
        for call in calls {
            let slots = call.slots();
            let span =
                |(slot, rank): (&Slot, usize)| Span { address: ptr::without_provenance_mut(rank << 40), len: slot.len };
            sources
                .extend(call.kernels(&slots.iter().zip(1..).map(span).collect::<Vec<_>>(), &tuning(variant, &device))?);
        }
        sources.retain(|source| source.defines.iter().any(|define| define.0 == "IS_MIXED"));
        assert!(!sources.is_empty(), "no kernel to compile");
        compile(&device, sources)
    });
}

/// The back end's own choice meets each count of threads, and each forced method meets one.
fn check_on_cpu(call: &impl Call, set: InstructionSet) -> Outcome {
    let (slots, pools) = (call.slots(), pools_for(set));
    let turn = slots.iter().map(|slot| slot.len).sum::<usize>() % 7;
    let forced = Method::ALL.map(Some).into_iter().zip(pools.iter().cycle().skip(turn)).filter(|_| call.has_methods());
    for (forced, pool) in pools.iter().map(|pool| (None, pool)).chain(forced) {
        let mut arrays: Vec<_> = slots.iter().map(|slot| slot.before.clone()).collect();
        let how = format!("on {} threads, forcing {forced:?}", pool.current_num_threads());
        let note = pool.install(|| {
            let spans = arrays.iter_mut().zip(&slots);
            let spans = spans.map(|(array, slot)| Span { address: array.inside_mut().as_mut_ptr(), len: slot.len });
            // SAFETY: the arrays were made for this run.
            unsafe { call.run(&spans.collect::<Vec<_>>(), set, forced) }
        });
        let note = note.map_err(|failure| format!("  {how}: {}", failure.message().unwrap_or_default()))?;
        verdict(faults(&slots, &arrays), &(how + &note))?;
    }
    Ok(())
}

/// A call's arrays on the GPU. If it brings its own scratch, that is noise of exactly the size asked for.
pub struct OnGpu<'a> {
    stream: &'a Stream,
    tuning: Tuning,
    arrays: Vec<Uploaded>,
    spans: Vec<Span>,
    scratch: Option<Uploaded>,
}

impl<'a> OnGpu<'a> {
    pub fn new(stream: &'a Stream, call: &impl Call, slots: &[Slot], variant: &str) -> Outcome<Self> {
        let (queue, tuning, margins) = (stream.enter()?, tuning(variant, stream.device().properties()), call.margins());
        let arrays =
            slots.iter().map(|slot| Uploaded::new(&queue, slot.before.clone())).collect::<Outcome<Vec<_>>>()?;
        let spans: Vec<_> =
            arrays.iter().zip(slots).map(|(array, slot)| Span { len: slot.len, ..array.span() }).collect();
        let bytes = call.scratch_bytes(&spans, &tuning)?;
        let noise = margins.scratch_skip.map(|skipped| Guarded::noise(bytes, margins.guard, skipped, bytes as u64));
        let scratch = noise.map(|noise| Uploaded::new(&queue, noise)).transpose()?;
        Ok(Self { stream, tuning, arrays, spans, scratch })
    }

    pub fn enqueue(&self, call: &impl Call) -> Outcome<String> {
        // SAFETY: `new` made each an allocation of its own on this stream.
        unsafe { call.enqueue(&self.spans, self.stream, &self.tuning, self.scratch.as_ref().map(Uploaded::span)) }
    }

    /// Overwrites the arrays with those of a call that has the same layout.
    pub fn refill(&self, slots: &[Slot]) -> Outcome {
        let queue = self.stream.enter()?;
        self.arrays.iter().zip(slots).try_for_each(|(array, slot)| array.write(&queue, &slot.before))
    }

    pub fn judge(&self, slots: &[Slot], how: &str) -> Outcome {
        let queue = self.stream.enter()?;
        let after = self.arrays.iter().map(|array| array.read(&queue)).collect::<Outcome<Vec<_>>>()?;
        verdict(faults(slots, &after), how)?;
        self.scratch.iter().try_for_each(|scratch| scratch.check_guards(&queue))
    }
}

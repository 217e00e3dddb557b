//! A call of any operation as plain data, below the typed API, and judging every byte that it leaves.

use std::fmt::Debug;
use std::ptr;

use ordina_core::{Backend, Error, Job, Result, Span};
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::Method;
use ordina_cuda::runtime::{KernelSource, Properties, Stream};
use ordina_cuda::{Cuda, Planner};
use rayon::ThreadPool;

use crate::guarded::{Arrays, Guarded, Margins, Slot};
use crate::harness::{Outcome, verdict};

/// A call that either back end can be checked on. Its arrays come as spans of bytes, in the order of
/// [`Prepared::before`].
pub trait Subject: Debug + Send + Sync {
    fn margins(&self) -> Margins;

    /// Draws the arrays, and works out the right answer.
    fn prepare(&self) -> Prepared<'_>;

    /// Whether the CPU has several methods for it, which can be forced.
    fn has_methods(&self) -> bool {
        false
    }

    /// How many bits of each random word a permutation is to keep.
    fn word_bits(&self) -> u32 {
        u32::BITS
    }

    /// Returns a note for failures.
    ///
    /// # Safety
    /// The arrays must be host memory that nothing else uses.
    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, forced: Option<Method>) -> Outcome<String>;

    /// Returns a note for failures.
    ///
    /// # Safety
    /// The arrays and the scratch must be separate memory on `stream`.
    unsafe fn enqueue(&self, arrays: &[Span], stream: &Stream, gpu: Gpu, scratch: Option<Span>) -> Outcome<String>;

    /// Gives `then` its job, for a back end that needs nothing else.
    fn with_job(&self, arrays: &[Span], then: &mut dyn FnMut(Job<'_>) -> Result<()>) -> Result<()>;

    /// The addresses are never used.
    fn scratch_bytes(&self, arrays: &[Span], gpu: Gpu) -> Result<usize>;

    /// The addresses are never used.
    fn kernels(&self, arrays: &[Span], gpu: Gpu) -> Result<Vec<KernelSource>>;
}

/// A device, and the name of one of an operation's tunings for it.
#[derive(Clone, Copy)]
pub struct Gpu {
    pub device: Properties,
    pub variant: &'static str,
}

impl Gpu {
    pub const fn default_on(device: Properties) -> Self {
        Self { device, variant: "default" }
    }

    /// Its tuning, from those that `variants` makes for a device.
    pub fn tuning<T>(self, variants: impl FnOnce(&Properties) -> Vec<(&'static str, T)>) -> T {
        named(self.variant, variants(&self.device))
    }
}

/// Enqueues `job`, and returns an empty note.
///
/// # Safety
/// As for [`Subject::enqueue`], and the planner must be for this job.
pub unsafe fn enqueue(job: Job<'_>, stream: &Stream, planner: &Planner, scratch: Option<Span>) -> Outcome<String> {
    // SAFETY: the arrays and the scratch are separate memory on this stream, and the tuning suits the job.
    unsafe { Cuda::new(stream).planned_by(planner, None).run(job, scratch) }?;
    Ok(String::new())
}

pub fn named<T>(name: &str, variants: Vec<(&'static str, T)>) -> T {
    variants.into_iter().find(|variant| variant.0 == name).unwrap_or_else(|| panic!("no tuning is called {name}")).1
}

/// Arrays of no length at made-up addresses, for questions that need no memory.
pub fn far_apart(count: usize) -> Vec<Span> {
    (1..=count).map(|rank| Span { address: ptr::without_provenance_mut(rank << 48), len: 0 }).collect()
}

/// Lists what is wrong with the arrays after a call.
type Faults<'a> = Box<dyn Fn(&[Guarded]) -> Vec<String> + Send + Sync + 'a>;

/// A subject with its arrays, and what it must make of them.
pub struct Prepared<'a> {
    pub subject: &'a dyn Subject,
    pub before: Arrays,
    /// The error that it must return.
    pub refusal: Option<Error>,
    pub faults: Faults<'a>,
}

impl<'a> Prepared<'a> {
    pub fn from_slots(subject: &'a dyn Subject, slots: Vec<Slot>) -> Self {
        let before = slots.iter().map(|slot| slot.before.clone()).collect();
        let fault = |(slot, after): (&Slot, &Guarded)| {
            let difference = after.difference(slot.expected.as_ref().unwrap_or(&slot.before), slot.item_bytes)?;
            Some(format!("{} ({} bytes): {difference}", slot.name, after.inside.len()))
        };
        let faults = Box::new(move |after: &[Guarded]| slots.iter().zip(after).filter_map(fault).collect());
        Self { subject, before, refusal: None, faults }
    }

    /// The arrays at made-up addresses, with their own lengths and alignment.
    pub fn planned(&self) -> Vec<Span> {
        let span = |(array, place): (&Guarded, Span)| Span {
            address: place.address.wrapping_add(array.inside.start),
            len: array.inside.len(),
        };
        self.before.iter().zip(far_apart(self.before.len())).map(span).collect()
    }

    pub fn kernels(&self, gpu: Gpu) -> Result<Vec<KernelSource>> {
        self.subject.kernels(&self.planned(), gpu)
    }

    /// Compares what a call returned with the oracle's answer, and every byte that it left, inputs and guards included.
    pub fn judge(&self, returned: Outcome<String>, after: &[Guarded], how: &str) -> Outcome {
        let (error, refusal) = (returned.as_ref().err(), self.refusal.as_ref().map(Error::to_string));
        if error.and_then(|error| error.message()) != refusal.as_deref() {
            return verdict(
                vec![format!("the call returned {returned:?}, where the error should be {refusal:?}")],
                how,
            );
        }
        verdict((self.faults)(after), &format!("{how}{}", returned.unwrap_or_default()))
    }

    /// Checks that a call returned an error whose message has these words, and wrote nothing.
    pub fn judge_failure(&self, returned: Outcome<String>, after: &[Guarded], message: &str) -> Outcome {
        let error = returned.as_ref().err().and_then(|error| error.message());
        let is_untouched = after.iter().zip(&self.before).all(|(after, before)| after.whole() == before.whole());
        let faults = [
            error.is_none_or(|error| !error.contains(message)).then(|| format!("the call returned {returned:?}")),
            (!is_untouched).then(|| "the call wrote".into()),
        ];
        verdict(faults.into_iter().flatten().collect(), &format!("expecting \"{message}\" of {:?}", self.subject))
    }

    /// Runs the call on `arrays`, which are a copy of [`Self::before`].
    pub fn run(&self, arrays: &mut Arrays, set: InstructionSet, forced: Option<Method>) -> Outcome<String> {
        assert!(arrays.iter().map(|array| &array.inside).eq(self.before.iter().map(|array| &array.inside)));
        let span = |array: &mut Guarded| Span { address: array.inside_mut().as_mut_ptr(), len: array.inside.len() };
        // SAFETY: the arrays have the subject's layout, and are borrowed exclusively.
        unsafe { self.subject.run(&arrays.iter_mut().map(span).collect::<Vec<_>>(), set, forced) }
    }

    pub fn check_on_cpu(&self, set: InstructionSet, pool: &ThreadPool, forced: Option<Method>) -> Outcome {
        let mut arrays = self.before.clone();
        let returned = pool.install(|| self.run(&mut arrays, set, forced));
        self.judge(returned, &arrays, &format!("on {} threads, forcing {forced:?}", pool.current_num_threads()))
    }
}

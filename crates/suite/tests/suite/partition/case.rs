//! One three-way partition as plain data.

use fastrand::Rng;
use ordina_core::{
    Backend as _, Comparison, IndexType, Interval, KeyType, PartitionArguments, PartitionJob, Parts, Result, Span,
};
use ordina_core::{RawPredicate, Strided};
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::Method;
use ordina_cuda::runtime::{KernelSource, Properties, Stream};
use ordina_cuda::{Planner, partition};
use ordina_suite::oracle;
use ordina_suite::patterns::Pattern;

use crate::guarded::{GUARD, Guarded, Margins, Slot};
use crate::harness::Outcome;
use crate::layout::{Layout, Placed};
use crate::subject::{Gpu, Prepared, Subject};

const NAMES: [&str; 8] = ["items", "first", "second", "values", "second part", "third part", "indices", "counts"];

/// A partition is tuned by the device alone.
pub fn variants(device: &Properties) -> Vec<(&'static str, Properties)> {
    vec![("default", *device), ("turing", device.as_turing())]
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Joined,
    Apart,
    Indexed(IndexType),
}

#[derive(Clone, Copy, Debug)]
pub enum Drawn {
    /// With the bound's bits, and whether it is given in an array.
    Compare(Comparison, u64, bool),
    /// In which this share of the bytes are not zero.
    Mask(f64),
}

#[derive(Debug)]
pub struct Case {
    pub item_bytes: usize,
    pub key: Option<KeyType>,
    pub shape: Vec<usize>,
    pub tests: [Drawn; 2],
    pub form: Form,
    /// Of the items and of the two masks.
    pub layouts: [Layout; 3],
    /// Bytes before the items, the masks and the parts, which take them off their alignment.
    pub skipped: usize,
    pub seed: u64,
    pub guard: usize,
}

impl Case {
    pub fn new(item_bytes: usize, shape: &[usize], form: Form, random: &mut Rng) -> Self {
        let tests = [(); 2].map(|()| Drawn::Mask([0.0, 0.001, 0.3, 0.5, 0.97, 1.0][random.usize(..6)]));
        let (layouts, skipped) = ([Layout::Dense; 3], item_bytes * random.usize(..3));
        Self {
            item_bytes,
            key: None,
            shape: shape.into(),
            tests,
            form,
            layouts,
            skipped,
            seed: random.u64(..),
            guard: GUARD,
        }
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn index(&self) -> IndexType {
        if let Form::Indexed(index) = self.form { index } else { IndexType::I64 }
    }

    /// The items, and each test's array.
    fn inputs(&self) -> [Placed; 3] {
        let random = &mut Rng::with_seed(self.seed);
        std::array::from_fn(|which| {
            let (shape, item_bytes) = match which.checked_sub(1).map(|test| self.tests[test]) {
                None => (self.shape.clone(), self.item_bytes),
                Some(Drawn::Mask(_)) => (self.shape.clone(), 1),
                Some(Drawn::Compare(..)) => (vec![], self.item_bytes),
            };
            Placed { strides: self.layouts[which].strides(&shape, item_bytes, false, random), shape, item_bytes }
        })
    }

    /// The inputs, then the three parts, the indices and the counts, all amid noise.
    fn arrays(&self) -> Vec<Guarded> {
        let (len, random) = (self.len(), &mut Rng::with_seed(self.seed));
        let skewed = self.inputs().map(|input| input.bytes()).into_iter().chain([len * self.item_bytes; 3]);
        let sizes =
            skewed.map(|bytes| (bytes, self.skipped)).chain([len, 3].map(|len| (len * self.index().bytes(), 0)));
        let mut arrays: Vec<_> =
            sizes.map(|(bytes, skipped)| Guarded::noise(bytes, self.guard, skipped, random.u64(..))).collect();
        if let Some(key) = self.key {
            Pattern::Corners.fill(key, self.seed, arrays[0].inside_mut());
        }
        for (array, test) in arrays[1..].iter_mut().map(Guarded::inside_mut).zip(self.tests) {
            match test {
                Drawn::Compare(_, bound, _) => array.copy_from_slice(&bound.to_le_bytes()[..self.item_bytes]),
                Drawn::Mask(share) => array.fill_with(|| if random.f64() < share { random.u8(1..) } else { 0 }),
            }
        }
        arrays
    }

    fn job(&self, arrays: &[Span]) -> Result<PartitionJob<'static>> {
        let inputs = self.inputs();
        let input = |which: usize| {
            let Placed { shape, strides, .. } = &inputs[which];
            Strided { address: arrays[which].address.wrapping_add(inputs[which].origin()), shape, strides }
        };
        let output = |which: usize| Span { address: arrays[which].address, len: self.len() };
        let tests = [0, 1].map(|which| match self.tests[which] {
            Drawn::Compare(comparison, bound, false) => {
                RawPredicate::Within(Interval::for_key(self.key.expect("only keys are compared"), comparison, bound))
            }
            Drawn::Compare(comparison, _, true) => RawPredicate::Compare(comparison, input(1 + which)),
            Drawn::Mask(_) => RawPredicate::Mask(input(1 + which)),
        });
        let parts = match self.form {
            Form::Apart => Parts::Separate([3, 4, 5].map(output)),
            form => Parts::Joined { values: output(3), indices: (form != Form::Joined).then(|| output(6)) },
        };
        let (item_bytes, key, counts) = (self.item_bytes, self.key, Span { len: 3, ..output(7) });
        PartitionArguments { items: input(0), item_bytes, key, tests, parts, counts, index: self.index() }.check()
    }

    /// What `arrays` should become.
    fn expected(&self, arrays: &[Guarded]) -> Vec<Guarded> {
        let places = self.inputs().map(|input| input.positions(None));
        let item = |at: usize| &arrays[0].inside()[places[0][at]..][..self.item_bytes];
        let passes = |which: usize, at: usize| match self.tests[which] {
            Drawn::Mask(_) => arrays[1 + which].inside()[places[1 + which][at]] != 0,
            Drawn::Compare(comparison, bound, _) => {
                oracle::passes(self.key.expect("only keys are compared"), oracle::bits(item(at)), comparison, bound)
            }
        };
        let mut parts = [vec![], vec![], vec![]];
        (0..self.len()).for_each(|at| parts[(0..2).find(|&which| passes(which, at)).unwrap_or(2)].push(at));

        let mut expected = arrays.to_vec();
        let mut write =
            |array: usize, bytes: Vec<u8>| expected[array].inside_mut()[..bytes.len()].copy_from_slice(&bytes);
        let items = |order: &[usize]| order.iter().flat_map(|&at| item(at)).copied().collect();
        let numbers = |numbers: &[usize]| {
            numbers
                .iter()
                .flat_map(|&number| (number as u64).to_le_bytes().into_iter().take(self.index().bytes()))
                .collect()
        };
        match self.form {
            Form::Apart => (3..).zip(&parts).for_each(|(array, part)| write(array, items(part))),
            _ => write(3, items(&parts.concat())),
        }
        if let Form::Indexed(_) = self.form {
            write(6, numbers(&parts.concat()));
        }
        write(7, numbers(&parts.each_ref().map(Vec::len)));
        expected
    }
}

impl Subject for Case {
    fn margins(&self) -> Margins {
        Margins { guard: self.guard, skipped: 0, scratch_skip: Some(3) }
    }

    fn prepare(&self) -> Prepared<'_> {
        let (before, [item, index]) = (self.arrays(), [self.item_bytes, self.index().bytes()]);
        let (kinds, after) =
            (NAMES.into_iter().zip([item, 1, 1, item, item, item, index, index]), self.expected(&before));
        Prepared::from_slots(self, Slot::zip(kinds, before, after))
    }

    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, _: Option<Method>) -> Outcome<String> {
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        unsafe { ordina_cpu::Cpu::with(set).run(ordina_core::Job::Partition(&self.job(arrays)?), None) }?;
        Ok(String::new())
    }

    unsafe fn enqueue(&self, arrays: &[Span], stream: &Stream, gpu: Gpu, scratch: Option<Span>) -> Outcome<String> {
        // SAFETY: the job is made of the caller's arrays, and the tuning suits any.
        unsafe {
            crate::subject::enqueue(
                ordina_core::Job::Partition(&self.job(arrays)?),
                stream,
                &Planner::Default(gpu.tuning(variants)),
                scratch,
            )
        }
    }

    fn with_job(&self, arrays: &[Span], then: &mut dyn FnMut(ordina_core::Job<'_>) -> Result<()>) -> Result<()> {
        then(ordina_core::Job::Partition(&self.job(arrays)?))
    }

    fn scratch_bytes(&self, arrays: &[Span], gpu: Gpu) -> Result<usize> {
        let bytes =
            Planner::Default(gpu.tuning(variants)).scratch_bytes(ordina_core::Job::Partition(&self.job(arrays)?))?;
        let is_strided = self.layouts.iter().any(|layout| !matches!(layout, Layout::Dense));
        assert!(bytes <= partition::max_scratch_bytes(self.len(), self.item_bytes, is_strided)?, "{self:?}");
        Ok(bytes)
    }

    fn kernels(&self, arrays: &[Span], gpu: Gpu) -> Result<Vec<KernelSource>> {
        Planner::Default(gpu.tuning(variants)).kernels(ordina_core::Job::Partition(&self.job(arrays)?))
    }
}

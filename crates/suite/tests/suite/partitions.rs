//! Three-way partitions against the oracle, on every back end.

use fastrand::Rng;
use ordina::Comparison::{self, *};
use ordina_core::{IndexType, Interval, KeyType, PartitionArguments, PartitionJob, Parts, Span, Strided, Test};
use ordina_cpu::InstructionSet;
use ordina_cuda::partition;
use ordina_cuda::runtime::{Device, Properties, Stream};
use ordina_suite::oracle;
use ordina_suite::patterns::Pattern;

use crate::backend::{Uploaded, pools_for};
use crate::case::Guarded;
use crate::harness::{Need, Outcome, Suite, number_in};
use crate::kernels::{ARCHITECTURES, compile};
use crate::layout::{Layout, Placed};

const COMPARISONS: [Comparison; 6] = [Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual];
const FORMS: [Form; 4] = [Form::Joined, Form::Apart, Form::Indexed(IndexType::I32), Form::Indexed(IndexType::I64)];
const GUARD: usize = 64;

type Draw = Box<dyn Fn(&mut Rng) -> Vec<Case> + Send>;

pub fn register(suite: &mut Suite) {
    let seeded = |draw: Draw| draw(&mut Rng::with_seed(number_in("ORDINA_SEED").unwrap_or(0)));
    for (backend, set) in InstructionSet::all() {
        for (name, draw) in groups() {
            let needs = if set.is_some() { vec![] } else { vec![Need::Lacking(backend)] };
            suite.test(format!("cpu/partition/{backend}/{name}"), &needs, move || {
                seeded(draw).iter().try_for_each(|case| case.check_on_cpu(set.expect("the test needs it")))
            });
        }
    }
    for (backend, architecture) in [("default", None), ("turing", Some(75))] {
        for (name, draw) in groups().into_iter().filter(|(name, _)| architecture.is_none() || !name.starts_with("keys"))
        {
            suite.test(format!("gpu/partition/{backend}/{name}"), &[Need::Gpu], move || {
                seeded(draw).iter().try_for_each(|case| case.check_on_gpu(architecture))
            });
        }
    }
    for device in ARCHITECTURES {
        suite.test(format!("compile/sm_{}/partition", device.architecture), &[Need::Nvrtc], move || {
            for_the_sanitizer(&mut Rng::with_seed(0)).iter().try_for_each(|case| {
                let mut arrays = case.arrays();
                compile(&device, partition::kernels(&case.job(&host_addresses(&mut arrays))?, &device)?)
            })
        });
    }
}

fn groups() -> Vec<(String, Draw)> {
    let mut groups: Vec<(String, Draw)> =
        vec![("layouts".into(), Box::new(layouts)), ("sanitize".into(), Box::new(for_the_sanitizer))];
    for key in KeyType::ALL {
        groups.push((format!("keys/{key:?}").to_lowercase(), Box::new(move |random| comparisons(key, random))));
    }
    for bytes in [1, 2, 3, 4, 8, 12, 16, 24, 200] {
        groups.push((format!("items/{bytes}"), Box::new(move |random| lengths(bytes, random))));
    }
    groups
}

/// Each comparison first and second, with bounds from among the corners of the type.
fn comparisons(key: KeyType, random: &mut Rng) -> Vec<Case> {
    let draw = |round: usize| {
        let mut bounds = [0; 128];
        Pattern::Corners.fill(key, random.u64(..), &mut bounds);
        let tests = [0, 1].map(|which| {
            let bound = oracle::bits(&bounds[which * key.bytes()..][..key.bytes()]);
            Drawn::Compare(COMPARISONS[(round + which * (1 + round / 6)) % 6], bound, random.bool())
        });
        Case { key: Some(key), tests, ..Case::new(key.bytes(), &[[700, 40_003][round % 5 / 4]], Form::Joined, random) }
    };
    (0..240).map(draw).collect()
}

/// Both sides of a word, a tile, a look-back window and a round of chunks, with parts of every share.
fn lengths(item_bytes: usize, random: &mut Rng) -> Vec<Case> {
    let tile = partition::tile_len(item_bytes);
    let edges = [1, 64, tile, 2 * tile, 65 * tile, 3 << 15].into_iter().flat_map(|len| [len - 1, len, len + 1]);
    let lengths = edges.chain([9_000_017 / item_bytes.max(3)]).filter(|len| len * item_bytes < 10 << 20);
    let cases = lengths.flat_map(|len| [(len, Form::Apart), (len, Form::Indexed(IndexType::I64))]);
    cases.map(|(len, form)| Case::new(item_bytes, &[len], form, random)).collect()
}

fn layouts(random: &mut Rng) -> Vec<Case> {
    let shapes: [&[usize]; 6] = [&[], &[5, 0, 3], &[1_009], &[301, 7], &[3, 40_009], &[11, 2, 67, 5]];
    let mut cases = Vec::new();
    for (shape, layout) in shapes.into_iter().flat_map(|shape| Layout::ALL.map(|layout| (shape, layout))) {
        for (item_bytes, form) in [(4, Form::Indexed(IndexType::I32)), (12, Form::Apart)] {
            let layouts = [layout, Layout::ALL[random.usize(..Layout::ALL.len())], layout];
            cases.push(Case { layouts, skipped: 4 * random.usize(..4), ..Case::new(item_bytes, shape, form, random) });
        }
    }
    cases
}

/// Each path of the kernel once, on one tile and on several.
fn for_the_sanitizer(random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for (len, (item_bytes, form)) in
        [100, 70_001].into_iter().flat_map(|len| [4, 3, 24].into_iter().zip(FORMS).map(move |kind| (len, kind)))
    {
        let mut case = Case { skipped: item_bytes, ..Case::new(item_bytes, &[len], form, random) };
        if item_bytes == 4 {
            (case.key, case.tests[0], case.layouts[2]) =
                (Some(KeyType::F32), Drawn::Compare(Less, 0, true), Layout::Stepped);
        }
        cases.push(case);
    }
    cases
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Joined,
    Apart,
    Indexed(IndexType),
}

#[derive(Clone, Copy, Debug)]
enum Drawn {
    /// With the bound's bits, and whether it is given in an array.
    Compare(Comparison, u64, bool),
    /// In which this share of the bytes are not zero.
    Mask(f64),
}

#[derive(Debug)]
struct Case {
    item_bytes: usize,
    key: Option<KeyType>,
    shape: Vec<usize>,
    tests: [Drawn; 2],
    form: Form,
    /// Of the items and of the two masks.
    layouts: [Layout; 3],
    /// Bytes before the items, the masks and the parts, which take them off their alignment.
    skipped: usize,
    seed: u64,
}

fn host_addresses(arrays: &mut [Guarded]) -> Vec<*mut u8> {
    arrays.iter_mut().map(|array| array.inside_mut().as_mut_ptr()).collect()
}

impl Case {
    fn new(item_bytes: usize, shape: &[usize], form: Form, random: &mut Rng) -> Self {
        let tests = [(); 2].map(|()| Drawn::Mask([0.0, 0.001, 0.3, 0.5, 0.97, 1.0][random.usize(..6)]));
        let (layouts, skipped) = ([Layout::Dense; 3], item_bytes * random.usize(..3));
        Self { item_bytes, key: None, shape: shape.into(), tests, form, layouts, skipped, seed: random.u64(..) }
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
            sizes.map(|(bytes, skipped)| Guarded::noise(bytes, GUARD, skipped, random.u64(..))).collect();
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

    fn job(&self, addresses: &[*mut u8]) -> ordina::Result<PartitionJob<'static>> {
        let inputs = self.inputs();
        let input = |which: usize| {
            let Placed { shape, strides, .. } = &inputs[which];
            Strided { address: addresses[which].wrapping_add(inputs[which].origin()), shape, strides }
        };
        let output = |which: usize| Span { address: addresses[which], len: self.len() };
        let tests = [0, 1].map(|which| match self.tests[which] {
            Drawn::Compare(comparison, bound, false) => {
                Test::Within(Interval::for_key(self.key.expect("only keys are compared"), comparison, bound))
            }
            Drawn::Compare(comparison, _, true) => Test::Compare(comparison, input(1 + which)),
            Drawn::Mask(_) => Test::Mask(input(1 + which)),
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

    fn compare(&self, found: &[Guarded], expected: &[Guarded]) -> Outcome {
        let differences =
            found.iter().zip(expected).map(|(found, expected)| found.difference(expected, found.inside.len()));
        match differences.enumerate().find_map(|(array, difference)| Some((array, difference?))) {
            Some((array, difference)) => Err(format!("{self:?}\narray {array}: {difference}").into()),
            None => Ok(()),
        }
    }

    fn check_on_cpu(&self, set: InstructionSet) -> Outcome {
        let before = self.arrays();
        let expected = self.expected(&before);
        pools_for(set).iter().try_for_each(|pool| {
            let mut arrays = before.clone();
            // SAFETY: the arrays were made for this case, and nothing else uses them.
            pool.install(|| unsafe { ordina_cpu::partition3(&self.job(&host_addresses(&mut arrays))?, set) })?;
            self.compare(&arrays, &expected)
        })
    }

    /// With scratch of exactly the size asked for, full of noise.
    fn check_on_gpu(&self, architecture: Option<u32>) -> Outcome {
        let (stream, before) = (Stream::new(&Device::new(0)?)?, self.arrays());
        let (queue, own) = (stream.enter()?, *stream.device().properties());
        let device = Properties { architecture: architecture.unwrap_or(own.architecture), ..own };
        let arrays = before.iter().map(|array| Uploaded::new(&queue, array.clone())).collect::<Outcome<Vec<_>>>()?;
        let job = self.job(&arrays.iter().map(|array| array.span().address).collect::<Vec<_>>())?;
        let bytes = partition::scratch_bytes(&job, &device)?;
        let is_strided = self.layouts.iter().any(|layout| !matches!(layout, Layout::Dense));
        assert!(bytes <= partition::most_scratch_bytes(self.len(), self.item_bytes, is_strided)?, "{self:?}");
        let scratch = Uploaded::new(&queue, Guarded::noise(bytes, GUARD, 3, self.seed))?;
        // SAFETY: the arrays and the scratch are separate allocations on this stream, made for this job.
        unsafe { partition::partition3(&stream, &job, &device, Some(scratch.span())) }?;
        scratch.check_guards(&queue)?;
        self.compare(
            &arrays.iter().map(|array| array.read(&queue)).collect::<Outcome<Vec<_>>>()?,
            &self.expected(&before),
        )
    }
}

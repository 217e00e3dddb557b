//! `unique` and `lexsort` on paths that take too much data to reach through their interface.

use ordina_core::{
    Error, IndexType, KeyType, LexKey, LexsortArguments, Order, Result, SortOptions, Span, Strided, UniqueArguments,
    UniqueLists, UniqueOptions,
};
use ordina_suite::patterns::{Pattern, mix};

use super::memory::with_allocations;
use super::{TINY, on_each_pool};
use crate::base::GOLDEN_RATIO;
use crate::slices::Setup;
use crate::unique::{Method, find_with, hash, sample};
use crate::{InstructionSet, slices};

/// What the outputs hold before a call.
const UNWRITTEN: i64 = -1;

/// A row-major table.
pub struct Input {
    key: KeyType,
    pub len: usize,
    width: usize,
    pub items: Vec<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub is_sorted: bool,
    pub is_consecutive: bool,
    pub equal_nan: bool,
    /// The index, the inverse and the counts.
    pub wants: [bool; 3],
}

impl Request {
    pub fn drawn(seed: u64) -> Self {
        let flag = |bit: u32| mix(!seed) >> bit & 1 == 1;
        Self { is_sorted: flag(3), is_consecutive: (0..3).all(flag), equal_nan: flag(4), wants: [5, 6, 7].map(flag) }
    }
}

/// What a `unique` wrote.
pub struct Results {
    method: Method,
    length: usize,
    values: Vec<u64>,
    /// In the order of [`Request::wants`].
    lists: [Vec<i64>; 3],
}

impl Results {
    /// Checks what must hold of `len` rows, whatever they were.
    pub fn check_ranges(&self, request: Request, len: usize) {
        let ([index, inverse, counts], length) = (&self.lists, self.length as i64);
        assert!((1..=len).contains(&self.length));
        assert!(!request.wants[0] || index.iter().all(|row| (0..len as i64).contains(row)));
        assert!(!request.wants[1] || inverse.iter().all(|number| (0..length).contains(number)));
        assert!(!request.wants[2] || counts.iter().sum::<i64>() == len as i64);
    }
}

const EVERYTHING: Request = Request { is_sorted: true, is_consecutive: false, equal_nan: true, wants: [true; 3] };

pub fn span<T>(items: &mut [T]) -> Span {
    Span { address: items.as_mut_ptr().cast(), len: items.len() }
}

fn check_unwritten(error: &Error, output: &[i64]) {
    assert!(matches!(error, Error::InputChanged { .. }) || output.iter().all(|&it| it == UNWRITTEN));
}

/// The direction of each key of a lexsort.
fn descends(column: usize) -> bool {
    column % 3 == 1
}

impl Input {
    fn flat(items: Vec<u64>) -> Self {
        Self { key: KeyType::U64, len: items.len(), width: 1, items }
    }

    /// Single items in a range that suits one table or another.
    pub fn in_range(seed: u64) -> Self {
        let (len, range) = (1 + mix(seed) % 6000, 1 << (mix(!seed) % 20));
        Self::flat((0..len).map(|at| mix(seed << 32 | at) % range).collect())
    }

    /// Each row copies an earlier one, up to a column that may be its last, so runs of ties nest at every depth.
    pub fn nested(seed: u64) -> Self {
        let pick = |salt: u64, count: usize| (mix(mix(seed) ^ salt) % count as u64) as usize;
        let (key, width) = (KeyType::ALL[pick(0, 13)], [1, 1, 1, 2, 3, 9, 70, 200][pick(1, 8)]);
        let (len, bytes) = (1 + pick(2, 3000.min(30_000 / width)), key.bytes());
        let mut items = vec![0; (len * width * bytes).div_ceil(8)];
        let all = &mut bytemuck::cast_slice_mut::<u64, u8>(&mut items)[..len * width * bytes];
        Pattern::ALL[pick(3, Pattern::ALL.len())].fill(key, seed, all);
        let (parents, reach) = (1 + pick(4, len) / 8usize.pow(pick(5, 4) as u32), width << pick(6, 6));
        for row in 1..len {
            let from = pick(7 + 2 * row as u64, row.min(parents)) * width * bytes;
            all.copy_within(from..from + pick(8 + 2 * row as u64, reach).min(width) * bytes, row * width * bytes);
        }
        Self { key, len, width, items }
    }

    fn row(&self, row: usize) -> &[u8] {
        let bytes = self.width * self.key.bytes();
        &bytemuck::cast_slice(&self.items)[row * bytes..][..bytes]
    }

    /// The images of each row, with these columns descending.
    fn images(&self, descending: fn(usize) -> bool) -> Vec<Vec<u64>> {
        let image = |(column, item): (usize, &[u8])| {
            let order = Order::new(self.key, SortOptions::new().descending(descending(column))).unwrap();
            order.image(item.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        };
        (0..self.len).map(|row| self.row(row).chunks(self.key.bytes()).enumerate().map(image).collect()).collect()
    }

    /// The rows of each result.
    fn groups(&self, request: Request) -> Vec<Vec<usize>> {
        let (images, mut rows) = (self.images(|_| false), Vec::from_iter(0..self.len));
        if !request.is_consecutive {
            rows.sort_by_key(|&row| &images[row]);
        }
        let nan = (self.key.is_float() && !request.equal_nan).then(|| u64::MAX >> (64 - self.key.bits()));
        let is_equal = |&a: &usize, &b: &usize| images[a] == images[b] && !images[a].iter().any(|&it| Some(it) == nan);
        let mut groups: Vec<_> = rows.chunk_by(is_equal).map(<[_]>::to_vec).collect();
        if !request.is_sorted {
            groups.sort();
        }
        groups
    }

    /// Makes a call that may make so many `allocations`.
    pub fn unique(
        &self,
        setup: Setup,
        request: Request,
        forced: Option<Method>,
        allocations: usize,
    ) -> Result<Results> {
        let ([wants_index, wants_inverse, wants_counts], bytes) = (request.wants, self.key.bytes());
        let [mut index, mut inverse, mut counts] = [(); 3].map(|()| vec![UNWRITTEN; self.len]);
        let mut values = vec![0u64; self.items.len()];
        let (address, strides) =
            (self.items.as_ptr().cast_mut().cast(), [self.width * bytes, bytes].map(|it| it as isize));
        let arguments = UniqueArguments {
            key: self.key,
            items: Strided { address, shape: &[self.len, self.width], strides: &strides },
            options: UniqueOptions::new().axis(0).sorted(request.is_sorted).equal_nan(request.equal_nan),
            is_consecutive: request.is_consecutive,
            index: IndexType::I64,
            wants_index,
            wants_counts,
            inverse: wants_inverse.then(|| span(&mut inverse)),
        };
        let job = arguments.check()?;
        let lists = job.check_lists(UniqueLists {
            size: self.len,
            values: Span { len: self.len * self.width, ..span(&mut values) },
            index: wants_index.then(|| span(&mut index)),
            counts: wants_counts.then(|| span(&mut counts)),
            length: None,
            fill: None,
        })?;
        // SAFETY: the arrays are alive, and nothing else uses them.
        let outcome = with_allocations(allocations, || unsafe {
            let found = find_with(&job, setup, forced)?;
            let outcome = (found.length(), found.method());
            found.write(&lists);
            Ok(outcome)
        });
        let (length, method) = outcome.inspect_err(|error| check_unwritten(error, &inverse))?;
        [&mut index, &mut counts].into_iter().for_each(|list| list.truncate(length));
        Ok(Results { method, length, values, lists: [index, inverse, counts] })
    }

    /// Checks such a call, and returns its method.
    fn check_unique(
        &self,
        setup: Setup,
        request: Request,
        forced: Option<Method>,
        allocations: usize,
    ) -> Result<Method> {
        let Results { method, length, values, lists } = self.unique(setup, request, forced, allocations)?;
        let ([index, inverse, counts], [wants_index, wants_inverse, wants_counts]) = (lists, request.wants);
        let (groups, bytes) = (self.groups(request), self.key.bytes());
        let case = format!("({}, {}) of {:?}, {request:?}, by {method:?}", self.len, self.width, self.key);
        assert_eq!(length, groups.len(), "{case}");
        let values = bytemuck::cast_slice::<u64, u8>(&values).chunks(self.width * bytes);
        for (number, (rows, value)) in groups.iter().zip(values).enumerate() {
            assert_eq!(value, self.row(rows[0]), "{case}");
            assert!(!wants_index || index[number] == rows[0] as i64, "{case}");
            assert!(!wants_counts || counts[number] == rows.len() as i64, "{case}");
            assert!(!wants_inverse || rows.iter().all(|&row| inverse[row] == number as i64), "{case}");
        }
        Ok(method)
    }

    pub fn lexsort(&self, setup: Setup, allocations: usize) -> Result<Vec<i64>> {
        let bytes = self.key.bytes();
        let (shape, strides) = ([self.len], [(self.width * bytes) as isize]);
        let key = |column: usize| {
            let address = self.items.as_ptr().cast::<u8>().cast_mut().wrapping_add(column * bytes);
            let items = Strided { address, shape: &shape, strides: &strides };
            LexKey { key: self.key, items, descending: descends(column) }
        };
        let (keys, mut indices) = (Vec::from_iter((0..self.width).rev().map(key)), vec![UNWRITTEN; self.len]);
        let job = LexsortArguments { keys: &keys, indices: span(&mut indices), index: IndexType::I64 }.check()?;
        // SAFETY: the arrays are alive, and nothing else uses them.
        with_allocations(allocations, || unsafe { slices::lexsort(&job, setup) })
            .inspect_err(|error| check_unwritten(error, &indices))?;
        Ok(indices)
    }

    fn check_lexsort(&self, setup: Setup, allocations: usize) -> Result<()> {
        let indices = self.lexsort(setup, allocations)?;
        let (images, mut expected) = (self.images(descends), Vec::from_iter(0..self.len as i64));
        expected.sort_by_key(|&row| &images[row as usize]);
        assert!(indices == expected, "lexsort of ({}, {}) of {:?}", self.len, self.width, self.key);
        Ok(())
    }
}

/// With tiny thresholds, short inputs are shared by several threads at every step, and some have 64-bit positions.
pub fn nested_ties_on_many_threads(isa: InstructionSet) {
    let setup = Setup { isa, tuning: |_, _| TINY, max_narrow: 1200 };
    on_each_pool(100, |seed| {
        let (input, request) = (Input::nested(seed), Request::drawn(seed));
        for forced in Method::ALL.map(Some).into_iter().filter(|_| input.width <= 3).chain([None]) {
            input.check_unique(setup, request, forced, usize::MAX).unwrap();
        }
        input.check_lexsort(setup, usize::MAX).unwrap();
    });
}

/// A key whose hash is zero, and is different for each `id`.
fn colliding(id: u32) -> u64 {
    // Each of Newton's steps doubles the bits in which the inverse is right.
    let step = |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub(inverse.wrapping_mul(GOLDEN_RATIO)));
    let folded = (0..5).fold(GOLDEN_RATIO, step).wrapping_mul(id.into());
    let key = folded ^ folded >> u32::BITS;
    assert_eq!(hash::hash(key), 0);
    key
}

pub fn hash_tables_give_up() {
    let method = |keys: &dyn Fn(u32) -> u64, forced| {
        let (input, setup) = (Input::flat((0..40_000).map(keys).collect()), Setup::new(InstructionSet::best()));
        input.check_unique(setup, EVERYTHING, forced, usize::MAX).unwrap()
    };
    for forced in [None, Some(Method::Hash)] {
        assert_eq!(method(&|at| mix((at % 500).into()), forced), Method::Hash);
        // A few colliding keys spill into the next buckets, and are told apart there.
        assert_eq!(method(&|at| colliding(at % 7), forced), Method::Hash);
        assert_eq!(method(&|at| colliding(at % 500), forced), Method::Sort);
    }
    // The sampled rows have one key, and all the others have their own.
    let sampled = Vec::from_iter(sample::sampled_rows(40_000));
    let keys = |at: u32| if sampled.binary_search(&at.into()).is_ok() { 0 } else { mix(at.into()) };
    assert_eq!(method(&keys, None), Method::Sort);
    assert_eq!(method(&keys, Some(Method::Hash)), Method::Hash);
}

/// The keys' range is too wide for a slot each, so only tables of their ranks are direct.
pub fn sparse_keys_are_ranked() {
    let setup = Setup { tuning: |_, _| TINY, ..Setup::new(InstructionSet::best()) };
    for (threads, width, range) in [(1, 1, 100_000), (2, 2, 250), (5, 3, 30)] {
        let items = (0..6000 * width).map(|at| mix(at as u64 % (4500 * width) as u64) % range + 7).collect();
        let input = Input { key: KeyType::U64, len: 6000, width, items };
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            for flags in 0..16 {
                let flag = |bit: u32| flags >> bit & 1 == 1;
                let request = Request { is_sorted: flag(0), wants: [1, 2, 3].map(flag), ..EVERYTHING };
                assert_eq!(input.check_unique(setup, request, None, usize::MAX), Ok(Method::Direct));
            }
        });
    }
}

/// Tables serve more rows than 32 bits can number.
pub fn tables_take_any_length() {
    let setup = Setup { max_narrow: 1000, ..Setup::new(InstructionSet::best()) };
    for (factor, range, method) in
        [(1, 256, Method::Direct), (30, 9000, Method::Direct), (GOLDEN_RATIO, 50, Method::Hash)]
    {
        let input = Input::flat((0..20_000).map(|at| (mix(at) % range).wrapping_mul(factor)).collect());
        for is_sorted in [false, true] {
            assert_eq!(input.check_unique(setup, Request { is_sorted, ..EVERYTHING }, None, usize::MAX), Ok(method));
        }
    }
}

/// Fails each allocation of a call in turn.
pub fn failed_allocations_write_nothing() {
    let setup = Setup::new(InstructionSet::best());
    let try_each = |call: &dyn Fn(usize) -> Result<()>| {
        let failures = (0..).map(call).take_while(Result::is_err);
        assert!(failures.inspect(|error| assert!(matches!(error, Err(Error::OutOfMemory { .. })))).count() > 0);
    };
    for (width, mask) in [(1, 0xfff), (1, 0xffff), (2, 0x3f), (2, u64::MAX)] {
        let items = (0..6000).map(|at| mix(at % 4000) & mask).collect();
        let input = Input { key: KeyType::U64, len: 6000 / width, width, items };
        try_each(&|allocations| input.check_lexsort(setup, allocations));
        for forced in Method::ALL.map(Some).into_iter().chain([None]) {
            let request = Request { is_sorted: false, ..EVERYTHING };
            try_each(&|allocations| input.check_unique(setup, request, forced, allocations).map(drop));
        }
    }
}

//! An allocator that refuses memory, and the scratch that rows, segments and selections ask it for.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;

use ordina_core::{
    AxisArguments, Backend, Error, IndexType, Job, KeyType, Payload, Result, SegmentArguments, SortOptions, Strided,
};
use ordina_core::{ExtentArgument, KthArguments, KthOptions, ParameterArgument, QuantileArguments, QuantileOptions};
use ordina_core::{Span, TopPArguments, TopkArguments, TopkOptions};

use ordina_suite::patterns::mix;

use crate::Cpu;

thread_local!(static LIMIT: Cell<usize> = const { Cell::new(usize::MAX) });

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(usize::MAX) });

/// Smaller allocations are not counted. They are copies of a job's axes.
const COUNTED_BYTES: usize = 32;

/// Runs `call`, which may make only so many `allocations` on this thread.
pub fn with_allocations<R>(allocations: usize, call: impl FnOnce() -> R) -> R {
    ALLOCATIONS.set(allocations);
    let result = call();
    ALLOCATIONS.set(usize::MAX);
    result
}

struct Limited;

// SAFETY: it only refuses some of what it passes on.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let is_spent = layout.size() >= COUNTED_BYTES && ALLOCATIONS.replace(ALLOCATIONS.get().saturating_sub(1)) == 0;
        // SAFETY: the layout is passed on unchanged, so its size is not zero.
        if is_spent || layout.size() > LIMIT.get() { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: every block that this allocator hands out came from `System`, with this layout.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Limited = Limited;

/// The bytes that `sort` fails to allocate.
fn wanted(sort: impl FnOnce() -> Result<()>) -> usize {
    LIMIT.set(4 << 10);
    let result = sort();
    LIMIT.set(usize::MAX);
    let Err(Error::OutOfMemory { bytes, .. }) = result else { panic!("the scratch was refused, but got {result:?}") };
    bytes
}

/// The arrays have no memory, so a sort that touched one before it had its scratch would crash.
pub fn scratch_is_limited_and_comes_first() {
    const ITEMS: usize = 3 << 27;
    let sort = |len: usize, is_strided: bool, returns_keys: bool, is_segmented: bool| {
        let (rows, step) = (ITEMS / len, 1 + isize::from(is_strided));
        let shape = if is_segmented { vec![ITEMS] } else { vec![rows, len] };
        let strides = [4, 8].map(|bytes| match (is_segmented, is_strided) {
            (true, _) => vec![step * bytes],
            (_, true) => vec![bytes, rows as isize * bytes],
            (_, false) => vec![len as isize * bytes, bytes],
        });
        let array = |number: usize, strides| Strided {
            address: std::ptr::without_provenance_mut(number << 40),
            shape: &shape,
            strides,
        };
        let arrays = AxisArguments {
            key: KeyType::F32,
            keys: array(1, &strides[0]),
            sorted_keys: returns_keys.then(|| array(2, &strides[0])),
            payload: Payload::Indices { index: IndexType::I64, output: array(3, &strides[1]) },
            options: SortOptions::new(),
        };
        if !is_segmented {
            // SAFETY: the sort fails before it touches an array, which is what is being tested.
            return wanted(|| unsafe { Cpu::default().run(Job::Rows(&arrays.check()?), None) });
        }
        let mut ends: Vec<i64> = (0..=rows.min(1000)).map(|row| (row * len) as i64).collect();
        let offsets = Strided { address: ends.as_mut_ptr().cast(), shape: &[ends.len()], strides: &[8] };
        let arguments = SegmentArguments {
            arrays,
            offsets: ordina_core::OffsetsArgument { kind: IndexType::I64, array: offsets, are_checked: true },
        };
        // SAFETY: the offsets are real, and the sort fails before it touches another array.
        wanted(|| unsafe { Cpu::default().run(Job::Segments(&arguments.check()?), None) })
    };
    for threads in [1, 2, 5, 16] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for len in [2, 200, 5000, 300_000, ITEMS / 96, ITEMS / 17, ITEMS / 3, ITEMS / 2] {
            for flags in 0..8 {
                let [is_strided, returns_keys, is_segmented] = [1, 2, 4].map(|bit| flags & bit != 0);
                let more = if is_strided { 12 } else { 4 * usize::from(!returns_keys) };
                let bytes = pool.install(|| sort(len, is_strided, returns_keys, is_segmented));
                let limit = ITEMS * 12 * 11 / 10 + (16 << 20) + ITEMS * more;
                assert!(bytes <= limit, "{bytes} bytes for sorts of {len}, flags {flags}, {threads} threads");
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Selection {
    TopK { k: usize, is_sorted: bool, has_lengths: bool },
    Kth,
    Median,
    TopP,
}

/// The scratch for a selection from `rows` lines of `len` keys.
fn selection_bytes(selection: Selection, key: KeyType, [rows, len]: [usize; 2], is_along_columns: bool) -> usize {
    let k = if let Selection::TopK { k, .. } = selection { k } else { 1 };
    let shapes = [[rows, len], [rows, k], [rows, k]];
    let mut strides = [(key.bytes(), len), (key.bytes(), k), (8, k)]
        .map(|(bytes, len)| if is_along_columns { [bytes, rows * bytes] } else { [len * bytes, bytes] })
        .map(|strides| strides.map(|stride| stride as isize));
    // A top-k looks at a few short rows to choose its method. Here they overlap, so that they take little memory.
    static NOISE: LazyLock<Vec<u64>> = LazyLock::new(|| (0..2 << 20).map(mix).collect());
    let real = (len < 1_000).then(|| NOISE.as_ptr().cast_mut().cast());
    if real.is_some() {
        strides[0] = [1, if is_along_columns { 128 } else { 1 }].map(|items| items * key.bytes() as isize);
    }
    let place = |role: usize| real.filter(|_| role == 0).unwrap_or(std::ptr::without_provenance_mut((role + 1) << 40));
    let [keys, values, indices] =
        [0, 1, 2].map(|role| Strided { address: place(role), shape: &shapes[role], strides: &strides[role] });
    let (index, half, list) =
        (IndexType::I64, ParameterArgument::Known(&[0.5]), |role, len| Span { address: place(role), len });
    let job = match selection {
        Selection::TopK { k, is_sorted, has_lengths } => {
            let lengths = Strided { address: place(3), shape: &[rows], strides: &[8] };
            let extent =
                if has_lengths { ExtentArgument::Lengths(KeyType::I64, lengths) } else { ExtentArgument::Whole };
            let options = TopkOptions::new().sorted(is_sorted);
            TopkArguments { key, keys, extent, k, fill: 0, values, indices, index, options }.check()
        }
        Selection::Kth => {
            let (positions, options) = (ParameterArgument::Known(&[1.0]), KthOptions::new());
            KthArguments { key, keys, positions, values: list(1, rows), indices: list(2, rows), index, options }.check()
        }
        Selection::Median => {
            let (values, options) = (list(1, rows), QuantileOptions::new().axis(1));
            QuantileArguments { key, keys, q: None, values, value: KeyType::F64, indices: None, options }.check()
        }
        Selection::TopP => TopPArguments { key, weights: keys, p: half, k: None, mask: list(1, rows * len) }.check(),
    };
    // SAFETY: the call fails before it touches an array, except the keys of short rows, which are then real.
    wanted(|| unsafe { Cpu::default().run(Job::Select(&job?), None) })
}

/// Calls `check` with each number of threads, shape, type of key and direction of the lines.
fn for_each_input(check: impl Fn(usize, [usize; 2], KeyType, bool) + Sync) {
    let long = [[1, 1_100_000_000], [1, 5 << 30], [3, 1 << 28], [33, 1 << 24], [64, 131_072], [500, 16_384]];
    for threads in [1, 2, 16, 100] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for shape in long.into_iter().chain([[8_000, 600], [1 << 20, 100], [1 << 20, 9]]) {
            for key in [KeyType::U8, KeyType::Bf16, KeyType::F32, KeyType::F64] {
                pool.install(|| [false, true].map(|is_along_columns| check(threads, shape, key, is_along_columns)));
            }
        }
    }
}

pub fn topk_scratch_follows_k() {
    for_each_input(|threads, shape, key, is_along_columns| {
        for (k, flags) in
            [1, shape[1] / 100].into_iter().filter(|&k| k > 0).flat_map(|k| (0..4).map(move |flags| (k, flags)))
        {
            let topk = Selection::TopK { k, is_sorted: flags & 1 == 0, has_lengths: flags & 2 != 0 };
            let bytes = selection_bytes(topk, key, shape, is_along_columns);
            let share = if k == 1 && flags < 2 && !is_along_columns && threads <= 2 { 100 } else { 10 };
            let limit = shape[0] * shape[1] * key.bytes() / share + (16 << 20);
            assert!(bytes <= limit, "{bytes} bytes for {topk:?} of {shape:?} {key:?} on {threads} threads");
        }
    });
}

pub fn selections_take_a_tenth() {
    for_each_input(|threads, shape, key, is_along_columns| {
        for selection in
            [Selection::Kth, Selection::Median].into_iter().chain(key.is_float().then_some(Selection::TopP))
        {
            let bytes = selection_bytes(selection, key, shape, is_along_columns);
            let limit = shape[0] * shape[1] * key.bytes() / 10 + (16 << 20);
            assert!(bytes <= limit, "{bytes} bytes for {selection:?} of {shape:?} {key:?} on {threads} threads");
        }
    });
}

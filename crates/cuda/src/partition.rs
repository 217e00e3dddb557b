//! The three-way partition. `kernels/partition/partition3.cu` explains it, and documents the structs mirrored here.

use std::fmt::Write;
use std::mem::MaybeUninit;

use ordina_core::{Expression, Interval, KeyType, MAX_BOUND_BYTES, PartitionJob, Parts, Result, Rows, Span, Test};

use crate::order::Order;
use crate::repack::{self, Transfer};
use crate::runtime::{KernelSource, Properties, Start, Stream};
use crate::scratch::{self, Carver};
use crate::source::{Loaded, Tile, alignment, kernel_file, source};

/// Larger items would leave too few blocks room in shared memory.
const LARGEST_STAGED: usize = 16;
/// What a `Stage` has beyond its bytes.
const STAGE_SLACK: usize = 16;
/// The ticket counter and the two totals, before each tile's two statuses.
const HEADER_BYTES: usize = 32;
const TOTALS_OFFSET: u64 = 16;
const STATUS_BYTES: usize = 16;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct DeviceTest {
    bound: [MaybeUninit<u8>; MAX_BOUND_BYTES],
    array: u64,
    least: u64,
    span: u64,
    is_inverted: [u32; 2],
    takes: [bool; 3],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Partition {
    tests: [DeviceTest; 2],
    order: Order,
    items: u64,
    parts: [u64; 3],
    indices: u64,
    counts: u64,
    tickets: u64,
    statuses: u64,
    totals: u64,
    len: u64,
    are_joined: u32,
    count_bytes: u32,
}

impl DeviceTest {
    /// # Safety
    ///
    /// An expression's bound must be readable.
    unsafe fn new(test: &Test<'_, Rows>, key: Option<KeyType>) -> Self {
        let bound = [MaybeUninit::new(0); MAX_BOUND_BYTES];
        let mut new = Self { bound, array: 0, least: 0, span: 0, is_inverted: [0; 2], takes: [false; 3] };
        match *test {
            Test::Within(Interval { least, span, is_inverted }) => {
                (new.least, new.span, new.is_inverted[0]) = (least, span, is_inverted.into());
            }
            Test::Compare(comparison, ref bound) => {
                let (least, greatest) =
                    Interval::numbers(key.expect("the job's check lets only keys be compared")).into_inner();
                let (takes, is_inverted) = Interval::sides(comparison);
                (new.least, new.span, new.is_inverted[0]) = (least, greatest - least, is_inverted.into());
                (new.array, new.takes) = (bound.address.addr() as u64, takes);
            }
            Test::Mask(ref mask) => new.array = mask.address.addr() as u64,
            Test::Expression(expression, bound) => {
                // SAFETY: the caller's obligation.
                let bound = unsafe { std::slice::from_raw_parts(bound.cast(), expression.bound_bytes) };
                new.bound[..bound.len()].copy_from_slice(bound);
            }
            Test::Closure(_) => unreachable!("the plan has refused closures"),
        }
        new
    }
}

/// Mirrors `TestKind` in `kernels/partition/test.cuh`.
#[derive(Clone, PartialEq, Eq, Hash)]
enum TestKind {
    Within,
    Mask,
    Expression(Expression),
}

/// All that decides the code of a partition's kernels. Bounds are not among it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Form {
    tests: [TestKind; 2],
    key: KeyType,
    item_bytes: usize,
    piece_bytes: usize,
    index_bytes: usize,
    feature_level: u32,
    repacks: Vec<repack::Form>,
    /// A first kernel finds where joined parts start.
    counts_first: bool,
}

/// Blocks often wait for each other, so as many as possible share a multiprocessor. A thread takes an odd number of items.
fn tile(item_bytes: usize) -> Tile {
    match item_bytes {
        ..=2 => Tile::new(256, 31, 8),
        3..=4 => Tile::new(512, 17, 4),
        5..=8 => Tile::new(512, 11, 4),
        _ => Tile::new(256, (160 / item_bytes) | 1, 4),
    }
}

impl Form {
    /// The repacking kernels, then the one that counts if there is one, then the one that moves the items.
    fn sources(&self) -> Vec<KernelSource> {
        let repacks = self.repacks.iter().map(|form| form.source(self.feature_level));
        repacks.chain(self.counts_first.then(|| self.source(true))).chain([self.source(false)]).collect()
    }

    fn source(&self, counts_only: bool) -> KernelSource {
        let (tile, is_staged) = (tile(self.item_bytes), self.item_bytes <= LARGEST_STAGED);
        // An expression may need more registers than a full multiprocessor leaves it.
        let has_expression = self.tests.iter().any(|kind| matches!(kind, TestKind::Expression(_)));
        let blocks = if has_expression { 1024 / tile.threads } else { tile.blocks };
        let tile = Tile { blocks, ..tile }.within(self.feature_level);
        let staged_bytes = if is_staged { tile.capacity() * self.item_bytes } else { 0 };
        let shared_bytes = staged_bytes + tile.capacity() * size_of::<u16>() + 3 * STAGE_SLACK;
        let [first, second] = self.tests.each_ref().map(|kind| match kind {
            TestKind::Within => 0,
            TestKind::Mask => 1,
            TestKind::Expression(_) => 2,
        });
        let defines = [
            ("FIRST_KIND", first),
            ("SECOND_KIND", second),
            ("ITEM_BYTES", self.item_bytes),
            ("PIECE_BYTES", self.piece_bytes),
            ("INDEX_BYTES", if counts_only { 0 } else { self.index_bytes }),
            ("IS_STAGED", is_staged.into()),
            ("COUNTS_ONLY", counts_only.into()),
        ];
        let file = ("partition3", kernel_file!("partition/partition3.cu"));
        let kernel = source(file, tile, shared_bytes, self.key, self.feature_level, &defines);
        KernelSource { source: (self.expressions() + &kernel.source).into(), ..kernel }
    }

    /// The C++ for the expressions. It comes first, so none of our names can clash with theirs.
    fn expressions(&self) -> String {
        let mut code = String::from("template <int WHICH> struct Expression;\n");
        for (which, (name, kind)) in ["first", "second"].into_iter().zip(&self.tests).enumerate() {
            let TestKind::Expression(Expression { item_type, bound_type, bound_bytes, text }) = kind else { continue };
            let _ = write!(
                code,
                r#"template <> struct Expression<{which}> {{
#line 1 "{name}.item_type"
using Item = {item_type};
static_assert(sizeof(Item) == ITEM_BYTES, "the item has another size in Rust");
#line 1 "{name}.bound_type"
using Bound = {bound_type};
static_assert(sizeof(Bound) == {bound_bytes} && alignof(Bound) <= 16, "the bound has another size in Rust");
static __device__ bool test(const void *item_address, const void *bound_address) {{
[[maybe_unused]] const Item &item = *static_cast<const Item *>(item_address);
[[maybe_unused]] const Bound &bound = *static_cast<const Bound *>(bound_address);
return bool(
#line 1 "{name}"
{text}
);}}}};
"#
            );
        }
        // A NUL would end the source early. Spelled out, it is for the compiler to refuse.
        code.replace('\0', "\\0") + "#line 1 \"partition3.cu\"\n"
    }
}

/// A job with its strided inputs replaced by copies, and the addresses of its scratch.
struct Plan<'a> {
    job: PartitionJob<'a>,
    form: Form,
    transfers: Vec<(Transfer, usize)>,
    tiles: usize,
    chain: u64,
    scratch_bytes: usize,
}

fn chain_bytes(tiles: usize) -> usize {
    if tiles > 1 { HEADER_BYTES + tiles * STATUS_BYTES } else { 0 }
}

impl<'a> Plan<'a> {
    fn new(job: &PartitionJob<'a>, device: &Properties, scratch: u64) -> Result<Self> {
        if job.tests.iter().any(|test| matches!(test, Test::Closure(_))) {
            return Err(ordina_core::error::unsupported("a closure as a predicate on a GPU"));
        }
        let (mut job, len, item_bytes) = (job.clone(), job.len, job.items.item_bytes);
        let (mut carver, mut transfers) = (Carver::new(len, item_bytes, scratch)?, Vec::new());
        for array in job.streams_mut().filter(|array| !array.has_contiguous_rows()) {
            let (pieces, bytes) = (array.in_pieces(), len * array.item_bytes);
            let address = std::ptr::without_provenance_mut(carver.take(bytes) as usize);
            let count = bytes / pieces.item_bytes;
            transfers.push((Transfer::new(&pieces, &Rows::dense(address, pieces.item_bytes, 1, count), true), count));
            *array = Rows::dense(address, array.item_bytes, 1, len);
        }
        let tiles = len.div_ceil(tile_len(item_bytes)).max(1);
        let chain = carver.take(chain_bytes(tiles));

        let (parts, indices) = Self::outputs(&job);
        let addresses = parts.iter().fold(job.items.address.addr(), |bits, &part| bits | part as usize);
        let compares = job.tests.iter().any(|test| matches!(test, Test::Within(_) | Test::Compare(..)));
        let form = Form {
            tests: job.tests.each_ref().map(|test| match *test {
                Test::Mask(_) => TestKind::Mask,
                Test::Expression(expression, _) => TestKind::Expression(expression.clone()),
                _ => TestKind::Within,
            }),
            key: job.key.filter(|_| compares).unwrap_or(KeyType::U8),
            item_bytes,
            piece_bytes: alignment(addresses | LARGEST_STAGED, item_bytes),
            index_bytes: if indices == 0 { 0 } else { job.index.bytes() },
            feature_level: device.architecture,
            repacks: transfers.iter().map(|(transfer, _)| transfer.form).collect(),
            counts_first: tiles > 1 && matches!(job.parts, Parts::Joined { .. }),
        };
        Ok(Self { job, form, transfers, tiles, chain, scratch_bytes: carver.bytes() })
    }

    /// The addresses of the parts and of the indices.
    fn outputs(job: &PartitionJob<'_>) -> ([u64; 3], u64) {
        let address = |pointer: *mut u8| pointer.addr() as u64;
        match job.parts {
            Parts::Joined { values, indices } => ([address(values); 3], indices.map_or(0, address)),
            Parts::Separate(parts) => (parts.map(address), 0),
        }
    }

    /// # Safety
    ///
    /// An expression's bound must be readable.
    unsafe fn argument(&self) -> Partition {
        let (job, (parts, indices)) = (&self.job, Self::outputs(&self.job));
        Partition {
            // SAFETY: the caller's obligation.
            tests: job.tests.each_ref().map(|test| unsafe { DeviceTest::new(test, job.key) }),
            order: Order::new(Interval::order(self.form.key)),
            items: job.items.address.addr() as u64,
            parts,
            indices,
            counts: job.counts.addr() as u64,
            tickets: self.chain,
            statuses: self.chain + HEADER_BYTES as u64,
            totals: if self.form.counts_first { self.chain + TOTALS_OFFSET } else { 0 },
            len: job.len as u64,
            are_joined: matches!(job.parts, Parts::Joined { .. }).into(),
            count_bytes: job.index.bytes() as u32,
        }
    }
}

/// The scratch that this job needs, which is none for a few thousand contiguous items.
pub fn scratch_bytes(job: &PartitionJob<'_>, device: &Properties) -> Result<usize> {
    Ok(Plan::new(job, device, 0)?.scratch_bytes)
}

/// Enough scratch for any job with up to `len` items of this size. Unless `is_strided`, its arrays must be contiguous.
pub fn most_scratch_bytes(len: usize, item_bytes: usize, is_strided: bool) -> Result<usize> {
    let mut carver = Carver::new(len, item_bytes, 0)?;
    if is_strided {
        [item_bytes, 1, 1].into_iter().for_each(|bytes| _ = carver.take(len * bytes));
    }
    carver.take(chain_bytes(len.div_ceil(tile_len(item_bytes))));
    Ok(carver.bytes())
}

/// The items that one block takes.
pub fn tile_len(item_bytes: usize) -> usize {
    tile(item_bytes).capacity()
}

/// The kernels that this job launches.
pub fn kernels(job: &PartitionJob<'_>, device: &Properties) -> Result<Vec<KernelSource>> {
    Ok(Plan::new(job, device, 0)?.form.sources())
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given. `device` describes the stream's, or an
/// older one whose instructions are to be used.
///
/// # Safety
///
/// The arrays of `job`, and `scratch`, must be memory of the stream's device that is the caller's when the stream gets
/// there, and `scratch` must overlap none of them. An expression must be sound for every item, and its bound readable.
pub unsafe fn partition3(
    stream: &Stream,
    job: &PartitionJob<'_>,
    device: &Properties,
    scratch: Option<Span>,
) -> Result<()> {
    static LOADED: Loaded<Form> = Loaded::new();
    let queue = stream.enter()?;
    let (address, _pooled) = scratch::provide(&queue, scratch, scratch_bytes(job, device)?)?;
    let plan = Plan::new(job, device, address)?;
    let kernels = LOADED.get(&queue, plan.form.clone(), || plan.form.sources())?;
    let (repacks, own) = kernels.split_at(plan.transfers.len());
    let start = |launched: usize| if launched > 0 && device.architecture >= 90 { Start::Early } else { Start::InOrder };
    // SAFETY: the caller's obligation. The arguments mirror the kernels', which await those before them and touch only
    // the job's arrays and the plan's scratch. That is freed in stream order.
    unsafe {
        queue.zero(plan.chain, chain_bytes(plan.tiles))?;
        for (launched, (kernel, (transfer, items))) in repacks.iter().zip(&plan.transfers).enumerate() {
            let (blocks, argument) = transfer.launch(*items);
            queue.launch(kernel, blocks, transfer.form.tile().threads, start(launched), &argument)?;
        }
        let (threads, argument) = (tile(plan.form.item_bytes).threads, plan.argument());
        let mut own = (repacks.len()..).zip(own);
        own.try_for_each(|(launched, kernel)| queue.launch(kernel, plan.tiles, threads, start(launched), &argument))
    }
}

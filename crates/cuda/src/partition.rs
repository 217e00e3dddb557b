//! The three-way partition. `kernels/partition/tile.cuh` explains it, and `scatter.cu` documents its structs.

use std::fmt::Write;
use std::mem::MaybeUninit;

use ordina_core::{Expression, KeyType, MAX_BOUND_BYTES, PartitionJob, Parts, RawPredicate, Result, Rows};

use crate::launch::argument::{LookBack, mirrored};
use crate::launch::kernel::{alignment, entry};
use crate::launch::order::Order;
use crate::launch::repack::Transfer;
use crate::launch::scratch::Carver;
use crate::launch::{self, Entry, Kernel, Launcher, Tile};
use crate::runtime::Properties;

static SCATTER: Entry<Partition> = entry!("partition/scatter.cu", "partition_scatter");

/// As `MAX_STAGED_BYTES` in the kernel.
const LARGEST_STAGED: usize = 16;
/// What a `Stage` has beyond its bytes.
const STAGE_SLACK: usize = 16;
/// The ticket counter and the two totals, before each tile's two statuses.
const HEADER_BYTES: usize = 32;
const TOTALS_OFFSET: u64 = 16;
const STATUS_BYTES: usize = 16;

mirrored! {
    #[derive(Default)]
    struct Interval {
        least: u64,
        span: u64,
        is_inverted: u32,
    }

    #[repr(align(16))]
    struct DeviceTest {
        bound: [MaybeUninit<u8>; MAX_BOUND_BYTES],
        array: u64,
        interval: Interval,
        takes_below: bool,
        takes_equal: bool,
        takes_above: bool,
    }

    struct Partition {
        tests: [DeviceTest; 2],
        order: Order,
        items: u64,
        parts: [u64; 3],
        indices: u64,
        counts: u64,
        chain: LookBack,
        totals: u64,
        len: u64,
        are_joined: u32,
        count_bytes: u32,
    }
}

impl DeviceTest {
    /// # Safety
    ///
    /// An expression's bound must be readable.
    unsafe fn new(test: &RawPredicate<'_, Rows>, key: Option<KeyType>) -> Self {
        let bound = [MaybeUninit::new(0); MAX_BOUND_BYTES];
        let mut new = Self {
            bound,
            array: 0,
            interval: Interval::default(),
            takes_below: false,
            takes_equal: false,
            takes_above: false,
        };
        match *test {
            RawPredicate::Within(ordina_core::Interval { least, span, is_inverted }) => {
                new.interval = Interval { least, span, is_inverted: is_inverted.into() };
            }
            RawPredicate::Compare(comparison, ref bound) => {
                let (least, greatest) =
                    ordina_core::Interval::numbers(key.expect("the job's check lets only keys be compared"))
                        .into_inner();
                let (takes, is_inverted) = ordina_core::Interval::sides(comparison);
                new.interval = Interval { least, span: greatest - least, is_inverted: is_inverted.into() };
                new.array = bound.address.addr() as u64;
                [new.takes_below, new.takes_equal, new.takes_above] = takes;
            }
            RawPredicate::Mask(ref mask) => new.array = mask.address.addr() as u64,
            RawPredicate::Expression(expression, bound) => {
                // SAFETY: the bound is readable, and has that many bytes.
                let bound = unsafe { std::slice::from_raw_parts(bound.cast(), expression.bound_bytes) };
                new.bound[..bound.len()].copy_from_slice(bound);
            }
            RawPredicate::Closure(_) => unreachable!("the plan has refused closures"),
        }
        new
    }
}

/// Blocks often wait for each other, so as many as possible share a multiprocessor. A thread takes an odd number of
/// items.
fn tile(item_bytes: usize) -> Tile {
    match item_bytes {
        ..=2 => Tile::new(256, 31, 8),
        3..=4 => Tile::new(512, 17, 4),
        5..=8 => Tile::new(512, 11, 4),
        _ => Tile::new(256, (160 / item_bytes) | 1, 4),
    }
}

impl Plan<'_> {
    /// The kernel that moves the items, or the one before it that finds where joined parts start.
    fn kernel(&self, counts_only: bool) -> Kernel<Partition> {
        let (job, item_bytes, (parts, indices)) = (&self.job, self.job.items.item_bytes, Self::outputs(&self.job));
        let (tile, is_staged) = (tile(item_bytes), item_bytes <= LARGEST_STAGED);
        // An expression may need more registers than a full multiprocessor leaves it.
        let has_expression = job.tests.iter().any(|test| matches!(test, RawPredicate::Expression(..)));
        let blocks = if has_expression { 1024 / tile.threads } else { tile.blocks };
        let tile = Tile { blocks, ..tile }.within(&self.device);
        let staged_bytes = if is_staged { tile.capacity() * item_bytes } else { 0 };
        let addresses = parts.iter().fold(job.items.address.addr(), |bits, &part| bits | part as usize);
        // As in `TestKind` in `kernels/partition/predicate.cuh`.
        let [first, second] = job.tests.each_ref().map(|test| match test {
            RawPredicate::Mask(_) => 1,
            RawPredicate::Expression(..) => 2,
            _ => 0,
        });
        let kernel = SCATTER.kernel(tile, self.key()).with([
            ("FIRST_KIND", first),
            ("SECOND_KIND", second),
            ("ITEM_BYTES", item_bytes),
            ("PIECE_BYTES", alignment(addresses | LARGEST_STAGED, item_bytes)),
            ("INDEX_BYTES", if counts_only || indices == 0 { 0 } else { job.index.bytes() }),
            ("COUNTS_ONLY", counts_only.into()),
        ]);
        let kernel = kernel.with_shared(staged_bytes + tile.capacity() * size_of::<u16>() + 3 * STAGE_SLACK);
        if has_expression { kernel.with_prelude(self.expressions()) } else { kernel }
    }

    /// The type of the items if a test compares them. Otherwise one kernel serves every type of their size.
    fn key(&self) -> KeyType {
        let compares =
            self.job.tests.iter().any(|test| matches!(test, RawPredicate::Within(_) | RawPredicate::Compare(..)));
        self.job.key.filter(|_| compares).unwrap_or(KeyType::U8)
    }

    /// The C++ for the expressions. It comes first, so none of our names can clash with theirs.
    fn expressions(&self) -> String {
        let mut code = String::from("template <int WHICH> struct Expression;\n");
        for (which, (name, test)) in ["first", "second"].into_iter().zip(&self.job.tests).enumerate() {
            let RawPredicate::Expression(Expression { item_type, bound_type, bound_bytes, text }, _) = test else {
                continue;
            };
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
        code.replace('\0', "\\0") + "#line 1 \"partition_scatter.cu\"\n"
    }
}

/// A job with its strided inputs replaced by copies, and the addresses of its scratch.
pub(crate) struct Plan<'a> {
    job: PartitionJob<'a>,
    device: Properties,
    transfers: Vec<Transfer>,
    tiles: usize,
    chain: u64,
}

fn chain_bytes(tiles: usize) -> usize {
    if tiles > 1 { HEADER_BYTES + tiles * STATUS_BYTES } else { 0 }
}

impl<'a> Plan<'a> {
    /// The plan for scratch at this address, and the size of that.
    pub fn at(job: &PartitionJob<'a>, device: &Properties, scratch: u64) -> Result<(Self, usize)> {
        if job.tests.iter().any(|test| matches!(test, RawPredicate::Closure(_))) {
            return Err(ordina_core::error::unsupported("a closure as a predicate on a GPU"));
        }
        let (mut job, len, item_bytes) = (job.clone(), job.len, job.items.item_bytes);
        let (mut carver, mut transfers) = (Carver::new(len, item_bytes, scratch)?, Vec::new());
        for array in job.streams_mut().filter(|array| !array.has_contiguous_rows()) {
            let (pieces, bytes) = (array.in_pieces(), len * array.item_bytes);
            let address = std::ptr::without_provenance_mut(carver.take(bytes) as usize);
            let count = bytes / pieces.item_bytes;
            transfers.push(Transfer::new(&pieces, &Rows::dense(address, pieces.item_bytes, 1, count), count, true));
            *array = Rows::dense(address, array.item_bytes, 1, len);
        }
        let tiles = len.div_ceil(tile_len(item_bytes)).max(1);
        let chain = carver.take(chain_bytes(tiles));
        Ok((Self { job, device: *device, transfers, tiles, chain }, carver.bytes()))
    }

    fn counts_first(&self) -> bool {
        self.tiles > 1 && matches!(self.job.parts, Parts::Joined { .. })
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
            // SAFETY: the caller can read each expression's bound.
            tests: job.tests.each_ref().map(|test| unsafe { DeviceTest::new(test, job.key) }),
            order: Order::new(ordina_core::Interval::order(self.key())),
            items: job.items.address.addr() as u64,
            parts,
            indices,
            counts: job.counts.addr() as u64,
            chain: LookBack { tickets: self.chain, statuses: self.chain + HEADER_BYTES as u64 },
            totals: if self.counts_first() { self.chain + TOTALS_OFFSET } else { 0 },
            len: job.len as u64,
            are_joined: matches!(job.parts, Parts::Joined { .. }).into(),
            count_bytes: job.index.bytes() as u32,
        }
    }
}

impl launch::Plan for Plan<'_> {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        // SAFETY: a job's bounds are in host memory that its caller has borrowed. The kernels touch only the job's
        // arrays, their copies in the scratch, and a look-back with a status for each tile.
        unsafe {
            launcher.zero(self.chain, chain_bytes(self.tiles))?;
            self.transfers.iter().try_for_each(|transfer| transfer.enqueue(launcher))?;
            let argument = &self.argument();
            if self.counts_first() {
                launcher.launch(&self.kernel(true), self.tiles, argument)?;
            }
            launcher.launch(&self.kernel(false), self.tiles, argument)
        }
    }
}

/// Enough scratch for any job with up to `len` items of this size. Unless `is_strided`, its arrays must be contiguous.
pub fn max_scratch_bytes(len: usize, item_bytes: usize, is_strided: bool) -> Result<usize> {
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

//! `searchsorted`. `kernels/search/search.cuh` explains it.

use std::ptr::without_provenance_mut;

use ordina_core::{IndexType, KeyType, Result, Rows, SearchJob};

use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::repack::Transfer;
use crate::launch::scratch::Carver;
use crate::launch::{self, Entry, Launcher, Tile};
use crate::runtime::Properties;

static LEVELS: Entry<Search> = entry!("search/levels.cu", "search_levels");
static SEARCH: Entry<Search> = entry!("search/search.cu", "search_sorted");

const TILE: Tile = Tile::new(512, 4, 3);
const TABLE_BYTES: usize = 32 << 10;
/// The finest level, which is most of them all, takes at most this much of L2.
const MAX_LEVEL_BYTES: usize = 16 << 20;
/// The steps within this many bytes of keys share a sector, and so need no level.
const SECTOR_BYTES: usize = 32;

mirrored! {
    struct Matrix {
        first: u64,
        row_stride: i64,
        item_stride: i64,
        len: u64,
    }

    struct Search {
        order: Order,
        keys: Matrix,
        values: Matrix,
        rows: u64,
        indices: u64,
        levels: u64,
        table_steps: u32,
        level_count: u32,
        key_steps: u32,
        is_right: u32,
        blocks_per_row: u32,
    }
}

/// How the steps of each search are divided.
struct Stages {
    table_steps: u32,
    level_count: u32,
    /// Those of each level.
    node_steps: u32,
    key_steps: u32,
    blocks_per_row: usize,
}

impl Stages {
    /// For `rows` rows of `len` keys and `count` values.
    fn new(key: KeyType, [rows, len, count]: [usize; 3], device: &Properties) -> Self {
        let (steps, image_bytes) = (len.next_power_of_two().ilog2(), key.bytes().max(4));
        let resident = device.multiprocessors as usize * TILE.blocks;
        let blocks_per_row = count.div_ceil(TILE.capacity()).clamp(1, (4 * resident).div_ceil(rows));
        // An entry of a table or a level costs as much to fetch as one step of one search.
        let affordable = |searches: usize| if searches < TILE.threads { 0 } else { searches.ilog2() - 1 };
        let mut table_steps = affordable(count / blocks_per_row).min((TABLE_BYTES / image_bytes).ilog2()).min(steps);
        let finest = affordable(count).min((MAX_LEVEL_BYTES / image_bytes).ilog2());
        let finest = finest.min(steps.saturating_sub((SECTOR_BYTES / key.bytes()).ilog2()));
        let node_steps = (SECTOR_BYTES / image_bytes).ilog2();
        let has_levels = rows == 1 && table_steps > node_steps && finest > table_steps + node_steps;
        let level_count = if has_levels { (finest - table_steps).div_ceil(node_steps) } else { 0 };
        if has_levels {
            table_steps = finest - node_steps * level_count;
        }
        Self {
            table_steps,
            level_count,
            node_steps,
            key_steps: steps - table_steps - node_steps * level_count,
            blocks_per_row,
        }
    }

    fn level_entries(&self) -> usize {
        (1..=self.level_count).map(|level| 1 << (self.table_steps + self.node_steps * level)).sum()
    }
}

/// How a job is done, and the addresses of its scratch.
pub struct Plan {
    key: KeyType,
    search: Search,
    level_entries: usize,
    index: IndexType,
    transfers: Vec<Transfer>,
}

impl Plan {
    /// The plan for scratch at this address, and the size of that.
    pub fn at(job: &SearchJob, device: &Properties, scratch: u64) -> Result<(Self, usize)> {
        let (key, rows, mut transfers) = (job.order.key(), job.rows, Vec::new());
        let carver = &mut Carver::new(rows * job.len.max(job.count), key.bytes(), scratch)?;
        let [keys, values] = [(&job.keys, job.len), (&job.values, job.count)].map(|(array, len)| {
            let matrix = |array: &Rows| {
                let (row_stride, item_stride) =
                    (array.outer.even_stride(0)? as i64, array.inner.even_stride(0)? as i64);
                Some(Matrix { first: array.address.addr() as u64, row_stride, item_stride, len: len as u64 })
            };
            matrix(array).unwrap_or_else(|| {
                let address = without_provenance_mut(carver.take(rows * len * key.bytes()) as usize);
                let dense = Rows::dense(address, key.bytes(), rows, len);
                transfers.push(Transfer::new(array, &dense, rows * len, true));
                matrix(&dense).expect("it is dense")
            })
        });
        let stages = Stages::new(key, [rows, job.len, job.count], device);
        let search = Search {
            order: Order::new(job.order),
            keys,
            values,
            rows: rows as u64,
            indices: job.indices.addr() as u64,
            levels: carver.take(stages.level_entries() * key.bytes().max(4)),
            table_steps: stages.table_steps,
            level_count: stages.level_count,
            key_steps: stages.key_steps,
            is_right: job.is_right.into(),
            blocks_per_row: stages.blocks_per_row as u32,
        };
        Ok((Self { key, search, level_entries: stages.level_entries(), index: job.index, transfers }, carver.bytes()))
    }
}

impl launch::Plan for Plan {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let (Self { key, search, level_entries, .. }, has_table) = (self, self.search.table_steps > 0);
        let position_bytes = if search.keys.len as usize > IndexType::MAX_U32_LEN { 8 } else { 4 };
        let kernel = |entry: &'static Entry<Search>, tile: Tile| {
            entry.kernel(tile.within(&launcher.device), *key).with([("POSITION_BYTES", position_bytes)])
        };
        let Matrix { first, item_stride, .. } = search.keys;
        let ends_in_packs = *level_entries > 0 && first % 16 == 0 && item_stride == key.bytes() as i64;
        // A search that ends in memory needs its last line to stay in L1, which is too small for more at a time.
        let tile = if *level_entries > 0 { Tile::new(TILE.threads, 1, 2) } else { TILE };
        let searcher = kernel(&SEARCH, tile).with_shared(if has_table { TABLE_BYTES } else { 8 }).with([
            ("INDEX_BYTES", self.index.bytes()),
            ("VALUE_BYTES", 0),
            ("HAS_TABLE", has_table.into()),
            ("HAS_LEVELS", (*level_entries > 0).into()),
            ("ENDS_IN_PACKS", ends_in_packs.into()),
        ]);
        let rows = search.rows as usize;
        // SAFETY: every probe is clamped to its row, the levels have an entry for every count that a step can give, and
        // each value's index is written once.
        unsafe {
            self.transfers.iter().try_for_each(|transfer| transfer.enqueue(launcher))?;
            if *level_entries > 0 {
                launcher.launch(&kernel(&LEVELS, Tile::new(256, 1, 8)), level_entries.div_ceil(256), search)?;
            }
            if has_table {
                launcher.launch(&searcher, rows * search.blocks_per_row as usize, search)
            } else {
                launcher.launch_over(&searcher, rows * search.values.len as usize, search)
            }
        }
    }
}

/// Enough scratch for `values` in all, in `rows` rows of `len` keys. Unless `is_strided`, the arrays must be dense.
pub fn max_scratch_bytes(
    key: KeyType,
    [rows, len, values]: [usize; 3],
    is_strided: bool,
    device: &Properties,
) -> Result<usize> {
    let carver = &mut Carver::new((rows * len).max(values), key.bytes(), 0)?;
    if rows == 0 || values == 0 {
        return Ok(0);
    } else if is_strided {
        carver.take(rows * len * key.bytes());
        carver.take(values * key.bytes());
    }
    carver.take(Stages::new(key, [rows, len, values.div_ceil(rows)], device).level_entries() * key.bytes().max(4));
    Ok(carver.bytes())
}

//! How much scratch a call may need, before any array exists. It is planned on arrays whose addresses are never used.

use std::ptr;

use ordina_core::{
    AxisArguments, Job, KeyType, LexKey, LexsortArguments, Operation, Payload, Query, RandpermJob, Result,
};
use ordina_core::{Seed, ShuffleJob, SortQuery, SortShape, Span, Strided, UniqueArguments, UniqueQuery, error};

use crate::runtime::Properties;
use crate::select::query::{self as select, Shape, Strides, Task};
use crate::slices::{self, lexsort};
use crate::sort::{self, rows, segments};
use crate::{Planner, partition, search, unique};
use ordina_core::{ExtentQuery, Order, PayloadType, QuantileOptions, SortOptions, quantile_rows, topk_parts};

/// Enough scratch for every call that `query` describes.
pub fn max_scratch_bytes(query: &Query, device: &Properties) -> Result<usize> {
    let (shape, is_strided, seed) = (&*query.shape, query.is_strided, Seed::Value(0));
    let planner = Planner::Default(*device);
    match query.operation {
        Operation::Sort(sort) => {
            let Lines { line, count, is_strided, tuning } = &Lines::new(query, sort, device)?;
            let as_rows = || rows::max_scratch_bytes(line, *count, *is_strided, tuning);
            match count {
                0 => Ok(0),
                1 if shape.len() == 1 && !is_strided => sort::max_scratch_bytes(line, tuning),
                // The arrays of one line may or may not make a flat sort.
                1 => Ok(sort::max_scratch_bytes(line, tuning)?.max(as_rows()?)),
                _ => as_rows(),
            }
        }
        Operation::Segments { sort, segments } => {
            let Lines { line, is_strided, tuning, .. } = &Lines::new(query, sort, device)?;
            if segments >= isize::MAX as usize / size_of::<i64>() {
                return Err(error::too_long("offsets", segments.saturating_add(1)));
            }
            segments::max_scratch_bytes(line, segments, *is_strided, tuning)
        }
        Operation::TopK { key, index, k, options, extent } => {
            let (sort, is_sorted) = topk_parts(options);
            let sort = SortQuery { key, payload: PayloadType::Indices(index), returns_keys: true, options: sort };
            let Lines { line, count, is_strided: of_keys, tuning } = Lines::new(query, sort, device)?;
            let rows = match extent {
                ExtentQuery::Segments(segments) => segments,
                _ if k > line.len => return Err(error::topk_count(k, line.len)),
                _ => count,
            };
            let (shape, strides) = (
                Shape::new(Task::TopK, line.order, [rows, line.len, k], &tuning),
                Strides { of_keys, of_others: is_strided },
            );
            select::top_k(&shape, index, extent, is_sorted, strides, &tuning)
        }
        Operation::Ranks { key, count, ref axes } => {
            let options = axes.as_ref().map_or(QuantileOptions::new(), |axes| QuantileOptions::new().axes(axes));
            along(query, key, options, device, |[rows, len], order, strides, tuning| {
                select::ranks(&Shape::new(Task::Kth, order, [rows, len, count], tuning), strides, tuning)
            })
        }
        Operation::TopP { key } => {
            along(query, key, QuantileOptions::new().axis(-1), device, |[rows, len], order, strides, tuning| {
                select::top_p(&Shape::new(Task::TopP, order, [rows, len, 1], tuning), strides, tuning)
            })
        }
        Operation::Search { key, values } => {
            along(query, key, QuantileOptions::new().axis(-1), device, |[rows, len], _, _, _| {
                search::max_scratch_bytes(key, [rows, len, values], is_strided, device)
            })
        }
        Operation::Partition { item_bytes } => partition::max_scratch_bytes(shape[0], item_bytes, is_strided),
        Operation::Unique(unique) => with_dense(shape, unique.key.bytes(), |items| {
            let UniqueQuery { key, index, options, is_consecutive, wants_index, wants_counts, .. } = unique;
            let arguments = UniqueArguments {
                key,
                items,
                options,
                is_consecutive,
                index,
                wants_index,
                wants_counts,
                inverse: None,
            };
            let job = arguments.check()?;
            // The items are in the lower half of the address space.
            let inverse = Span { address: ptr::without_provenance_mut(isize::MIN as usize), len: job.len };
            let job = job.with_inverse(unique.wants_inverse.then_some(inverse))?;
            unique::max_scratch_bytes(&job, is_strided, &slices::Tuning::new(device))
        }),
        Operation::Lexsort { ref keys, index } => {
            // Each key repeats one item, and the indices come after it.
            let items = Strided { address: ptr::null_mut(), shape, strides: &[0] };
            let indices = Span { address: ptr::without_provenance_mut(size_of::<u64>()), len: shape[0] };
            let keys: Vec<_> = keys.iter().map(|&key| LexKey { key, items, descending: false }).collect();
            let job = LexsortArguments { keys: &keys, indices, index }.check()?;
            match lexsort::as_argsort(&job)? {
                Some(sort) => rows::max_scratch_bytes(&sort.shape, 1, true, &sort::Tuning::new(device, &sort.shape)),
                None => planner.scratch_bytes(Job::Lexsort(&job)),
            }
        }
        Operation::Randperm => with_dense(shape, size_of::<u64>(), |output| {
            planner.scratch_bytes(Job::Randperm(&RandpermJob::new(output, KeyType::U64, seed)?))
        }),
        Operation::Shuffle { item_bytes } => with_dense(shape, item_bytes, |items| {
            planner.scratch_bytes(Job::Shuffle(&ShuffleJob::new(items, items, item_bytes, seed)?))
        }),
    }
}

/// Gives `plan` a row-major array of this shape.
fn with_dense<T>(shape: &[usize], item_bytes: usize, plan: impl FnOnce(Strided<'_>) -> T) -> T {
    // A stride that saturates is either never stepped along, or fails the checks.
    let stride = |axis: usize| shape[axis + 1..].iter().fold(item_bytes, |all, &len| all.saturating_mul(len));
    let strides: Vec<_> = (0..shape.len()).map(|axis| stride(axis).try_into().unwrap_or(isize::MAX)).collect();
    plan(Strided { address: ptr::null_mut(), shape, strides: &strides })
}

/// Gives `plan` the number and length of the rows along the axes of `options`, unless there are none.
fn along(
    query: &Query,
    key: KeyType,
    options: QuantileOptions<'_>,
    device: &Properties,
    plan: impl FnOnce([usize; 2], Order, Strides, &sort::Tuning) -> Result<usize>,
) -> Result<usize> {
    let (keys, rows, len) = with_dense(&query.shape, key.bytes(), |keys| quantile_rows(keys, key, options))?;
    if rows == 0 {
        return Ok(0);
    }
    let whole = SortShape::new(rows * len, key, PayloadType::None, true, SortOptions::new())?;
    let is_dense = keys == ordina_core::Rows::dense(keys.address, key.bytes(), rows, len);
    let strides = Strides { of_keys: query.is_strided || !is_dense, of_others: query.is_strided };
    plan([rows, len], whole.order, strides, &sort::Tuning::new(device, &whole))
}

/// The lines along the axis of a sort.
struct Lines {
    line: SortShape,
    count: usize,
    is_strided: bool,
    tuning: sort::Tuning,
}

impl Lines {
    fn new(query: &Query, sort: SortQuery, device: &Properties) -> Result<Self> {
        let SortQuery { key, payload, returns_keys, options } = sort;
        let job = with_dense(&query.shape, key.bytes(), |keys| {
            AxisArguments { key, keys, sorted_keys: None, payload: Payload::None, options }.check()
        })?;
        let line = SortShape::new(job.shape.len, key, payload, returns_keys, options)?;
        // Along any axis but the last, the lines of dense arrays are strided.
        let is_strided = query.is_strided || !job.keys.has_contiguous_rows();
        Ok(Self { line, count: job.rows, is_strided, tuning: sort::Tuning::new(device, &line.times(job.rows)) })
    }
}

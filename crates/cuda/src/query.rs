//! How much scratch a call may need, before any array exists. It is planned on arrays whose addresses are never used.

use std::ptr;

use ordina_core::{
    AxisArguments, Job, KeyType, LexKey, LexsortArguments, Operation, Payload, Query, RandpermJob, Result,
};
use ordina_core::{Seed, ShuffleJob, SortQuery, SortShape, Span, Strided, UniqueArguments, UniqueQuery, error};

use crate::runtime::Properties;
use crate::slices::{self, lexsort};
use crate::sort::{self, rows, segments};
use crate::{Planner, partition, select, unique};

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
        Operation::Ranks { .. } | Operation::TopP { .. } | Operation::Search { .. } => {
            Err(error::unsupported("this selection"))
        }
        Operation::TopK { key, index, k, options, .. } => {
            let sort = SortQuery {
                key,
                payload: ordina_core::PayloadType::Indices(index),
                returns_keys: true,
                options: ordina_core::topk_sort(options),
            };
            let Lines { line, count, is_strided, tuning } = &Lines::new(query, sort, device)?;
            match k {
                0 => Ok(0),
                _ if k > line.len => Err(error::topk_count(k, line.len)),
                _ => select::max_scratch_bytes(line, *count, k, *is_strided, tuning),
            }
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

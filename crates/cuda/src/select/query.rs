//! Enough scratch for every selection of a given shape, whatever its arrays' addresses and its parameters.

use ordina_core::{ExtentQuery, IndexType, PayloadType, Result, RowsJob, SortShape};

pub use super::call::{Shape, Task};
use super::{input, output, ranks, segments, top_k, top_p};
use crate::launch::scratch::Carver;
use crate::sort::survey::Survey;
use crate::sort::{Tuning, rows};

/// Which arrays may have any strides.
#[derive(Clone, Copy)]
pub struct Strides {
    pub of_keys: bool,
    pub of_others: bool,
}

/// The most that `plan` takes for the rows where they lie, or for batches of them with their stand-in.
fn with_input(shape: &Shape, strides: Strides, carver: &Carver, plan: impl Fn(&Shape, &mut Carver)) -> Carver {
    let mut most = carver.clone();
    plan(shape, &mut most);
    if strides.of_keys {
        let (batch, mut own) = (Shape { rows: input::copied_rows(shape), ..*shape }, carver.clone());
        own.take(batch.rows * batch.len * shape.key().bytes());
        plan(&batch, &mut own);
        most.include(&own);
    }
    most
}

fn start(shape: &Shape, items: usize) -> Result<Carver> {
    Carver::new(items.max(shape.rows.saturating_mul(shape.count)), shape.key().bytes(), 0)
}

fn sort_bytes(row: &SortShape, count: usize, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    rows::max_scratch_bytes(row, count, is_strided, &Tuning::new(&tuning.device, &row.times(count)))
}

pub fn top_k(
    shape: &Shape,
    index: IndexType,
    extent: ExtentQuery,
    is_sorted: bool,
    strides: Strides,
    tuning: &Tuning,
) -> Result<usize> {
    let is_segmented = matches!(extent, ExtentQuery::Segments(_));
    let shape = &Shape { is_sorted, has_segments: is_segmented, ..*shape };
    let mut carver = start(shape, if is_segmented { shape.len } else { shape.rows * shape.len })?;
    let results = shape.rows * shape.count;
    if results == 0 {
        is_segmented.then(|| Survey::take(&mut carver));
        return Ok(carver.bytes());
    }
    if is_sorted && matches!(extent, ExtentQuery::Whole) && top_k::prefers_sort(shape, tuning) {
        let mut row = output::sort_shape(shape, index.bytes());
        (row.len, row.payload) = (shape.len, PayloadType::Indices(index));
        let dense = &mut carver.clone();
        rows::Plan::new(&RowsJob::planned(row, shape.rows, shape.count), tuning, dense);
        // A strided sort has a stand-in for its keys, and at most a whole copy of each output and a cut one.
        carver.take(results * shape.key().bytes());
        carver.take(results * index.bytes());
        carver.take(shape.rows * shape.len * shape.key().bytes());
        let strided = carver.bytes() + sort_bytes(&row, shape.rows, true, tuning)?;
        let in_place = if shape.count == shape.len { sort_bytes(&row, shape.rows, false, tuning)? } else { 0 };
        return Ok(dense.bytes().max(in_place).max(if strides.of_keys || strides.of_others { strided } else { 0 }));
    }
    if strides.of_others && matches!(extent, ExtentQuery::Lengths) {
        carver.take(shape.rows * size_of::<u64>());
    }
    if strides.of_others || strides.of_keys {
        carver.take(results * shape.key().bytes());
        carver.take(results * index.bytes());
    }
    let sort = |rows| sort_bytes(&output::sort_shape(shape, index.bytes()), rows, false, tuning);
    let batch_rows = if strides.of_keys { input::copied_rows(shape) } else { shape.rows };
    let sorted = carver.bytes() + if is_sorted { sort(shape.rows)?.max(sort(batch_rows)?) } else { 0 };
    if is_segmented {
        segments::Method::new(shape, None, tuning, &mut carver);
        return Ok(carver.bytes().max(sorted));
    }
    Ok(with_input(shape, strides, &carver, |shape, carver| drop(top_k::Method::new(shape, tuning, carver)))
        .bytes()
        .max(sorted))
}

pub fn ranks(shape: &Shape, strides: Strides, tuning: &Tuning) -> Result<usize> {
    let mut carver = start(shape, shape.rows * shape.len)?;
    carver.take(shape.count * size_of::<f64>());
    if !ranks::prefers_sort(shape) {
        return Ok(with_input(shape, strides, &carver, |shape, carver| {
            drop(ranks::Method::new(shape, tuning, carver))
        })
        .bytes());
    }
    carver.take(shape.rows * shape.len * shape.key().bytes());
    carver.take(shape.rows * shape.len * shape.position_bytes);
    let [without, with] =
        [false, true].map(|has_indices| sort_bytes(&ranks::sort_shape(shape, has_indices), shape.rows, false, tuning));
    Ok(carver.bytes() + without?.max(with?))
}

pub fn top_p(shape: &Shape, strides: Strides, tuning: &Tuning) -> Result<usize> {
    if shape.len == 0 {
        return Ok(0);
    }
    let mut carver = start(shape, shape.rows * shape.len)?;
    for _p_and_k in 0..2 {
        carver.take(shape.rows * size_of::<f64>());
    }
    Ok(with_input(shape, strides, &carver, |shape, carver| drop(top_p::Method::new(shape, tuning, carver))).bytes())
}

//! The tour's sorts: of all the keys, of rows and of segments.

use std::ops::Range;
use std::time::Duration;

use bytemuck::{bytes_of, cast_slice};
use ordina::cuda::{self, Buffer, Stream};
use ordina::{SortOptions, Strided, StridedMut};

use crate::{Number, Result, compare, report, time};

const OPTIONS: SortOptions = SortOptions::new();

/// How the keys are divided into lines, each of which is sorted on its own.
enum Lines {
    One,
    /// Those of a matrix of this shape.
    Rows([usize; 2]),
    /// Those between these offsets.
    Segments(Vec<i64>),
}

struct Outcome<K> {
    sorted: Vec<K>,
    indices: Vec<i64>,
    /// Of the sort and of the argsort.
    times: [Duration; 2],
}

pub fn show<K: Number>(gpu: Option<&Stream>, keys: &[K]) -> Result<()> {
    let sorted = show_lines(gpu, keys, &Lines::One, "As one line")?;
    if let [least, .., greatest] = sorted[..] {
        println!("  least {least:?}, median {:?}, greatest {greatest:?}", sorted[keys.len() / 2]);
    }

    let len = keys.len().isqrt().clamp(1, 1_000);
    let count = keys.len() / len;
    show_lines(gpu, &keys[..count * len], &Lines::Rows([count, len]), &format!("As {count} rows of {len}"))?;

    let offsets = ragged_offsets(keys.len());
    let longest = offsets.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
    let title = format!("As {} segments of up to {longest}", offsets.len() - 1);
    show_lines(gpu, keys, &Lines::Segments(offsets), &title).map(drop)
}

/// Many short segments and a few long ones, as a graph's lists of neighbours are.
fn ragged_offsets(len: usize) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(2);
    let next = |&end: &usize| (end < len).then(|| end + ((4.0 / (1.0 - random.f64())) as usize).min(len - end));
    std::iter::successors(Some(0), next).map(|offset| offset as i64).collect()
}

fn show_lines<K: Number>(gpu: Option<&Stream>, keys: &[K], lines: &Lines, title: &str) -> Result<Vec<K>> {
    let outcome = match gpu {
        Some(stream) => on_gpu(stream, keys, lines)?,
        None => on_cpu(keys, lines)?,
    };
    let ranges: Vec<_> = match lines {
        Lines::One => std::iter::once(0..keys.len()).collect(),
        Lines::Rows([count, len]) => (0..*count).map(|row| row * len..(row + 1) * len).collect(),
        Lines::Segments(offsets) => offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize).collect(),
    };
    let is_right = |line: Range<usize>| {
        // The indices of segments point into the whole array.
        let first = if matches!(lines, Lines::Segments(_)) { line.start as i64 } else { 0 };
        is_stable_sort(&keys[line.clone()], &outcome.sorted[line.clone()], &outcome.indices[line], first)
    };
    if !ranges.into_iter().all(is_right) {
        return Err("the result is wrong, which is a bug in Ordina".into());
    }
    println!("{title}:");
    for (name, time) in ["sort", "argsort"].into_iter().zip(outcome.times) {
        report(name, keys.len(), time);
    }
    Ok(outcome.sorted)
}

fn on_cpu<K: Number>(keys: &[K], lines: &Lines) -> Result<Outcome<K>> {
    let (mut sorted, mut indices) = (keys.to_vec(), vec![0; keys.len()]);
    let times = match lines {
        Lines::One => [
            time(|| ordina::sort((keys, &mut sorted), OPTIONS))?,
            time(|| ordina::argsort(keys, &mut indices, OPTIONS))?,
        ],
        Lines::Rows(shape) => {
            let keys = Strided::new(keys, shape)?;
            [
                time(|| ordina::sort((&keys, &mut StridedMut::new(&mut sorted, shape)?), OPTIONS))?,
                time(|| ordina::argsort(&keys, &mut StridedMut::new(&mut indices, shape)?, OPTIONS))?,
            ]
        }
        Lines::Segments(offsets) => [
            time(|| ordina::segmented_sort((keys, &mut sorted), offsets, (), OPTIONS))?,
            time(|| ordina::segmented_argsort(keys, offsets, &mut indices, OPTIONS))?,
        ],
    };
    Ok(Outcome { sorted, indices, times })
}

fn on_gpu<K: Number>(stream: &Stream, keys: &[K], lines: &Lines) -> Result<Outcome<K>> {
    let keys = Buffer::from_slice(stream, keys)?;
    let (mut sorted, mut indices) = (Buffer::zeros(stream, keys.len())?, Buffer::zeros(stream, keys.len())?);
    let time = |enqueue: &mut dyn FnMut() -> ordina::Result<()>| time(|| enqueue().and_then(|()| stream.synchronize()));
    let times = match lines {
        Lines::One => [
            time(&mut || cuda::sort(stream, (&keys, &mut sorted), OPTIONS))?,
            time(&mut || cuda::argsort(stream, &keys, &mut indices, OPTIONS))?,
        ],
        Lines::Rows(shape) => {
            let keys = Strided::new(&keys, shape)?;
            [
                time(&mut || cuda::sort(stream, (&keys, &mut StridedMut::new(&mut sorted, shape)?), OPTIONS))?,
                time(&mut || cuda::argsort(stream, &keys, &mut StridedMut::new(&mut indices, shape)?, OPTIONS))?,
            ]
        }
        Lines::Segments(offsets) => {
            let offsets = Buffer::from_slice(stream, offsets)?;
            [
                time(&mut || cuda::segmented_sort(stream, (&keys, &mut sorted), &offsets, (), OPTIONS))?,
                time(&mut || cuda::segmented_argsort(stream, &keys, &offsets, &mut indices, OPTIONS))?,
            ]
        }
    };
    Ok(Outcome { sorted: sorted.to_vec()?, indices: indices.to_vec()?, times })
}

/// Each key must be the one that its index names, and the pairs must rise strictly, so no index can repeat.
fn is_stable_sort<K: Number>(keys: &[K], sorted: &[K], indices: &[i64], first_index: i64) -> bool {
    let named = |&index: &i64| keys.get(index.wrapping_sub(first_index) as usize).map(bytes_of);
    let rises = |(a, i): &(&K, &i64), (b, j): &(&K, &i64)| compare(*a, *b).then(i.cmp(j)).is_lt();
    indices.iter().map(named).eq(cast_slice::<K, u8>(sorted).chunks(size_of::<K>()).map(Some))
        && sorted.iter().zip(indices).is_sorted_by(rises)
}

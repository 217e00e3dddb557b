//! The tour's flat sorts.

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use bytemuck::{bytes_of, cast_slice};
use ordina::SortOptions;
use ordina::cuda::{self, Buffer, Stream};

use crate::{Number, Result};

const OPTIONS: SortOptions = SortOptions::new();

struct Outcome<K> {
    sorted: Vec<K>,
    indices: Vec<i64>,
    sort_time: Duration,
    argsort_time: Duration,
}

pub fn show<K: Number>(gpu: Option<&Stream>, keys: &[K]) -> Result<()> {
    let outcome = match gpu {
        Some(stream) => on_gpu(stream, keys)?,
        None => on_cpu(keys)?,
    };
    if !is_stable_sort(keys, &outcome.sorted, &outcome.indices) {
        return Err("the result is wrong, which is a bug in Ordina".into());
    }
    for (name, time) in [("sort", outcome.sort_time), ("argsort", outcome.argsort_time)] {
        let seconds = time.as_secs_f64();
        println!("{name:8}{:9.3} ms {:9.0} million keys/s, checked", seconds * 1e3, keys.len() as f64 / seconds / 1e6);
    }
    if let [least, .., greatest] = outcome.sorted[..] {
        println!("Least {least:?}, median {:?}, greatest {greatest:?}", outcome.sorted[keys.len() / 2]);
    }
    Ok(())
}

fn on_cpu<K: Number>(keys: &[K]) -> Result<Outcome<K>> {
    let (mut sorted, mut indices) = (vec![K::zeroed(); keys.len()], vec![0; keys.len()]);
    let sort_time = time(|| ordina::sort((keys, &mut sorted), OPTIONS))?;
    let argsort_time = time(|| ordina::argsort(keys, &mut indices, OPTIONS))?;
    Ok(Outcome { sorted, indices, sort_time, argsort_time })
}

fn on_gpu<K: Number>(stream: &Stream, keys: &[K]) -> Result<Outcome<K>> {
    let keys = Buffer::from_slice(stream, keys)?;
    let (mut sorted, mut indices) = (Buffer::zeros(stream, keys.len())?, Buffer::zeros(stream, keys.len())?);
    let sort_time = time(|| cuda::sort(stream, (&keys, &mut sorted), OPTIONS).and_then(|()| stream.synchronize()))?;
    let argsort_time =
        time(|| cuda::argsort(stream, &keys, &mut indices, OPTIONS).and_then(|()| stream.synchronize()))?;
    Ok(Outcome { sorted: sorted.to_vec()?, indices: indices.to_vec()?, sort_time, argsort_time })
}

/// The median of five runs, which passes over the first one's compiling and page faults.
fn time(mut run: impl FnMut() -> ordina::Result<()>) -> Result<Duration> {
    let mut times = [Duration::ZERO; 5];
    for time in &mut times {
        let start = Instant::now();
        run()?;
        *time = start.elapsed();
    }
    times.sort();
    Ok(times[2])
}

/// Each key must be the one that its index names, and the pairs must rise strictly, so no index can repeat.
fn is_stable_sort<K: Number>(keys: &[K], sorted: &[K], indices: &[i64]) -> bool {
    let named = |&index: &i64| keys.get(index as usize).map(bytes_of);
    let is_nan = |key: &K| key.partial_cmp(key).is_none();
    let rises = |(a, i): &(&K, &i64), (b, j): &(&K, &i64)| {
        a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b))).then(i.cmp(j)) == Ordering::Less
    };
    indices.iter().map(named).eq(cast_slice::<K, u8>(sorted).chunks(size_of::<K>()).map(Some))
        && sorted.iter().zip(indices).is_sorted_by(rises)
}

//! The tour's top-k.

use bytemuck::cast_slice;
use ordina::TopkOptions;
use ordina::cuda::{self, Buffer, Stream};

use crate::{Number, Result, compare, report, time};

pub fn show<K: Number>(gpu: Option<&Stream>, keys: &[K]) -> Result<()> {
    let (k, options) = (keys.len().min(100), TopkOptions::new());
    let (mut best, mut indices) = (keys[..k].to_vec(), vec![0i64; k]);
    let elapsed = if let Some(stream) = gpu {
        let input = Buffer::from_slice(stream, keys)?;
        let (mut top, mut places) = (Buffer::zeros(stream, k)?, Buffer::<i64>::zeros(stream, k)?);
        let elapsed = time(|| cuda::topk(stream, &input, k, &mut top, &mut places, options).and(stream.synchronize()))?;
        (best, indices) = (top.to_vec()?, places.to_vec()?);
        elapsed
    } else {
        time(|| ordina::topk(keys, k, &mut best, &mut indices, options))?
    };

    // The indices are right if they are in order, and exactly k items come no later than the last of them.
    let order = |a: usize, b: usize| compare(&keys[b], &keys[a]).then(a.cmp(&b));
    let up_to = |last: &i64| (0..keys.len()).filter(|&at| order(at, *last as usize).is_le()).count();
    let expected: Vec<K> = indices.iter().map(|&at| keys[at as usize]).collect();
    if !(indices.is_sorted_by(|&a, &b| order(a as usize, b as usize).is_lt())
        && indices.last().map_or(0, up_to) == k
        && cast_slice::<K, u8>(&best) == cast_slice(&expected))
    {
        return Err("the top-k is wrong, which is a bug in Ordina".into());
    }
    println!("The {k} largest, which start {:?}:", &best[..k.min(3)]);
    report("topk", keys.len(), elapsed);
    Ok(())
}

//! The tour's random permutations, and a shuffle of the keys.

use bytemuck::cast_slice;
use ordina::cuda::{self, Buffer, Stream};

use crate::{Number, Result, report, time};

const SEED: u64 = 42;

pub fn show<K: Number>(gpu: Option<&Stream>, keys: &[K]) -> Result<()> {
    let len = keys.len();
    let (n, mut exact, mut lazy, mut shuffled) = (len as u64, vec![0u64; len], vec![0u64; len], keys.to_vec());
    let mut times = [
        time(|| ordina::randperm(&mut exact, SEED))?,
        time(|| ordina::lazy_randperm(n, 0..n, &mut lazy, SEED))?,
        time(|| ordina::shuffle((keys, &mut shuffled), SEED))?,
    ];
    let mut is_right = true;
    if let Some(stream) = gpu {
        let (mut numbers, mut output) = (Buffer::<u64>::zeros(stream, len)?, Buffer::zeros(stream, len)?);
        let (input, wait) = (Buffer::from_slice(stream, keys)?, |()| stream.synchronize());
        times[0] = time(|| cuda::randperm(stream, &mut numbers, SEED).and_then(wait))?;
        is_right &= numbers.to_vec()? == exact;
        times[1] = time(|| cuda::lazy_randperm(stream, n, 0..n, &mut numbers, SEED).and_then(wait))?;
        is_right &= numbers.to_vec()? == lazy;
        times[2] = time(|| cuda::shuffle(stream, (&input, &mut output), SEED).and_then(wait))?;
        shuffled = output.to_vec()?;
    }

    let expected = || exact.iter().map(|&at| keys[at as usize]).collect::<Vec<_>>();
    if !(is_right
        && is_permutation(&exact)
        && is_permutation(&lazy)
        && cast_slice::<K, u8>(&shuffled) == cast_slice(&expected()))
    {
        return Err("a permutation is wrong, which is a bug in Ordina".into());
    }
    println!("In the order of seed {SEED}, which starts {:?} on every device:", &exact[..len.min(3)]);
    ["randperm", "lazy", "shuffle"].into_iter().zip(times).for_each(|(name, time)| report(name, len, time));
    Ok(())
}

fn is_permutation(numbers: &[u64]) -> bool {
    let mut is_missing = vec![true; numbers.len()];
    numbers.iter().all(|&number| is_missing.get_mut(number as usize).is_some_and(std::mem::take))
}

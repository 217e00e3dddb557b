//! The tour's distinct keys, and its runs of equal keys.

use std::cmp::Ordering;
use std::time::Duration;

use bytemuck::cast_slice;
use ordina::cuda::{self, Buffer, Stream, UniqueOutputs};
use ordina::{Strided, UniqueExtras, UniqueOptions};

use crate::{Number, Result, compare, report, time};

pub struct Found<K> {
    pub values: Vec<K>,
    pub inverse: Vec<i64>,
    pub counts: Vec<i64>,
    pub time: Duration,
}

pub fn show<K: Number>(gpu: Option<&Stream>, keys: &[K]) -> Result<()> {
    let (distinct, runs) = (find(gpu, keys, 1, false)?, find(gpu, keys, 1, true)?);
    println!("{} distinct keys, in {} runs:", distinct.counts.len(), runs.counts.len());
    report("unique", keys.len(), distinct.time);
    report("runs", keys.len(), runs.time);
    Ok(())
}

/// Finds the distinct rows of `width` items, or their runs, and checks them.
pub fn find<K: Number>(gpu: Option<&Stream>, items: &[K], width: usize, is_consecutive: bool) -> Result<Found<K>> {
    let (shape, options) = ([items.len() / width, width], UniqueOptions::new().axis(0));
    let found = match gpu {
        Some(stream) => {
            let function = if is_consecutive { cuda::unique_consecutive } else { cuda::unique };
            let (items, mut values) = (Buffer::from_slice(stream, items)?, Buffer::zeros(stream, items.len())?);
            let (mut inverse, mut counts) = (Buffer::zeros(stream, shape[0])?, Buffer::zeros(stream, shape[0])?);
            let (rows, mut length) = (Strided::new(&items, &shape)?, Buffer::<i64>::zeros(stream, 1)?);
            let time = time(|| {
                let outputs = UniqueOutputs::new(&mut values, &mut length).inverse(&mut inverse).counts(&mut counts);
                function(stream, &rows, outputs, options)?;
                stream.synchronize()
            })?;
            let length = length.to_vec()?[0] as usize;
            let (values, counts) = (values.slice(..length * width)?.to_vec()?, counts.slice(..length)?.to_vec()?);
            Found { values, inverse: inverse.to_vec()?, counts, time }
        }
        None => {
            let function = if is_consecutive { ordina::unique_consecutive } else { ordina::unique };
            let (rows, extras) = (Strided::new(items, &shape)?, UniqueExtras::new().inverse().counts());
            let time = time(|| function(&rows, extras, options).map(drop))?;
            let found = function(&rows, extras, options)?;
            let [inverse, counts] = [found.inverse, found.counts].map(Option::unwrap_or_default);
            Found { values: found.values, inverse, counts, time }
        }
    };
    if is_right(items, width, is_consecutive, &found) {
        Ok(found)
    } else {
        Err("unique is wrong, which is a bug in Ordina".into())
    }
}

fn is_right<K: Number>(items: &[K], width: usize, is_consecutive: bool, found: &Found<K>) -> bool {
    let order = |a: &[K], b: &[K]| a.iter().zip(b).map(|(a, b)| compare(a, b)).fold(Ordering::Equal, Ordering::then);
    let values: Vec<_> = found.values.chunks(width).collect();
    let mut counts = vec![0; values.len()];
    for (row, &result) in items.chunks(width).zip(&found.inverse) {
        let Some((value, count)) = values.get(result as usize).zip(counts.get_mut(result as usize)) else {
            return false;
        };
        // A value has the bits of its first occurrence.
        if order(row, value).is_ne() || (*count == 0 && cast_slice::<K, u8>(row) != cast_slice(value)) {
            return false;
        }
        *count += 1;
    }
    let are_apart = match is_consecutive {
        true => found.inverse.is_sorted() && values.is_sorted_by(|a, b| order(a, b).is_ne()),
        false => values.is_sorted_by(|a, b| order(a, b).is_lt()),
    };
    are_apart && found.inverse.len() * width == items.len() && counts == found.counts && !counts.contains(&0)
}

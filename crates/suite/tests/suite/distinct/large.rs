//! More than 2^32 items on a GPU. Nearly all are zero, so that the host needs no copy of them.

use half::f16;
use ordina::cuda::{self, Buffer, UniqueOutputs};
use ordina::{LexKey, Strided};

use super::known::{FLAT, ROWS, zeros};
use crate::api::new_stream;
use crate::harness::{Need, Outcome, Suite};

const LEN: usize = (1 << 32) + 70_001;

pub fn register(suite: &mut Suite) {
    let needs = [Need::Gpu, Need::Large, Need::Solitude];
    suite.test("gpu/large/unique/a_count_past_2_32", &needs, a_count_past_2_32);
    suite.test("gpu/large/unique/runs_past_2_32", &needs, runs_past_2_32);
    suite.test("gpu/large/unique/slices_past_2_32", &needs, slices_past_2_32);
    suite.test("gpu/large/lexsort/strides_past_2_32", &needs, strides_past_2_32);
}

fn a_count_past_2_32() -> Outcome {
    let (stream, end) = (new_stream()?, LEN as i64);
    let [mut items, mut values] = zeros::<u8, 2>(&stream, [LEN, 4]);
    items.slice_mut(..1)?.copy_from_slice(&[200])?;
    items.slice_mut(LEN - 3..)?.copy_from_slice(&[9, 200, 7])?;
    let [mut index, mut counts, mut length] = zeros::<i64, 3>(&stream, [4, 4, 1]);
    let outputs = UniqueOutputs::new(&mut values, &mut length).index(&mut index).counts(&mut counts);
    cuda::unique(&stream, &items, outputs, FLAT)?;
    assert_eq!((length.to_vec()?, values.to_vec()?), (vec![4], vec![0, 7, 9, 200]));
    assert_eq!([index.to_vec()?, counts.to_vec()?], [[1, end - 1, end - 3, 0], [end - 4, 1, 1, 2]]);
    Ok(())
}

/// Every NaN is a run of its own, so the length and the inverse pass 2^32.
fn runs_past_2_32() -> Outcome {
    let (stream, end) = (new_stream()?, LEN as i64);
    let ([mut items, mut values], nans) = (zeros::<f16, 2>(&stream, [LEN, 3]), vec![f16::NAN; 1 << 26]);
    for start in (2..LEN - 2).step_by(nans.len()) {
        let len = nans.len().min(LEN - 2 - start);
        items.slice_mut(start..start + len)?.copy_from_slice(&nans[..len])?;
    }
    let [mut inverse, mut length] = zeros::<i64, 2>(&stream, [LEN, 1]);
    let outputs = UniqueOutputs::new(&mut values, &mut length).inverse(&mut inverse);
    cuda::unique_consecutive(&stream, &items, outputs, FLAT.equal_nan(false))?;
    assert_eq!(length.to_vec()?, [end - 2]);
    assert!(values.to_vec()?.into_iter().map(f16::to_bits).eq([0, f16::NAN.to_bits(), f16::NAN.to_bits()]));
    assert_eq!(inverse.slice(..3)?.to_vec()?, [0, 0, 1]);
    assert!(inverse.slice(LEN - 80_000..LEN - 1)?.to_vec()?.into_iter().eq(end - 80_001..end - 2));
    assert_eq!(inverse.slice(LEN - 1..)?.to_vec()?, [end - 3]);
    Ok(())
}

/// Only the last column tells the rows apart, and the last rows start past 2^32.
fn slices_past_2_32() -> Outcome {
    const SHAPE: [usize; 2] = [(1 << 22) + 3, 1 << 10];
    let (stream, [rows, width]) = (new_stream()?, SHAPE);
    let [mut items, mut values] = zeros::<u8, 2>(&stream, [rows * width, 3 * width]);
    for (row, item) in [(0, 5), (rows - 2, 4), (rows - 1, 5)] {
        items.slice_mut((row + 1) * width - 1..(row + 1) * width)?.copy_from_slice(&[item])?;
    }
    let [mut inverse, mut length] = zeros::<i64, 2>(&stream, [rows, 1]);
    let outputs = UniqueOutputs::new(&mut values, &mut length).inverse(&mut inverse);
    cuda::unique(&stream, &Strided::new(&items, &SHAPE)?, outputs, ROWS)?;
    assert_eq!(length.to_vec()?, [3]);
    assert!(values.to_vec()? == [0, 4, 5].map(|last| [vec![0; width - 1], vec![last]].concat()).concat());
    assert!(inverse.to_vec()? == [vec![2], vec![0; rows - 3], vec![1, 2]].concat());
    Ok(())
}

/// The scratch for 2^32 rows fits no GPU, but a key can reach that far.
fn strides_past_2_32() -> Outcome {
    let (stream, rows, step) = (new_stream()?, (1 << 20) + 2, 1 << 12);
    let mut items = Buffer::<u8>::zeros(&stream, (rows - 1) * step + 1)?;
    items.slice_mut(..1)?.copy_from_slice(&[1])?;
    items.slice_mut((rows - 1) * step..)?.copy_from_slice(&[2])?;
    let [forwards, backwards] = [1, -1].map(|sign| Strided::with_strides(&items, &[rows], &[sign * step as isize]));
    let (forwards, backwards, mut indices) = (forwards?, backwards?, Buffer::<i64>::zeros(&stream, rows)?);
    cuda::lexsort(&stream, &[LexKey::new(&forwards), LexKey::new(&backwards).descending(true)], &mut indices)?;
    let last = rows as i64 - 1;
    assert!(indices.to_vec()?.into_iter().eq([0, last].into_iter().chain(1..last)));
    Ok(())
}

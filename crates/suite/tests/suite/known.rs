//! Inputs whose results are known without the oracle, through the public API. Most are of kinds that broke other sorts.

use half::{bf16, f16};
use ordina::{Error, Key};
use ordina_suite::patterns::mix;
use rayon::prelude::*;

use crate::api::{ASCENDING, Api, DESCENDING, on_both};
use crate::harness::{Need, Outcome, Suite};

pub fn register(suite: &mut Suite) {
    on_both(suite, "known/negative_nan_is_last", &[], negative_nan_is_last);
    on_both(suite, "known/zeros_tie_and_keep_their_signs", &[], zeros_tie_and_keep_their_signs);
    on_both(suite, "known/descending_is_stable", &[], descending_is_stable);
    on_both(suite, "known/each_rust_type_has_its_order", &[], each_rust_type_has_its_order);
    on_both(suite, "known/reversed_in_place", &[], reversed_in_place);
    on_both(suite, "known/empty_bit_range_copies", &[], empty_bit_range_copies);
    on_both(suite, "known/views_from_item_one", &[], views_from_item_one);
    let large = [Need::Large, Need::Solitude];
    on_both(suite, "large/indices_past_2_31", &large, indices_past_2_31);
    on_both(suite, "large/keys_past_2_32", &large, keys_past_2_32);
    on_both(suite, "large/pairs_past_2_32", &large, pairs_past_2_32);
}

fn bits(floats: &[f32]) -> Vec<u32> {
    floats.iter().map(|float| float.to_bits()).collect()
}

fn negative_nan_is_last(api: &Api) -> Outcome {
    let nan = f32::from_bits(0xffc0_0000);
    for len in [8, 33, 300, 5_000, 20_000, 300_000, 2_000_000] {
        let mut keys: Vec<_> = (1..=len).rev().map(|key| key as f32).collect();
        keys[7] = nan;
        let expected: Vec<_> = (1..=len).filter(|&key| key != len - 7).map(|key| key as f32).chain([nan]).collect();
        assert!(bits(&api.sort(keys, ASCENDING)?) == bits(&expected), "at length {len}");
    }
    Ok(())
}

fn zeros_tie_and_keep_their_signs(api: &Api) -> Outcome {
    let (tiny, nan, other_nan) = (f32::from_bits(1), f32::from_bits(0x7fc0_0001), f32::from_bits(0xffc0_0000));
    let keys = vec![nan, tiny, 0.0, other_nan, -0.0, -tiny, 0.0];
    assert_eq!(bits(&api.sort(keys.clone(), ASCENDING)?), bits(&[-tiny, 0.0, -0.0, 0.0, tiny, nan, other_nan]));
    assert_eq!(bits(&api.sort(keys, DESCENDING)?), bits(&[nan, other_nan, tiny, 0.0, -0.0, 0.0, -tiny]));
    Ok(())
}

fn descending_is_stable(api: &Api) -> Outcome {
    assert_eq!(api.argsort::<u32, i32>(&[4, 9, 4, 9, 1], 5, DESCENDING)?, [1, 3, 0, 2, 4]);
    assert_eq!(api.sort_with_indices(&[4u32, 9, 4, 9, 1], DESCENDING)?, (vec![9, 9, 4, 4, 1], vec![1, 3, 0, 2, 4]));
    Ok(())
}

fn each_rust_type_has_its_order(api: &Api) -> Outcome {
    fn restores<K: Key + PartialEq + std::fmt::Debug>(api: &Api, ascending: &[K]) -> Outcome {
        assert_eq!(api.sort(ascending.iter().rev().copied().collect(), ASCENDING)?, ascending);
        Ok(())
    }
    macro_rules! integers {
        ($($int:ty),*) => { $(restores(api, &[<$int>::MIN, <$int>::MIN + 1, 2, <$int>::MAX - 1, <$int>::MAX])?;)* };
    }
    integers!(u8, u16, u32, u64, i8, i16, i32, i64);
    restores(api, &[false, true])?;
    // The other 16-bit format would take some of these bits for NaNs, or the NaN for a number.
    restores(api, &[-1e38, -9.0, -6.0, -0.25, 1e37, 1e38].map(bf16::from_f32))?;
    assert!(api.sort(vec![f16::from_bits(0xfc01), f16::MAX], ASCENDING)?[1].is_nan());
    restores(api, &[-9.0, -6.0, -0.25, 4.0].map(f16::from_f32))?;
    restores(api, &[f32::NEG_INFINITY, -6.0, -0.25, f32::INFINITY])?;
    restores(api, &[f64::NEG_INFINITY, -6.0, -0.25, f64::INFINITY])
}

fn reversed_in_place(api: &Api) -> Outcome {
    for len in [100u32, 3_000_000] {
        assert!(api.sort((0..len).rev().collect(), ASCENDING)?.into_iter().eq(0..len), "at length {len}");
    }
    Ok(())
}

fn empty_bit_range_copies(api: &Api) -> Outcome {
    let (keys, values) = ([9u32, 2, 7].repeat(50_000), (0..150_000u32).collect::<Vec<_>>());
    assert!(api.sort_pairs(keys.clone(), values.clone(), ASCENDING.bits(0..0))? == (keys, values));
    Ok(())
}

fn views_from_item_one(api: &Api) -> Outcome {
    assert_eq!(api.order_tail(&[9u32, 3, 1, 2], &['-', 'c', 'a', 'b'])?, ['-', 'a', 'b', 'c']);
    assert_eq!(api.order_tail(&[9u32], &['-'])?, ['-']);
    // Values with padding.
    assert_eq!(api.order_tail(&[0u32, 2, 1], &[(0u8, 0u32), (2, 20), (1, 10)])?, [(0, 0), (1, 10), (2, 20)]);
    Ok(())
}

fn indices_past_2_31(api: &Api) -> Outcome {
    let len = (1 << 31) + 5;
    let mut keys = vec![1u8; len];
    keys[len - 1] = 0;
    assert_eq!(api.argsort::<u8, i32>(&keys, len, ASCENDING).err(), Some(Error::IndexOverflow { len }));
    let indices = api.argsort::<u8, i64>(&keys, len, ASCENDING)?;
    assert_eq!(indices[..3], [(1 << 31) + 4, 0, 1]);
    assert!(indices[1..].par_iter().enumerate().all(|(rank, &index)| index == rank as i64));
    Ok(())
}

/// Every `u32` once in a scrambled order, and then five more zeros.
fn keys_past_2_32(api: &Api) -> Outcome {
    let key = |index: usize| u32::try_from(index).map_or(0, |index| index.wrapping_mul(0x9e37_79b9));
    let sorted = api.sort((0..(1 << 32) + 5).into_par_iter().map(key).collect(), ASCENDING)?;
    assert!(sorted.par_iter().enumerate().all(|(rank, &key)| key as usize == rank.saturating_sub(5)));
    Ok(())
}

/// The keys count round and round, so each one's items are known in order.
fn pairs_past_2_32(api: &Api) -> Outcome {
    const PERIOD: usize = 251;
    let rounds = (1 << 32) / PERIOD + 1_000;
    let fill = |item: fn(usize) -> u8| (0..rounds * PERIOD).into_par_iter().map(item).collect();
    let value = |index: usize| mix(index as u64) as u8;
    let (keys, values) = api.sort_pairs(fill(|index| (index % PERIOD) as u8), fill(value), ASCENDING)?;
    assert!(keys.par_chunks(rounds).zip(values.par_chunks(rounds)).enumerate().all(|(key, (keys, values))| {
        keys.iter().all(|&found| usize::from(found) == key)
            && values.iter().enumerate().all(|(round, &found)| found == value(round * PERIOD + key))
    }));
    Ok(())
}

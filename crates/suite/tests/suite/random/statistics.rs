//! The permutations look uniform, by statistics that each expose a shuffle with the matching flaw.
//!
//! They run on the CPU, whose bits the other tests show to be the GPU's. A statistic is in standard deviations.

use fastrand::Rng;
use ordina_core::{KeyType, RandpermJob, Seed, Strided};
use ordina_cpu::InstructionSet;
use ordina_cpu::random::{Tuning, randperm};
use ordina_suite::permutation::philox;

use crate::harness::{Outcome, Suite, number_in};

type Permutation = Vec<usize>;
/// Makes this many permutations of a length, from consecutive seeds or in a batch.
type Shuffler = fn(usize, usize) -> Vec<Permutation>;
type Statistic = fn(&[Permutation]) -> f64;

/// An honest statistic passes this about once in two million runs.
const LIMIT: f64 = 5.0;

const LENGTHS: [usize; 9] = [7, 16, 64, 180, 256, 257, 1024, 4096, 40_000];

const STATISTICS: [(&str, Statistic); 6] = [
    ("positions", positions),
    ("neighbours", neighbours),
    ("ascents", ascents),
    ("fixed points", fixed_points),
    ("cycles", cycles),
    ("parity", parity),
];

pub fn register(suite: &mut Suite) {
    let shufflers: [(&str, Shuffler); 4] = [
        ("exact", |n, count| by_seed(n, count, |output, seed| ordina::randperm(output, seed).unwrap())),
        ("lazy", |n, count| {
            by_seed(n, count, |output, seed| ordina::lazy_randperm(n as u64, 0..n as u64, output, seed).unwrap())
        }),
        ("batched", |n, count| batched(n, count, u32::BITS)),
        ("equal_keys", |n, count| batched(n, count, narrow_bits(n))),
    ];
    for (name, shuffler) in shufflers {
        suite.test(format!("random/statistics/{name}/orders"), &[], move || all_orders(shuffler));
        suite.test(format!("random/statistics/{name}/long"), &[], move || long(shuffler));
    }
    suite.test("random/statistics/flaws_are_found", &[], flaws_are_found);
}

fn first_seed() -> u64 {
    number_in("ORDINA_SEED").unwrap_or(0) << 32
}

fn by_seed(n: usize, count: usize, fill: impl Fn(&mut [u64], u64)) -> Vec<Permutation> {
    let permutation = |seed| {
        let mut output: Vec<_> = (0..n as u64).collect();
        fill(&mut output, seed);
        output.into_iter().map(|number| number as usize).collect()
    };
    (first_seed()..).take(count).map(permutation).collect()
}

/// So few that most keys tie with another.
fn narrow_bits(n: usize) -> u32 {
    (n.ilog2() - 1).max(1)
}

fn batched(n: usize, count: usize, word_bits: u32) -> Vec<Permutation> {
    let mut rows = vec![0usize; n * count];
    let strides = [n * size_of::<usize>(), size_of::<usize>()].map(|stride| stride as isize);
    let output = Strided { address: rows.as_mut_ptr().cast(), shape: &[count, n], strides: &strides };
    let job = RandpermJob::new(output, KeyType::U64, Seed::Value(first_seed())).unwrap();
    // SAFETY: the job's only array is `rows`.
    unsafe { randperm(&job, &Tuning::new(InstructionSet::best()).with_word_bits(word_bits)) }.unwrap();
    rows.chunks(n).map(Vec::from).collect()
}

fn trials(n: usize) -> usize {
    (2_000_000 / n).min(10_000)
}

fn all_orders(shuffler: Shuffler) -> Outcome {
    for n in 2..=6 {
        let score = orders(&shuffler(n, 72_000));
        assert!(score.abs() < LIMIT, "the orders of {n} are off by {score}");
    }
    Ok(())
}

fn long(shuffler: Shuffler) -> Outcome {
    for n in LENGTHS {
        let drawn = shuffler(n, trials(n));
        for (which, permutations) in [("", &drawn), (" from one to the next", &changes(&drawn))] {
            for (name, statistic) in STATISTICS {
                let score = statistic(permutations);
                assert!(score.abs() < LIMIT, "the {name} of {n}{which} are off by {score}");
            }
        }
    }
    Ok(())
}

fn flaws_are_found() -> Outcome {
    fn swapping(n: usize, count: usize, partner: fn(usize, usize, &mut Rng) -> usize) -> Vec<Permutation> {
        by_seed(n, count, |items, seed| {
            let [low, high, ..] = philox([0; 2], [seed as u32, (seed >> 32) as u32, 0, 0]);
            let random = &mut Rng::with_seed(u64::from(high) << 32 | u64::from(low));
            (0..n).rev().for_each(|at| items.swap(at, partner(at, n, random)));
        })
    }
    fn by_keys(n: usize, count: usize, key: impl Fn(u64, u64) -> u32) -> Vec<Permutation> {
        by_seed(n, count, |items, seed| items.sort_by_cached_key(|&item| key(item, seed)))
    }
    let word = |item: u64, seed: u64| philox([seed as u32, (seed >> 32) as u32], [item as u32, 0, 0, 0])[0];
    let unbroken_ties = |n, count| by_keys(n, count, |item, seed| word(item, seed) >> (32 - narrow_bits(n)));
    let with_any = |n, count| swapping(n, count, |_, n, random| random.usize(..n));
    let never_itself = |n, count| swapping(n, count, |at, _, random| random.usize(..at.max(1)));
    let even = by_seed(256, trials(256), |items, seed| {
        let round = |x: u64, round: u64| (x % 16) << 4 | (x >> 4) ^ u64::from(word(round * 16 + x % 16, seed) % 16);
        items.iter_mut().for_each(|item| *item = (0..12).fold(*item, round));
    });
    let shifted = by_keys(64, trials(64), |item, seed| word(item + seed, 0));

    let flaws: [(&str, Statistic, Vec<Permutation>); 10] = [
        ("modulo bias", orders, swapping(6, 72_000, |at, _, random| random.usize(..16) % (at + 1))),
        ("swapping with any item", orders, with_any(4, 72_000)),
        ("ties left in order", orders, unbroken_ties(6, 72_000)),
        ("swapping with any item", positions, with_any(180, trials(180))),
        ("ties left in order", neighbours, unbroken_ties(180, trials(180))),
        ("ties left in order", ascents, unbroken_ties(4096, trials(4096))),
        ("never swapping an item with itself", fixed_points, never_itself(1024, trials(1024))),
        ("never swapping an item with itself", cycles, never_itself(1024, trials(1024))),
        ("a plain Feistel network", parity, even),
        ("a seed that only shifts the counter", cycles, changes(&shifted)),
    ];
    for (flaw, statistic, permutations) in flaws {
        let score = statistic(&permutations);
        assert!(score.abs() > 2.0 * LIMIT, "{flaw} is off by only {score}");
    }
    Ok(())
}

/// What turns each permutation into the next. These are uniform only if they are independent.
fn changes(permutations: &[Permutation]) -> Vec<Permutation> {
    let change = |pair: &[Permutation]| {
        let mut change = vec![0; pair[0].len()];
        pair[0].iter().zip(&pair[1]).for_each(|(&from, &to)| change[from] = to);
        change
    };
    permutations.windows(2).map(change).collect()
}

/// Wilson and Hilferty's normal form of a chi-squared statistic.
fn chi_squared(sum: f64, degrees: usize) -> f64 {
    let variance = 2.0 / (9.0 * degrees as f64);
    ((sum / degrees as f64).cbrt() - 1.0 + variance) / variance.sqrt()
}

fn orders(permutations: &[Permutation]) -> f64 {
    let n = permutations[0].len();
    let mut counts = vec![0.0; (1..=n).product()];
    for items in permutations {
        let lesser_after = |at: usize| items[at..].iter().filter(|&&later| later < items[at]).count();
        counts[(0..n).fold(0, |rank, at| rank * (n - at) + lesser_after(at))] += 1.0;
    }
    let expected = permutations.len() as f64 / counts.len() as f64;
    chi_squared(counts.iter().map(|count| (count - expected).powi(2) / expected).sum(), counts.len() - 1)
}

/// Which numbers go to which places, with both classed by their top bits, and again by their low bits.
fn positions(permutations: &[Permutation]) -> f64 {
    let n = permutations[0].len();
    let classes = n.min(32);
    let score = |class: Vec<usize>| {
        let (mut counts, mut sizes) = (vec![0.0; classes * classes], vec![0.0; classes]);
        class.iter().for_each(|&class| sizes[class] += 1.0);
        for (at, &item) in permutations.iter().flat_map(|items| items.iter().enumerate()) {
            counts[class[at] * classes + class[item]] += 1.0;
        }
        let misses = counts.iter().enumerate().map(|(cell, count)| {
            let expected = permutations.len() as f64 * sizes[cell / classes] * sizes[cell % classes] / n as f64;
            (count - expected).powi(2) / expected
        });
        chi_squared(misses.sum::<f64>() * (n - 1) as f64 / n as f64, (classes - 1).pow(2))
    };
    let scores = [(0..n).map(|at| at * classes / n).collect(), (0..n).map(|at| at % classes).collect()].map(score);
    scores[usize::from(scores[1].abs() > scores[0].abs())]
}

/// How far the average of `count` is from `mean`.
fn average(permutations: &[Permutation], (mean, variance): (f64, f64), count: impl Fn(&[usize]) -> usize) -> f64 {
    let (sum, trials) = (permutations.iter().map(|items| count(items)).sum::<usize>(), permutations.len() as f64);
    (sum as f64 - trials * mean) / (trials * variance).sqrt()
}

/// Neighbours that differ by 1. Their variance is a little under their mean.
fn neighbours(permutations: &[Permutation]) -> f64 {
    let mean = 2.0 - 2.0 / permutations[0].len() as f64;
    average(permutations, (mean, mean), |items| items.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) == 1).count())
}

fn ascents(permutations: &[Permutation]) -> f64 {
    let n = permutations[0].len() as f64;
    let moments = ((n - 1.0) / 2.0, (n + 1.0) / 12.0);
    average(permutations, moments, |items| items.windows(2).filter(|pair| pair[0] < pair[1]).count())
}

fn fixed_points(permutations: &[Permutation]) -> f64 {
    average(permutations, (1.0, 1.0), |items| items.iter().enumerate().filter(|&(at, &item)| at == item).count())
}

fn count_cycles(items: &[usize]) -> usize {
    let mut is_seen = vec![false; items.len()];
    let starts_one = |&start: &usize| {
        let (mut at, is_new) = (start, !is_seen[start]);
        while !std::mem::replace(&mut is_seen[at], true) {
            at = items[at];
        }
        is_new
    };
    (0..items.len()).filter(starts_one).count()
}

fn cycles(permutations: &[Permutation]) -> f64 {
    let chances = (1..=permutations[0].len()).map(|left| 1.0 / left as f64);
    let moments = chances.fold((0.0, 0.0), |(mean, variance), p| (mean + p, variance + p * (1.0 - p)));
    average(permutations, moments, count_cycles)
}

fn parity(permutations: &[Permutation]) -> f64 {
    average(permutations, (0.5, 0.25), |items| count_cycles(items) % 2)
}

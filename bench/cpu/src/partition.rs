//! The three-way partition beside a copy on as many threads.

use std::hint::black_box;
use std::time::{Duration, Instant};

use ordina::{Comparison, Predicate};
use ordina_core::KeyType;
use ordina_suite::patterns::Pattern;
use rayon::prelude::*;

pub const COLUMNS: [&str; 6] = ["copy", "apart", "joined", "closures", "masks", "of copy"];

/// Nanoseconds per `u32` for each of [`COLUMNS`], split at a third and at two thirds of their range.
pub fn time(pattern: Pattern, len: usize, least_time: Duration) -> Vec<f64> {
    const BOUNDS: [u32; 2] = [u32::MAX / 3, u32::MAX / 3 * 2];
    let mut items = vec![0u32; len];
    pattern.fill(KeyType::U32, 1, bytemuck::cast_slice_mut(&mut items));
    let mut expected = items.clone();
    expected.sort_by_key(|item| BOUNDS.partition_point(|bound| bound <= item));
    let masks = BOUNDS.map(|bound| items.iter().map(|&item| item < bound).collect::<Vec<_>>());
    let comparisons = BOUNDS.map(|bound| Predicate::compare(Comparison::Less, bound));
    let closures = BOUNDS.map(|bound| Predicate::closure(move |&item: &u32| item < bound));
    let masks = masks.each_ref().map(Predicate::mask);

    let (mut outputs, share) = ([(); 3].map(|()| items.clone()), len.div_ceil(rayon::current_num_threads()));
    let (mut samples, start) = ([const { Vec::new() }; 5], Instant::now());
    // The contenders take turns, so that a busy machine slows them alike.
    while samples[0].len() < 5 || start.elapsed() < least_time {
        for (column, samples) in samples.iter_mut().enumerate() {
            let start = Instant::now();
            let counts = match column {
                0 => {
                    outputs[0]
                        .par_chunks_mut(share)
                        .zip(items.par_chunks(share))
                        .for_each(|(to, from)| to.copy_from_slice(from));
                    Ok([0; 3])
                }
                1 => ordina::partition3_apart(&items, comparisons.each_ref(), outputs.each_mut()),
                _ => {
                    let predicates = [&comparisons, &closures, &masks][column - 2].each_ref();
                    ordina::partition3(&items, predicates, &mut outputs[0]).map(|_| [len, 0, 0])
                }
            };
            black_box(&mut outputs);
            samples.push(start.elapsed().as_secs_f64() * 1e9 / len as f64);
            if column > 0 && samples.len() == 1 {
                let parts = outputs.iter().zip(counts.expect("the arguments are good"));
                assert!(parts.flat_map(|(part, count)| &part[..count]).eq(&expected), "{} is wrong", COLUMNS[column]);
            }
        }
    }
    let median = |mut samples: Vec<f64>| {
        let middle = samples.len() / 2;
        *samples.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let times = samples.map(median);
    [&times[..], &[times[1] / times[0]]].concat()
}

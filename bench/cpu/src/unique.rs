//! `unique` by the method that it chooses, beside each method forced.

use std::time::{Duration, Instant};

use ordina_core::{IndexType, Strided, UniqueArguments, UniqueLists, UniqueOptions};
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::{Method, find};

use crate::ours::{new_array, span};
use crate::peers::{Key, Record};
use crate::row::Row;

/// The values alone, and then with the inverse and the counts. A method that does not apply has no time.
pub const COLUMNS: [&str; 8] = ["values", "direct", "hash", "sort", "with both", "direct", "hash", "sort"];

/// Nanoseconds per item for each of [`COLUMNS`], into new arrays.
pub fn time<R: Record>(row: Row) -> Vec<f64> {
    let mut keys = row.inputs::<R::Key>();
    let mut expected = keys[..row.len].to_vec();
    expected.sort_unstable_by(R::Key::compare);
    expected.dedup();
    let mut is_used = [true; COLUMNS.len()];
    let times = row.medians(COLUMNS.len(), keys.len(), |column| {
        let (forced, wants_both) = ((column % 4).checked_sub(1).map(|method| Method::ALL[method]), column >= 4);
        let mut time = Duration::ZERO;
        for (number, keys) in keys.chunks_mut(row.len).enumerate() {
            if is_used[column] {
                let start = Instant::now();
                let (values, method) = unique(keys, wants_both, forced);
                time += start.elapsed();
                assert!(number > 0 || values == expected, "our values are wrong");
                is_used[column] = forced.is_none_or(|forced| forced == method);
            }
        }
        time
    });
    times.into_iter().zip(is_used).map(|(time, is_used)| if is_used { time } else { f64::NAN }).collect()
}

fn unique<K: Key>(keys: &mut [K], wants_both: bool, forced: Option<Method>) -> (Vec<K>, Method) {
    let numbers = |len| wants_both.then(|| new_array::<i64>(len));
    let mut inverse = numbers(keys.len());
    let arguments = UniqueArguments {
        key: K::TYPE,
        items: Strided { address: span(keys).address, shape: &[keys.len()], strides: &[size_of::<K>() as isize] },
        options: UniqueOptions::new(),
        is_consecutive: false,
        index: IndexType::I64,
        wants_index: false,
        wants_counts: wants_both,
        inverse: inverse.as_deref_mut().map(span),
    };
    let job = arguments.check().expect("the arguments are valid");
    // SAFETY: the arrays outlive the result, and nothing else uses them.
    let found = unsafe { find(&job, InstructionSet::best(), forced) }.expect("there is memory for the scratch");
    let (size, method) = (found.length(), found.method());
    let (mut values, mut counts) = (new_array(size), numbers(size));
    let counts = counts.as_deref_mut().map(span);
    let lists = UniqueLists { size, values: span(&mut values), index: None, counts, length: None, fill: None };
    // SAFETY: the lists have passed the job's check, and are new arrays that nothing else uses.
    unsafe { found.write(&job.check_lists(lists).expect("the lists are valid")) };
    (values, method)
}

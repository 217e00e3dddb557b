//! Shapes that no memory could hold end at once: in an error, or with nothing to do.

use ordina::{Comparison, Error, KthOptions, LexKey, Nucleus, Predicate, QuantileOptions, SearchOptions};
use ordina::{Strided, StridedMut, TopkOptions};

use crate::api::{ASCENDING, FLAT, ROWS, new_stream};
use crate::harness::{Need, Outcome, Suite};
use crate::machine::{Cpu, Machine, Request, Vectors};

const OVERFLOWING: &[usize] = &[1 << 40, 1 << 40];
/// It fits the address space, if it is broadcast.
const VAST: &[usize] = &[1 << 58];
const DEEP: &[usize] = &[1; 65];
const EMPTY: [&[usize]; 3] = [&[usize::MAX, 0], &[0, usize::MAX], &[1 << 58, 0]];

pub fn register(suite: &mut Suite) {
    suite.isolated("cpu/reliability/absurd_shapes", &[], &[], || check(&Cpu));
    suite.isolated("cpu/reliability/absurd_topk", &[], &[], topk_is_refused_though_its_scratch_fits);
    suite.isolated("gpu/reliability/absurd_shapes", &[Need::Gpu], &[], || check(&new_stream()?));
}

fn check<M>(machine: &impl Machine<M>) -> Outcome {
    let (one, offsets) = (machine.put([7u32])?, machine.put([0i64, 1])?);
    let (mut numbers, mut positions) = (machine.put([9u32])?, machine.put([9i64])?);
    let (weight, mut flag) = (machine.put([1f32])?, machine.put([false])?);
    let repeated = |shape: &[usize]| Strided::with_strides(&one, shape, &vec![0; shape.len()]);
    // These two have no room for results, and return how many there are.
    let partition3 = |items: &Strided<'_, u32, M>| {
        let predicate = Predicate::compare(Comparison::Less, 5);
        machine.partition3(items, [&predicate; 2], &mut machine.zeros(0)?).map(|counts| counts.iter().sum::<usize>())
    };
    let unique = |items: &Strided<'_, u32, M>, options, is_consecutive| {
        let request = Request { is_consecutive, ..Request::new(options, [0, 0]) };
        machine.unique::<_, i64>(items, request).map(|found| found.length)
    };

    for shape in [OVERFLOWING, VAST, DEEP] {
        let (items, zeros) = (repeated(shape)?, vec![0; shape.len()]);
        let mut output = StridedMut::with_strides(&mut numbers, shape, &zeros)?;
        let mut returned = vec![
            machine.sort((&items, &mut output), ASCENDING),
            machine.sort_pairs(&items, &mut output, ASCENDING),
            machine.segmented_sort(&mut output, &offsets, ASCENDING),
            machine.randperm(&mut output, 0),
            machine.lazy_randperm(u64::MAX, 0..u64::MAX, &mut output, 0),
            machine.shuffle(&mut output, 0),
            machine.argsort(&items, &mut positions, ASCENDING.flatten()),
            machine.segmented_argsort(&items, &offsets, &mut positions, ASCENDING),
            machine.lexsort(&[LexKey::new(&items), LexKey::new(&items)], &mut positions),
            partition3(&items).map(drop),
            machine.top_p(&Strided::with_strides(&weight, shape, &zeros)?, &Nucleus::new(0.5), &mut flag),
            machine.searchsorted(&one, &items, &mut positions, SearchOptions::new()),
        ];
        // These need no output as long as the input, so only their scratch stops them.
        let ks = [1, usize::MAX].into_iter();
        for (k, is_sorted) in ks.flat_map(|k| [(k, true), (k, false)]) {
            let options = TopkOptions::new().flatten().sorted(is_sorted);
            returned.push(machine.topk(&items, k, &mut numbers, &mut positions, options));
        }
        returned.push(machine.kth(&items, &[0], &mut numbers, &mut positions, KthOptions::new().flatten()));
        returned.push(machine.median(&items, &mut machine.put([9f64])?, QuantileOptions::new()));
        let forms = [(FLAT, false), (ROWS, false), (FLAT, true), (ROWS, true)].into_iter();
        returned.extend(forms.map(|(options, is_consecutive)| unique(&items, options, is_consecutive).map(drop)));
        for (call, returned) in returned.into_iter().enumerate() {
            assert!(returned.as_ref().is_err_and(blames_a_size), "call {call} on {shape:?} returned {returned:?}");
        }
    }

    for shape in EMPTY {
        let (items, mut output) = (repeated(shape)?, StridedMut::with_strides(&mut numbers, shape, &[1, 1])?);
        let mut indices = StridedMut::with_strides(&mut positions, shape, &[1, 1])?;
        for axis in [0, 1] {
            machine.sort_with_indices((&items, &mut output), &mut indices, ASCENDING.axis(axis))?;
            machine.topk(&items, shape[axis as usize], &mut output, &mut indices, TopkOptions::new().axis(axis))?;
        }
        machine.kth(&items, &[], &mut machine.put([0u32; 0])?, &mut machine.put([0i64; 0])?, KthOptions::new())?;
        machine.quantile(&items, &[], &mut machine.put([0f64; 0])?, QuantileOptions::new().axis(0))?;
        machine.searchsorted(&one, &items, &mut machine.put([0i64; 0])?, SearchOptions::new())?;
        machine.top_p(&Strided::with_strides(&weight, shape, &[0, 0])?, &Nucleus::new(0.5), &mut machine.zeros(0)?)?;
        assert_eq!([partition3(&items)?, unique(&items, FLAT, false)?, unique(&items, FLAT, true)?], [0; 3]);
        // Empty slices are all equal, but a back end may number them first.
        let slices = unique(&items, ROWS, false);
        assert!(slices.as_ref().map_or_else(blames_a_size, |&length| length == shape[0].min(1)), "{slices:?}");
        let permuted = machine.randperm(&mut output, 0);
        assert_eq!(permuted.is_ok(), shape[1] == 0, "{permuted:?}");
    }

    assert_eq!((machine.get(numbers)?, machine.get(positions)?), (vec![9], vec![9]));
    let mut keys = machine.put([3u32, 1, 2])?;
    machine.sort(&mut keys, ASCENDING)?;
    assert_eq!(machine.get(keys)?, [1, 2, 3]);
    Ok(())
}

fn topk_is_refused_though_its_scratch_fits() -> Outcome {
    let (one, mut best, mut position) = (Cpu.put([7u32])?, Cpu.put([9u32])?, Cpu.put([9i64])?);
    let keys = Strided::with_strides(&one, &[(1 << 48) + 1], &[0])?;
    let returned = Cpu.topk(&keys, 1, &mut best, &mut position, TopkOptions::new());
    assert!(matches!(returned, Err(Error::TooLong { argument: "keys", .. })), "{returned:?}");
    Ok(())
}

fn blames_a_size(error: &Error) -> bool {
    use Error::*;
    let of_shapes = matches!(error, Rank { .. } | LengthMismatch { .. } | ShapeMismatch { .. } | SelfOverlap { .. });
    let of_numbers = matches!(error, TopkCount { .. } | NarrowType { .. } | Positions { .. });
    of_shapes || of_numbers || matches!(error, TooLong { .. } | OutOfMemory { .. })
}

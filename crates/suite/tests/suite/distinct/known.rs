//! The public API, on inputs whose results are known without the oracle, and on bad arguments.

use cudarc::driver::CudaContext;
use ndarray::{array, s};
use ordina::cuda::{self, Buffer, ScratchQuery, Stream, UniqueOutputs};
use ordina::{Error, Index, Key, LexKey, Result, Strided, UniqueExtras, UniqueOptions};
use ordina_core::error;
use ordina_suite::patterns::Pattern;

use crate::api::{FLAT, ROWS, draw, new_stream};
use crate::graphs::capture;
use crate::harness::{LINUX, Need, Outcome, Suite};
use crate::machine::{Machine, Request, on_both_machines};
use crate::memory::{TIGHT_HEAP, with_room};

const EVERY_LIST: UniqueExtras = UniqueExtras::new().index().inverse().counts();
const NAN: f32 = f32::NAN;

pub fn register(suite: &mut Suite) {
    on_both_machines!(suite, "unique/known", &[], items, nans_and_zeros, axes);
    on_both_machines!(suite, "lexsort/known", &[], mixed_keys, bad_lexsorts);
    suite.test("cpu/unique/known/only_what_is_asked_for", &[], only_what_is_asked_for);
    suite.test("cpu/unique/known/huge_broadcasts_are_refused", &[], huge_broadcasts_are_refused);
    suite.test("cpu/lexsort/known/columns_of_a_matrix", &[], columns_of_a_matrix);
    suite.test("gpu/unique/known/cut_and_padded", &[Need::Gpu], cut_and_padded);
    suite.test("gpu/unique/known/bad_outputs_write_nothing", &[Need::Gpu], bad_outputs_write_nothing);
    suite.test("gpu/unique/known/queries_size_a_graphs_scratch", &[Need::Gpu, Need::Solitude], queries_size_scratch);
    suite.isolated("cpu/unique/running_out", LINUX, TIGHT_HEAP, running_out);
}

/// The values, and the index, the inverse and the counts.
type Lists<K, I> = (Vec<K>, [Vec<I>; 3]);

/// `len` is the number of slices.
fn find<M, K: Key + Default, I: Index + Into<i64>>(
    machine: &impl Machine<M>,
    (items, shape, len): (&[K], &[usize], usize),
    options: UniqueOptions,
    is_consecutive: bool,
) -> Result<Lists<K, I>> {
    let width = items.len() / len.max(1);
    let request =
        Request { options, is_consecutive, room: [len, width], inverse: Some(len), wants_index_and_counts: true };
    let found = machine.unique(&Strided::new(&machine.put(items)?, shape)?, request)?;
    let [index, counts] = [&found.index, &found.counts].map(|list| machine.read(list, 0..found.length));
    Ok((machine.read(&found.values, 0..found.length * width)?, [index?, machine.get(found.inverse)?, counts?]))
}

fn zeros<T: ordina::Zeroable, const COUNT: usize>(stream: &Stream, lengths: [usize; COUNT]) -> [Buffer<T>; COUNT] {
    lengths.map(|len| Buffer::zeros(stream, len).expect("the GPU has room"))
}

fn items<M>(machine: &impl Machine<M>) -> Outcome {
    let find =
        |options, is_consecutive| find::<M, i64, i64>(machine, (&[7, 3, 7, 9, 3], &[5], 5), options, is_consecutive);
    assert_eq!(find(FLAT, false)?, (vec![3, 7, 9], [vec![1, 0, 3], vec![1, 0, 1, 2, 0], vec![2, 2, 1]]));
    assert_eq!(find(FLAT.sorted(false), false)?, (vec![7, 3, 9], [vec![0, 1, 3], vec![0, 1, 0, 2, 1], vec![2, 2, 1]]));
    assert_eq!(find(FLAT, true)?, (vec![7, 3, 7, 9, 3], [vec![0, 1, 2, 3, 4], vec![0, 1, 2, 3, 4], vec![1; 5]]));
    Ok(())
}

fn nans_and_zeros<M>(machine: &impl Machine<M>) -> Outcome {
    let bits = |items: &[f32]| items.iter().map(|item| item.to_bits()).collect::<Vec<_>>();
    let check = |items: &[f32], options, is_consecutive, values: &[f32], counts: &[i32]| -> Outcome {
        let found = find::<M, f32, i32>(machine, (items, &[items.len()], items.len()), options, is_consecutive)?;
        assert_eq!((bits(&found.0), &found.1[2][..]), (bits(values), counts), "of {items:?} with {options:?}");
        Ok(())
    };
    check(&[8.0, NAN, 3.0, 8.0, -NAN, 3.0], ROWS, false, &[3.0, 8.0, NAN], &[2, 2, 2])?;
    check(&[8.0, NAN, 3.0, 8.0, -NAN, 3.0], ROWS.equal_nan(false), false, &[3.0, 8.0, NAN, -NAN], &[2, 2, 1, 1])?;
    check(&[6.0, 6.0, NAN], FLAT, true, &[6.0, NAN], &[2, 1])?;
    check(&[NAN, NAN], FLAT.equal_nan(false), true, &[NAN, NAN], &[1, 1])?;
    check(&[1.0, -0.0, 0.0], FLAT, false, &[-0.0, 1.0], &[2, 1])
}

fn axes<M>(machine: &impl Machine<M>) -> Outcome {
    let find = |input, options| find::<M, i64, i64>(machine, input, options, false);
    let table = [5, 1, 5, 0, 5, 1];
    assert_eq!(find((&table, &[3, 2], 3), ROWS)?, (vec![5, 0, 5, 1], [vec![1, 0], vec![1, 0, 1], vec![1, 2]]));
    assert_eq!(find((&table, &[2, 3], 3), FLAT.axis(-1))?.0, [1, 5, 5, 5, 0, 1]);
    assert_eq!(
        find((&table, &[2, 3], 6), FLAT)?,
        (vec![0, 1, 5], [vec![3, 1, 0], vec![2, 1, 2, 0, 2, 1], vec![1, 2, 3]])
    );
    assert_eq!(find((&[4], &[], 1), ROWS)?, (vec![4], [vec![0], vec![0], vec![1]]));
    assert_eq!(find((&[], &[3, 0], 3), ROWS)?, (vec![], [vec![0], vec![0; 3], vec![3]]));
    assert_eq!(find((&[], &[3, 0, 5], 0), FLAT.axis(1))?, Lists::default());
    assert_eq!(find((&table, &[3, 2], 3), FLAT.axis(2)), Err(error::axis(2, 2)));
    Ok(())
}

fn only_what_is_asked_for() -> Outcome {
    let points = array![[1u8, 9, 2], [0, 8, 2], [1, 7, 2]];
    let found = ordina::unique(&points.slice(s![..;-1, ..;2]), UniqueExtras::new().inverse(), ROWS)?;
    assert_eq!((found.values, found.length, found.inverse), (vec![0, 2, 1, 2], 2, Some(vec![1, 0, 1])));
    assert_eq!((found.index, found.counts), (None, None));
    let found = ordina::unique_consecutive(&[true, true, false], UniqueExtras::new(), FLAT)?;
    assert_eq!((found.values, [found.index, found.inverse, found.counts]), (vec![true, false], [None, None, None]));
    Ok(())
}

fn huge_broadcasts_are_refused() -> Outcome {
    let repeated = |len| Strided::with_strides(&[0u8], &[len], &[0]);
    let narrow = ordina::unique(&repeated(1 << 31)?, UniqueExtras::new().index_type::<i32>(), FLAT);
    assert_eq!(narrow, Err(error::index_overflow("indices", "int32", 1 << 31)));
    assert_eq!(ordina::unique(&repeated(1 << 58)?, EVERY_LIST, FLAT), Err(error::out_of_memory(1 << 61)));
    assert_eq!(ordina::unique(&repeated(1 << 61)?, EVERY_LIST, FLAT), Err(error::too_long("items", 1 << 61)));
    Ok(())
}

/// Each allocation in turn is the one that fails.
fn running_out() -> Outcome {
    const LEN: usize = 1 << 21;
    let (items, mut indices) = (draw(Pattern::Uniform, LEN, 0), vec![-1i64; LEN]);
    // The pool's threads start outside the limit.
    let expected = ordina::unique(&items, EVERY_LIST, FLAT)?;
    let starved = with_room(1 << 20, || ordina::lexsort(&[LexKey::new(&items), LexKey::new(&items)], &mut indices))?;
    assert!(matches!(starved, Err(Error::OutOfMemory { .. })), "{starved:?}");
    assert!(indices.iter().all(|&index| index == -1));
    for eighths in 0..32 {
        match with_room((1 << 20) + eighths * 8 * LEN, || ordina::unique(&items, EVERY_LIST, FLAT))? {
            Ok(found) if eighths > 0 && found == expected => return Ok(()),
            Err(Error::OutOfMemory { .. }) => {}
            other => return Err(format!("in round {eighths}: {:?}", other.map(|found| found.length)).into()),
        }
    }
    Err("256 bytes for each item were not enough".into())
}

/// The secondary key has this shape. Returns the indices, of which there are `len`, whatever the outcome.
fn order<M>(
    machine: &impl Machine<M>,
    (secondary, shape, descending): (&[f32], &[usize], bool),
    primary: &[u8],
    len: usize,
) -> Result<(Result<()>, Vec<i32>)> {
    let (secondary, primary, mut indices) =
        (machine.put(secondary)?, machine.put(primary)?, machine.put(vec![-1; len])?);
    let secondary = Strided::new(&secondary, shape)?;
    let keys = [LexKey::new(&secondary).descending(descending), LexKey::new(&primary)];
    Ok((machine.lexsort(&keys, &mut indices), machine.get(indices)?))
}

fn mixed_keys<M>(machine: &impl Machine<M>) -> Outcome {
    assert_eq!(order(machine, (&[9.0, 4.0, 1.0, 4.0], &[4], false), &[2, 1, 2, 1], 4)?, (Ok(()), vec![1, 3, 2, 0]));
    assert_eq!(order(machine, (&[9.0, -0.0, NAN, 0.0], &[4], true), &[2, 1, 2, 1], 4)?, (Ok(()), vec![1, 3, 2, 0]));
    assert_eq!(order(machine, (&[], &[0], false), &[], 0)?, (Ok(()), vec![]));
    Ok(())
}

fn bad_lexsorts<M>(machine: &impl Machine<M>) -> Outcome {
    let refusal = |shape, primary, len| -> Outcome<_> {
        let (returned, indices) = order(machine, (&[2.0, 1.0], shape, false), primary, len)?;
        assert_eq!(indices, vec![-1; len]);
        Ok(returned)
    };
    assert_eq!(refusal(&[2], &[1], 2)?, Err(error::length_mismatch("keys", 1, 2)));
    assert_eq!(refusal(&[2], &[1, 1], 3)?, Err(error::length_mismatch("indices", 3, 2)));
    assert_eq!(refusal(&[2, 1], &[1, 1], 2)?, Err(error::rank("keys", 2, 1, 1)));
    assert_eq!(machine.lexsort(&[], &mut machine.put([0i64; 0])?), Err(error::no_keys()));
    Ok(())
}

fn columns_of_a_matrix() -> Outcome {
    let (table, mut indices) = (array![[9, 2], [4, 1], [1, 2], [4, 1]], [0i64; 4]);
    let columns: Vec<_> = table.columns().into_iter().collect();
    ordina::lexsort(&columns.iter().map(LexKey::new).collect::<Vec<_>>(), &mut indices)?;
    assert_eq!(indices, [1, 3, 2, 0]);
    Ok(())
}

fn cut_and_padded() -> Outcome {
    let stream = new_stream()?;
    let items = Buffer::from_slice(&stream, &[7i64, 3, 7, 9, 3])?;
    let run = |size, fill: Option<i64>| -> Outcome<Vec<Vec<i64>>> {
        let [mut values, mut index, mut counts, mut inverse, mut length] =
            [size, size, size, 5, 1].map(|len| Buffer::from_slice(&stream, &vec![55; len]).expect("the GPU has room"));
        let mut outputs =
            UniqueOutputs::new(&mut values, &mut length).index(&mut index).inverse(&mut inverse).counts(&mut counts);
        if let Some(fill) = fill {
            outputs = outputs.fill(fill);
        }
        cuda::unique(&stream, &items, outputs, FLAT)?;
        assert_eq!((inverse.to_vec()?, length.to_vec()?), (vec![1, 0, 1, 2, 0], vec![3]));
        Ok(vec![values.to_vec()?, index.to_vec()?, counts.to_vec()?])
    };
    assert_eq!(run(5, Some(-1))?, [[3, 7, 9, -1, -1], [1, 0, 3, 0, 0], [2, 2, 1, 0, 0]]);
    assert_eq!(run(4, None)?, [[3, 7, 9, 55], [1, 0, 3, 55], [2, 2, 1, 55]]);
    assert_eq!(run(2, Some(-1))?, [[3, 7], [1, 0], [2, 2]]);
    assert_eq!(run(0, None)?, [[]; 3]);
    Ok(())
}

fn bad_outputs_write_nothing() -> Outcome {
    let stream = new_stream()?;
    let items = Buffer::from_slice(&stream, &[5i64, 1, 5, 2, 5, 1])?;
    let refusal = |lengths: [usize; 5], scratch_bytes| -> Outcome<_> {
        let (mut arrays, mut scratch) = (zeros::<i64, 5>(&stream, lengths), Buffer::zeros(&stream, scratch_bytes)?);
        let [values, index, inverse, counts, length] = arrays.each_mut();
        let outputs = UniqueOutputs::new(values, length).index(index).inverse(inverse).counts(counts).fill(8);
        let returned = cuda::unique(stream.with_scratch(&mut scratch), &Strided::new(&items, &[3, 2])?, outputs, ROWS);
        assert!(arrays.iter().all(|array| array.to_vec() == Ok(vec![0; array.len()])), "{returned:?} wrote");
        Ok(returned)
    };
    let bytes = ScratchQuery::unique::<i64, _>(&[3, 2], EVERY_LIST, ROWS).bytes(&stream.device())?;
    let mismatch = |argument, len, expected| Err(error::length_mismatch(argument, len, expected));
    assert_eq!(refusal([5, 2, 3, 2, 1], bytes)?, mismatch("values", 5, 4));
    assert_eq!(refusal([4, 4, 3, 2, 1], bytes)?, mismatch("index", 4, 2));
    assert_eq!(refusal([4, 2, 6, 2, 1], bytes)?, mismatch("inverse", 6, 3));
    assert_eq!(refusal([4, 2, 3, 1, 1], bytes)?, mismatch("counts", 1, 2));
    assert_eq!(refusal([4, 2, 3, 2, 0], bytes)?, mismatch("length", 0, 1));
    assert!(matches!(refusal([4, 2, 3, 2, 1], 1)?, Err(Error::ScratchTooSmall { bytes: 1, .. })));

    let device = stream.device();
    let query =
        |shape, options| ScratchQuery::unique::<u8, i32>(shape, EVERY_LIST.index_type(), options).bytes(&device);
    assert_eq!(query(&[1 << 31], FLAT), Err(error::index_overflow("indices", "int32", 1 << 31)));
    assert_eq!(query(&[3], FLAT.axis(1)), Err(error::axis(1, 1)));
    assert_eq!(ScratchQuery::lexsort::<i64>(3).bytes(&device), Err(error::no_keys()));
    Ok(())
}

/// Each row is `[step % 3, step % 1_000]`, for steps from 2,999 down to 0 and round again.
fn queries_size_scratch() -> Outcome {
    const LEN: usize = 90_000;
    let theirs = CudaContext::new(0)?.new_stream()?;
    let stream = Stream::try_from(&theirs)?;
    let [mut items, mut values, mut index, mut inverse, mut counts, mut length, mut order] =
        zeros::<i64, 7>(&stream, [2 * LEN, 6_000, 3_000, LEN, 3_000, 1, LEN]);
    let sizes = [
        ScratchQuery::unique_consecutive::<i64, _>(&[LEN, 2], EVERY_LIST, ROWS).strided().bytes(&stream.device())?,
        ScratchQuery::unique::<i64, _>(&[LEN, 2], EVERY_LIST, ROWS).strided().bytes(&stream.device())?,
        ScratchQuery::lexsort::<i64>(LEN).key::<i64>().key::<i64>().bytes(&stream.device())?,
    ];
    let [mut for_runs, mut for_unique, mut for_lexsort] = zeros(&stream, sizes);
    let [mut run_values, mut run_index, mut run_inverse, mut run_counts, mut runs] =
        zeros::<i64, 5>(&stream, [0, 0, LEN, 0, 1]);
    let graph = capture(&theirs, || {
        let rows = Strided::with_strides(&items, &[LEN, 2], &[1, LEN as isize])?;
        let outputs = UniqueOutputs::new(&mut values, &mut length).index(&mut index).inverse(&mut inverse);
        cuda::unique(stream.with_scratch(&mut for_unique), &rows, outputs.counts(&mut counts), ROWS)?;
        let outputs = UniqueOutputs::new(&mut run_values, &mut runs).index(&mut run_index).inverse(&mut run_inverse);
        cuda::unique_consecutive(stream.with_scratch(&mut for_runs), &rows, outputs.counts(&mut run_counts), ROWS)?;
        let (primary, secondary) = (items.slice(..LEN)?, items.slice(LEN..)?);
        let keys = [LexKey::new(&secondary), LexKey::new(&primary)];
        Ok(cuda::lexsort(stream.with_scratch(&mut for_lexsort), &keys, &mut order)?)
    })?;

    let column = |period| (0..LEN as i64).rev().map(move |step| step % period);
    items.copy_from_slice(&column(3).chain(column(1_000)).collect::<Vec<_>>())?;
    graph.launch()?;
    let ranks: Vec<_> = column(3).zip(column(1_000)).map(|(first, second)| first * 1_000 + second).collect();
    let mut expected: Vec<_> = (0..LEN as i64).collect();
    expected.sort_by_key(|&row| ranks[row as usize]);
    assert_eq!((length.to_vec()?, runs.to_vec()?), (vec![3_000], vec![LEN as i64]));
    assert!(inverse.to_vec()? == ranks && counts.to_vec()? == [30; 3_000] && order.to_vec()? == expected);
    Ok(())
}

//! Bad arguments give errors that name them.

use std::ops::Range;
use std::ptr;

use ordina::cuda::{self, Buffer, Device, ScratchQuery, Stream};
use ordina::{Error, ErrorKind, LexKey, Predicate};
use ordina_core::{
    AxisArguments, Backend, IndexType, Job, KeyType, Payload, SegmentArguments, SortArguments, Span, Strided, error,
};
use ordina_core::{Closure, Expression, Interval, PartitionArguments, Parts, RawPredicate, Seed, ShuffleJob};
use ordina_core::{UniqueArguments, UniqueLists};
use ordina_cpu::Cpu;

use crate::api::{ASCENDING, FLAT, new_stream};
use crate::harness::{Need, Outcome, Suite};
use crate::kernels::H100;
use crate::machine::{Machine, on_both_machines};

pub fn register(suite: &mut Suite) {
    on_both_machines!(suite, "arguments", &[], are_checked);
    on_both_machines!(suite, "arguments", &[], indices_may_be_usize);
    suite.test("arguments/errors_have_a_kind_and_an_argument", &[], errors_have_a_kind_and_an_argument);
    suite.test("arguments/may_be_sent_to_a_thread", &[], may_be_sent_to_a_thread);
    suite.test("arguments/addresses_are_checked", &[], addresses_are_checked);
    suite.test("arguments/rows/shapes_are_checked", &[], shapes_are_checked);
    suite.test("arguments/rows/strides_are_checked", &[], strides_are_checked);
    suite.test("arguments/segments/offsets_are_checked", &[], offsets_are_checked);
    suite.test("arguments/untyped_calls_are_checked", &[], untyped_calls_are_checked);
    suite.test("gpu/arguments/buffers_check_theirs", &[Need::Gpu], buffers_check_theirs);
    suite.test("gpu/arguments/small_scratch_is_refused", &[Need::Gpu], small_scratch_is_refused);
    suite.test("gpu/arguments/other_device_is_refused", &[Need::SecondGpu], other_device_is_refused);
}

fn indices_may_be_usize<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, mut indices) = (machine.put([3u8, 1, 2, 9, 0])?, machine.put([0usize; 5])?);
    machine.segmented_argsort(&keys, &machine.put([0usize, 3, 5])?, &mut indices, ASCENDING)?;
    assert_eq!(machine.get(indices)?, [1, 2, 0, 4, 3]);
    Ok(())
}

fn errors_have_a_kind_and_an_argument() -> Outcome {
    let describe = |outcome: ordina::Result<()>| outcome.map_err(|error| (error.kind(), error.argument()));
    let (mut keys, invalid) = (vec![2u32, 1], |argument| Err((ErrorKind::InvalidArgument, Some(argument))));
    assert_eq!(describe(ordina::argsort(&keys, &mut vec![0u32; 3], ASCENDING)), invalid("indices"));
    assert_eq!(describe(ordina::sort(&mut keys, ASCENDING.bits(0..33))), invalid("bits"));
    assert_eq!(describe(ordina::segmented_sort(&mut keys, &vec![0, u32::MAX], (), ASCENDING)), invalid("offsets"));
    let odd = ordina::sort_pairs(&mut keys, &mut vec![[0u8; 3]; 2], ASCENDING);
    assert_eq!(describe(odd), Err((ErrorKind::InvalidType, Some("values"))));
    Ok(())
}

fn may_be_sent_to_a_thread() -> Outcome {
    let (keys, mask, mut order, mut parted) = (vec![7, 2, 5], vec![false, false, true], vec![0usize; 3], vec![0; 3]);
    let (by, first, second) = ([LexKey::new(&keys)], Predicate::mask(&mask), Predicate::closure(|key: &i32| *key < 3));
    let (keys, outputs) = (&keys, (&mut order, &mut parted));
    let work = move || ordina::lexsort(&by, outputs.0).and(ordina::partition3(keys, [&first, &second], outputs.1));
    std::thread::scope(|scope| scope.spawn(work).join()).expect("it does not panic")?;
    assert_eq!((order, parted), (vec![1, 2, 0], vec![5, 2, 7]));
    Ok(())
}

fn are_checked<M>(machine: &impl Machine<M>) -> Outcome {
    let keys = machine.put([2u32, 1])?;
    let mismatch = |argument, len| Err(error::length_mismatch(argument, len, 2));
    assert_eq!(machine.argsort(&keys, &mut machine.put([0i64; 3])?, ASCENDING), mismatch("indices", 3));
    assert_eq!(machine.sort_pairs(&keys, &mut machine.put([0u8])?, ASCENDING), mismatch("values", 1));
    let odd = machine.sort_pairs(&keys, &mut machine.put([[0u8; 3]; 2])?, ASCENDING);
    let sizeless = machine.sort_pairs(&keys, &mut machine.put([(); 2])?, ASCENDING);
    assert_eq!([odd, sizeless], [3, 0].map(|bytes| Err(error::value_size(bytes))));
    for (begin, end) in [(0, 17), (9, 8), (17, 17)] {
        let error = machine.sort(&mut machine.put([0i16; 0])?, ASCENDING.bits(Range { start: begin, end })).err();
        assert_eq!(error, Some(error::bit_range(begin, end, 16)));
    }
    Ok(())
}

/// Safe Rust cannot make these mistakes, but raw views can.
fn addresses_are_checked() -> Outcome {
    let at = |address, len| Span { address: ptr::without_provenance_mut(address), len };
    let check = |len, keys, sorted_keys, payload| {
        let (keys, sorted_keys) = (at(keys, len), Some(at(sorted_keys, len)));
        SortArguments { key: KeyType::U32, keys, sorted_keys, payload, options: ASCENDING }.check().err()
    };
    let alone = |len, keys, sorted_keys| check(len, keys, sorted_keys, Payload::None);
    let pairs = |from, to| check(10, 400, 800, Payload::Values { bytes: 4, input: at(from, 10), output: at(to, 10) });
    let indices = |len, to| check(len, 0, 0, Payload::Indices { index: IndexType::I32, output: at(to, len) });
    let overlap = |output, other| Some(error::overlap(output, other));

    assert_eq!([alone(10, 400, 400), alone(10, 400, 440), pairs(1, 1), pairs(400, 41)], [const { None }; 4]);
    assert_eq!(alone(10, 400, 436), overlap("sorted keys", "keys"));
    assert_eq!(pairs(1, 2), overlap("sorted values", "values"));
    assert_eq!(pairs(1, 400), overlap("sorted values", "keys"));
    assert_eq!(pairs(800, 1), overlap("sorted keys", "values"));
    assert_eq!(pairs(1, 839), overlap("sorted values", "sorted keys"));
    assert_eq!(indices(10, 0), overlap("indices", "keys"));
    assert_eq!(alone(10, 402, 800), Some(error::misaligned("keys", 402, 4)));
    assert_eq!(alone(1 << 62, 0, 0), Some(error::too_long("keys", 1 << 62)));
    assert_eq!(indices((1 << 31) - 1, 1 << 40), None);
    assert_eq!(indices(1 << 31, 1 << 40), Some(error::index_overflow("indices", "int32", 1 << 31)));
    Ok(())
}

fn strided<'a>(address: usize, shape: &'a [usize], strides: &'a [isize]) -> Strided<'a> {
    Strided { address: ptr::without_provenance_mut(address), shape, strides }
}

/// The typed API cannot express these, but a front end without types can.
fn untyped_calls_are_checked() -> Outcome {
    let at = |address, len| Span { address: ptr::without_provenance_mut(address), len };
    let is_unsupported = |error: Option<Error>| matches!(error, Some(Error::Unsupported { .. }));
    let (items, other) = (strided(64, &[100], &[4]), strided(4096, &[100], &[4]));

    let lacks_a_stride = keys_alone(strided(64, &[2, 2], &[8]), other).check().err();
    assert_eq!(lacks_a_stride, Some(error::length_mismatch("strides", 1, 2)));
    assert_eq!(ShuffleJob::new(items, other, 0, Seed::Value(0)).err(), Some(error::item_size("items", 0)));
    assert!(ShuffleJob::new(strided(64, &[100], &[]), other, 4, Seed::Value(0)).is_err());

    let partition = |item_bytes, key, test| {
        let (parts, counts) = (Parts::Joined { values: at(4096, 100), indices: None }, at(8192, 3));
        PartitionArguments { items, item_bytes, key, tests: [test; 2], parts, counts, index: IndexType::I64 }.check()
    };
    let within = RawPredicate::Within(Interval { least: 0, span: 0, is_inverted: false });
    assert_eq!(partition(0, None, within).err(), Some(error::item_size("items", 0)));
    assert_eq!(partition(4, Some(KeyType::U8), within).err(), Some(error::item_size("items", 4)));
    assert!(is_unsupported(partition(4, None, within).err()));
    let [item_type, bound_type, text] = ["int", "int", "item < bound"].map(String::from);
    let expression = Expression { item_type, bound_type, bound_bytes: 4, text };
    let job = partition(4, None, RawPredicate::Expression(&expression, ptr::null()))?;
    // SAFETY: the call fails before it touches an array.
    assert!(is_unsupported(unsafe { Cpu::default().run(Job::Partition(&job), None) }.err()));
    let job = partition(4, None, RawPredicate::Closure(Closure(&|_, _| 0)))?;
    assert!(is_unsupported(ordina_cuda::Planner::Default(H100).scratch_bytes(ordina_core::Job::Partition(&job)).err()));

    let (key, options, index, inverse) = (KeyType::U32, FLAT, IndexType::I64, None);
    let job = UniqueArguments {
        key,
        items,
        options,
        is_consecutive: false,
        index,
        wants_index: true,
        wants_counts: false,
        inverse,
    };
    let lists = UniqueLists { size: 1, values: at(4096, 1), index: None, counts: None, length: None, fill: None };
    assert!(is_unsupported(job.check()?.check_lists(lists).err()));
    Ok(())
}

fn keys_alone<'a>(keys: Strided<'a>, sorted_keys: Strided<'a>) -> AxisArguments<'a> {
    let (key, payload) = (KeyType::U32, Payload::None);
    AxisArguments { key, keys, sorted_keys: Some(sorted_keys), payload, options: ASCENDING }
}

fn shapes_are_checked() -> Outcome {
    let (matrix, scalar) = (strided(400, &[2, 3], &[12, 4]), strided(400, &[], &[]));
    let check = |keys, sorted_keys, options| AxisArguments { options, ..keys_alone(keys, sorted_keys) }.check().err();
    for (array, rank, bad) in [(matrix, 2, [-3, 2, isize::MIN]), (scalar, 0, [-2, 1, 3])] {
        assert_eq!([-1, 0].map(|axis| check(array, array, ASCENDING.axis(axis))), [None, None]);
        for axis in bad {
            assert_eq!(check(array, array, ASCENDING.axis(axis)), Some(error::axis(axis, rank)));
        }
    }

    let mismatch =
        |shape: &[usize], expected: &[usize]| Some(error::shape_mismatch("sorted keys", shape.into(), expected.into()));
    assert_eq!(check(matrix, strided(800, &[3, 2], &[8, 4]), ASCENDING), mismatch(&[3, 2], &[2, 3]));
    assert_eq!(check(matrix, strided(800, &[6], &[4]), ASCENDING), mismatch(&[6], &[2, 3]));
    assert_eq!(check(matrix, matrix, ASCENDING.flatten()), mismatch(&[2, 3], &[6]));
    assert_eq!(check(matrix, strided(400, &[6], &[4]), ASCENDING.flatten()), None);

    let deep = strided(400, &[1; 65], &[4; 65]);
    assert_eq!(check(deep, deep, ASCENDING), Some(error::rank("keys", 65, 0, 64)));
    let (huge, empty) = (strided(400, &[1 << 40; 2], &[0; 2]), strided(1, &[usize::MAX, 0, usize::MAX], &[1; 3]));
    assert!(matches!(check(huge, huge, ASCENDING), Some(Error::TooLong { argument: "keys", .. })));
    assert_eq!(check(empty, empty, ASCENDING), None);

    // Only the sorted axis must fit 32-bit indices.
    let (keys, output) = (strided(400, &[1 << 31, 2], &[0, 0]), strided(800, &[1 << 31, 2], &[8, 4]));
    let payload = Payload::Indices { index: IndexType::I32, output };
    let argsort =
        |options| AxisArguments { sorted_keys: None, payload, options, ..keys_alone(keys, keys) }.check().err();
    assert_eq!(
        [argsort(ASCENDING), argsort(ASCENDING.axis(0))],
        [None, Some(error::index_overflow("indices", "int32", 1 << 31))]
    );
    Ok(())
}

fn strides_are_checked() -> Outcome {
    let square = |address, strides| strided(address, &[3, 3], strides);
    let (keys, elsewhere) = (square(400, &[12, 4]), square(800, &[12, 4]));
    let check = |keys, sorted_keys| keys_alone(keys, sorted_keys).check().err();

    let overlap = Some(error::overlap("sorted keys", "keys"));
    assert_eq!([keys, square(436, &[12, 4]), square(396, &[-12, -4])].map(|to| check(keys, to)), [const { None }; 3]);
    // Transposed, shifted, reversed, and reaching back into the last key.
    for to in [square(400, &[4, 12]), square(404, &[12, 4]), square(432, &[-12, -4]), square(464, &[-12, -4])] {
        assert_eq!(check(keys, to), overlap);
    }
    // The stride of an axis with one item says nothing about the array.
    assert_eq!(check(strided(400, &[1, 3], &[0, 4]), strided(400, &[1, 3], &[7, 4])), None);

    let folded = |axis, stride| Some(error::self_overlap("sorted keys", axis, stride));
    assert_eq!(check(square(400, &[0, 0]), elsewhere), None);
    assert_eq!(check(keys, square(800, &[0, 4])), folded(0, 0));
    assert_eq!(check(keys, square(800, &[4, -8])), folded(1, -8));
    assert_eq!(check(square(400, &[4, 0]), square(400, &[4, 0])), folded(1, 0));

    let misaligned = |address| Some(error::misaligned("keys", address, 4));
    assert_eq!(check(square(402, &[12, 4]), elsewhere), misaligned(402));
    assert_eq!(check(square(400, &[13, 4]), elsewhere), misaligned(413));
    for strides in [&[isize::MAX - 3, 4], &[isize::MIN, 4], &[-400, 4]] {
        assert_eq!(check(square(400, strides), elsewhere), Some(error::too_long("keys", 9)));
    }
    Ok(())
}

fn offsets_are_checked() -> Outcome {
    let (keys, sorted_keys) = (strided(400, &[10], &[4]), strided(800, &[10], &[4]));
    let check = |arrays, offsets| {
        SegmentArguments {
            arrays,
            offsets: ordina_core::OffsetsArgument { kind: IndexType::I64, array: offsets, are_checked: true },
        }
        .check()
        .err()
    };
    let with = |offsets| check(keys_alone(keys, sorted_keys), offsets);
    let rank = |argument, rank| Some(error::rank(argument, rank, 1, 1));

    assert_eq!([with(strided(400, &[3], &[8])), with(strided(840, &[1], &[8]))], [None, None]);
    assert_eq!(with(strided(80, &[0], &[8])), Some(error::no_offsets()));
    assert_eq!(with(strided(80, &[], &[])), rank("offsets", 0));
    assert_eq!(with(strided(84, &[3], &[8])), Some(error::misaligned("offsets", 84, 8)));
    assert_eq!(with(strided(848, &[3], &[-8])), Some(error::overlap("sorted keys", "offsets")));
    let matrix = strided(400, &[2, 5], &[20, 4]);
    assert_eq!(check(keys_alone(matrix, matrix), strided(80, &[3], &[8])), rank("keys", 2));
    Ok(())
}

fn buffers_check_theirs() -> Outcome {
    let stream = new_stream()?;
    let mut buffer = Buffer::from_slice(&stream, &[1u16, 2, 3, 4])?;
    assert_eq!(buffer.slice(1..)?.slice(1..=1)?.to_vec()?, [3]);
    assert_eq!(buffer.slice(2..5).err(), Some(error::out_of_range(2, 5, 4)));
    assert_eq!(buffer.slice_mut(5..).err(), Some(error::out_of_range(5, 4, 4)));
    assert_eq!(buffer.copy_from_slice(&[0]), Err(error::length_mismatch("items", 1, 4)));
    let len = usize::MAX;
    assert_eq!(Buffer::<u16>::zeros(&stream, len).err(), Some(error::too_long("buffer", len)));
    assert_eq!(Buffer::<u8>::zeros(&stream, len).err(), Some(error::out_of_memory(len)));
    assert!(ScratchQuery::sort::<u64>(&[len], ASCENDING).bytes(&stream.device()).is_err());
    assert!(matches!(Device::new(1 << 40), Err(Error::NoDevice { count: 1.., .. })));
    Ok(())
}

fn small_scratch_is_refused() -> Outcome {
    let stream = new_stream()?;
    let input: Vec<_> = (0..100_000u32).rev().collect();
    let mut keys = Buffer::from_slice(&stream, &input)?;
    let needed = ScratchQuery::sort::<u32>(&[input.len()], ASCENDING).bytes(&stream.device())?;
    let mut scratch = Buffer::zeros(&stream, needed)?;

    let refused = cuda::sort(stream.with_scratch(&mut scratch.slice_mut(..99)?), &mut keys, ASCENDING);
    assert_eq!(refused, Err(error::scratch_too_small(99, needed)));
    assert!(keys.to_vec()? == input);
    for len in [10, 50_000, input.len()] {
        cuda::sort(stream.with_scratch(&mut scratch), &mut keys.slice_mut(..len)?, ASCENDING)?;
        assert!(keys.to_vec()?[..len].iter().copied().eq((input.len() - len) as u32..input.len() as u32));
    }
    Ok(())
}

fn other_device_is_refused() -> Outcome {
    let mut keys = Buffer::from_slice(&Stream::new(&Device::new(1)?)?, &[2u32, 1])?;
    let refused = cuda::sort(&new_stream()?, &mut keys, ASCENDING);
    assert_eq!(refused, Err(error::wrong_device("keys", 1, 0)));
    Ok(())
}

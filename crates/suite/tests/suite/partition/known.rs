//! The public API of the partition: its predicates, its errors and its place in a graph.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::CudaContext;
use ordina::Comparison::{Equal, Greater, Less, NotEqual};
use ordina::cuda::{self, Buffer, ScratchQuery, Stream};
use ordina::{Error, Predicate, Strided};
use ordina_core::error;
use ordina_suite::patterns::Pattern;

use crate::api::{draw, new_stream};
use crate::backend::POOLS;
use crate::graphs::capture;
use crate::harness::{Need, Outcome, Suite};

pub fn register(suite: &mut Suite) {
    suite.test("cpu/partition/closures_on_structs", &[], closures_on_structs);
    suite.test("cpu/partition/vectors_of_padded_items", &[], vectors_of_padded_items);
    suite.test("cpu/partition/a_fickle_closure_loses_nothing", &[], a_fickle_closure_loses_nothing);
    suite.test("cpu/partition/a_panic_reaches_the_caller", &[], a_panic_reaches_the_caller);
    suite.test("cpu/partition/masks_nans_and_strides", &[], masks_nans_and_strides);
    suite.test("cpu/partition/bad_arguments_write_nothing", &[], bad_arguments_write_nothing);
    suite.test("gpu/partition/expressions_on_structs", &[Need::Gpu], expressions_on_structs);
    suite.test("gpu/partition/faulty_expressions", &[Need::Gpu], faulty_expressions);
    suite.test("gpu/partition/a_graph_follows_its_bound", &[Need::Gpu, Need::Solitude], a_graph_follows_its_bound);
}

/// It has padding, and a size that is no power of two.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Particle {
    kind: u8,
    mass: f32,
    id: u32,
}

const PARTICLE: &str = "struct { unsigned char kind; float mass; unsigned id; }";

fn particles() -> Vec<Particle> {
    let particle = |(id, bits)| Particle { kind: bits as u8, mass: (bits >> 20) as f32, id };
    (0..).zip(draw(Pattern::Uniform, 400_009, 1)).map(particle).collect()
}

fn parts<T: Copy>(items: &[T], first: impl Fn(&T) -> bool, second: impl Fn(&T) -> bool) -> [Vec<T>; 3] {
    let (firsts, others): (Vec<_>, Vec<_>) = items.iter().partition(|item| first(item));
    let (seconds, rest) = others.into_iter().partition(second);
    [firsts, seconds, rest]
}

fn closures_on_structs() -> Outcome {
    let (items, is_light, is_odd) =
        (particles(), |item: &Particle| item.mass < 900.0, |item: &Particle| item.kind % 2 == 1);
    let (expected, mut found) = (parts(&items, is_light, is_odd), [(); 3].map(|()| items.clone()));
    let predicates = [Predicate::closure(is_light), Predicate::closure(is_odd)];
    let counts = ordina::partition3_apart(&items, predicates.each_ref(), found.each_mut())?;
    assert!(
        (0..3).all(|part| found[part][..counts[part]] == expected[part]
            && found[part][counts[part]..] == items[counts[part]..])
    );
    Ok(())
}

fn vectors_of_padded_items() -> Outcome {
    let items: Vec<(u8, u32)> = particles().iter().map(|item| (item.kind, item.id)).collect();
    let (is_low, is_odd) = (|item: &(u8, u32)| item.0 < 90, |item: &(u8, u32)| item.0 % 2 == 1);
    let mut found = items.clone();
    ordina::partition3(&items, [&Predicate::closure(is_low), &Predicate::closure(is_odd)], &mut found)?;
    assert!(found == parts(&items, is_low, is_odd).concat());
    Ok(())
}

fn a_fickle_closure_loses_nothing() -> Outcome {
    let (items, calls): (Vec<_>, _) = ((0..500_000u32).collect(), AtomicUsize::new(0));
    let (mut values, mut indices) = (vec![0; items.len()], vec![0i32; items.len()]);
    let counts = POOLS[1].install(|| {
        let fickle = Predicate::closure(|_| calls.fetch_add(1, Ordering::Relaxed) % 7 < 3);
        ordina::partition3_with_indices(&items, [&fickle, &fickle], &mut values, &mut indices)
    })?;
    assert_eq!((calls.into_inner(), counts.iter().sum()), (2 * items.len(), items.len()));
    assert!(values.iter().zip(indices).all(|(&value, index)| value == index as u32));
    values.sort_unstable();
    assert!(values == items);
    Ok(())
}

fn a_panic_reaches_the_caller() -> Outcome {
    let items: Vec<_> = (0..500_000u32).collect();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let faulty = Predicate::closure(|&item| item != 400_000 || std::panic::resume_unwind(Box::new(item)));
        ordina::partition3(&items, [&faulty, &faulty], &mut items.clone())
    }));
    assert_eq!(outcome.expect_err("the closure panicked").downcast_ref(), Some(&400_000u32));
    Ok(())
}

fn masks_nans_and_strides() -> Outcome {
    let (items, mut values, mut indices) = ([f32::NAN, -0.0, 3.0, 0.0, -1.0, 2.0], [9.0; 6], [9i64; 6]);
    let predicates = [Predicate::compare(Equal, 0.0), Predicate::compare_with(NotEqual, &[2.0])];
    assert_eq!(ordina::partition3_with_indices(&items, predicates.each_ref(), &mut values, &mut indices)?, [2, 3, 1]);
    assert_eq!(indices, [1, 3, 0, 2, 4, 5]);

    let columns = Strided::with_strides(&[0u8, 1, 2, 3, 4, 5], &[3, 2], &[1, 3])?;
    let (mask, mut values) = (Strided::new(&[false, false, false, false, true, false], &[3, 2])?, [9; 6]);
    assert_eq!(
        ordina::partition3(&columns, [&Predicate::mask(&mask), &Predicate::compare(Greater, 2)], &mut values)?,
        [1, 3, 2]
    );
    assert_eq!(values, [2, 3, 4, 5, 0, 1]);
    Ok(())
}

fn bad_arguments_write_nothing() -> Outcome {
    let (items, mut values, fine) = ([1, 2, 3], [0; 3], Predicate::compare(Less, 2));
    let mismatch = |argument, len, expected| Err(error::length_mismatch(argument, len, expected));
    assert_eq!(ordina::partition3(&items, [&fine, &Predicate::mask(&[true])], &mut values), mismatch("second", 1, 3));
    assert_eq!(
        ordina::partition3(&items, [&Predicate::compare_with(Less, &items), &fine], &mut values),
        mismatch("first", 3, 1)
    );
    assert_eq!(ordina::partition3(&items, [&fine, &fine], &mut values[..2]), mismatch("values", 2, 3));
    let parts = [&mut values[..], &mut [0; 3], &mut []];
    assert_eq!(ordina::partition3_apart(&items, [&fine, &fine], parts), mismatch("parts[2]", 0, 3));
    assert_eq!(values, [0; 3]);
    Ok(())
}

fn expressions_on_structs() -> Outcome {
    let (stream, host) = (new_stream()?, particles());
    let (items, mut counts) = (Buffer::from_slice(&stream, &host)?, Buffer::<i32>::zeros(&stream, 3)?);
    let mut values = Buffer::from_slice(&stream, &host)?;
    for limit in [900.0f32, 0.0, 3000.0] {
        // SAFETY: the types match, and the expressions only compute.
        let predicates = unsafe {
            [
                Predicate::expression(PARTICLE, "item.mass < bound // A comment ends with its line.", "float", limit),
                Predicate::expression(PARTICLE, "item.kind % bound[0] == bound[1]", "short[2]", [2i16, 1]),
            ]
        };
        cuda::partition3(&stream, &items, predicates.each_ref(), &mut values, &mut counts)?;
        let expected = parts(&host, |item| item.mass < limit, |item| item.kind % 2 == 1);
        assert_eq!(counts.to_vec()?, expected.each_ref().map(|part| part.len() as i32));
        assert!(values.to_vec()? == expected.concat());
    }
    Ok(())
}

fn faulty_expressions() -> Outcome {
    let stream = new_stream()?;
    let (items, mut values) = (Buffer::from_slice(&stream, &[1u32, 2])?, Buffer::zeros(&stream, 2)?);
    for (item_type, text, message) in [
        ("unsigned", "item < limit", "first(1): error: identifier \"limit\" is undefined"),
        ("double", "item < bound", "the item has another size in Rust"),
        ("unsigned", "item \0< bound", "first(1): error"),
    ] {
        // SAFETY: none of these compiles, so none runs.
        let faulty = unsafe { Predicate::expression(item_type, text, "unsigned", 1u32) };
        let predicates = [&faulty, &Predicate::compare(Less, 2)];
        let error = cuda::partition3(&stream, &items, predicates, &mut values, &mut Buffer::<i64>::zeros(&stream, 3)?);
        assert!(matches!(&error, Err(Error::Compile { log, .. }) if log.contains(message)), "{error:?}");
    }
    assert_eq!(values.to_vec()?, [0, 0]);
    Ok(())
}

fn a_graph_follows_its_bound() -> Outcome {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let (stream, len) = (Stream::try_from(&theirs)?, 1_000_003);
    let [mut items, mut values, mut bound] = [len, len, 1].map(|len| Buffer::<u32>::zeros(&stream, len).unwrap());
    let mut scratch = Buffer::zeros(&stream, ScratchQuery::partition3::<u32>(len).bytes(&stream.device())?)?;
    let mut counts = Buffer::<i64>::zeros(&stream, 3)?;
    let graph = capture(&theirs, || {
        let predicates = [Predicate::compare_with(Less, &bound), Predicate::compare_with(Equal, &bound)];
        Ok(cuda::partition3(
            stream.with_scratch(&mut scratch),
            &items,
            predicates.each_ref(),
            &mut values,
            &mut counts,
        )?)
    })?;
    for seed in 0..3 {
        let host = draw(Pattern::Zipf, len, seed);
        items.copy_from_slice(&host)?;
        bound.copy_from_slice(&host[..1])?;
        graph.launch()?;
        let expected = parts(&host, |&item| item < host[0], |&item| item == host[0]);
        assert_eq!(counts.to_vec()?, expected.each_ref().map(|part| part.len() as i64));
        assert!(values.to_vec()? == expected.concat());
    }
    Ok(())
}

//! What the GPU back end plans for selections and searches: scratch and kernels. None of this needs a GPU.

use std::collections::HashSet;

use fastrand::Rng;
use ordina_core::{ErrorKind, IndexType, KeyType, Result};
use ordina_cuda::runtime::{KernelSource, Properties};
use ordina_cuda::{Planner, max_scratch_bytes};

use super::case::Case;
use super::cases::{MAIN_TYPES, ROWS};
use super::keys::Keys;
use super::kinds::Kind;
use super::{Types, any_k, label, search};
use crate::harness::{Need, Outcome, Suite, verdict};
use crate::kernels::{ARCHITECTURES, H100, T4, compile};
use crate::layout::{Layout, Placed};

pub fn register(suite: &mut Suite) {
    let others = [
        (KeyType::U8, IndexType::I32),
        MAIN_TYPES[2],
        MAIN_TYPES[0],
        MAIN_TYPES[1],
        MAIN_TYPES[1],
        MAIN_TYPES[0],
        (KeyType::F64, IndexType::U32),
    ];
    for (device, types) in ARCHITECTURES.into_iter().zip(others) {
        let name = format!("compile/sm_{}/select/{}", device.architecture, label(types));
        suite.test(name, &[Need::Nvrtc], move || {
            // The H100 compiles every form of each kernel, and the others the first.
            let (mut sources, mut names) = (spread_of_kernels(&device, types)?, HashSet::new());
            sources.retain(|source| device.architecture == H100.architecture || names.insert(source.name));
            compile(&device, sources)
        });
    }
    suite.test("memory/select/gpu_scratch_is_foreseen", &[], scratch_is_foreseen);
    suite.test("memory/select/gpu_scratch_is_a_tenth", &[], scratch_is_a_tenth);
    suite.test("memory/select/gpu_scratch_stops_absurd_lengths", &[], scratch_stops_absurd_lengths);
}

/// The kernels of each kind of call, on rows from short to very long.
pub fn spread_of_kernels(device: &Properties, types: Types) -> Result<Vec<KernelSource>> {
    let (random, mut sources, mut seen) = (&mut Rng::with_seed(0), Vec::new(), HashSet::new());
    let shapes =
        [[5_000, 9, 3], [600, 200, 8], [140, 3_001, 50], [40, 131_072, 2_048], [1, 1 << 24, 50], [3, 1 << 22, 50_000]];
    for (turn, [rows, len, k]) in shapes.into_iter().enumerate() {
        let size = |kind: Kind| if kind.is_top_k() { k } else { [1, 1, 2, 1, 1, 99][turn] };
        let selections = Kind::ALL.map(|kind| kind.dense(types, [rows, len, size(kind)], random));
        for case in selections.into_iter().chain([search::dense(types, [rows, len, len], random)]) {
            sources.extend(Planner::Default(*device).kernels(case.planned()?.job())?);
        }
    }
    sources.retain(|source| seen.insert(source.clone()));
    Ok(sources)
}

fn some_of(faults: Vec<String>) -> Outcome {
    let count = faults.len();
    verdict(faults.into_iter().step_by(count / 6 + 1).collect(), &format!("some of {count} faults"))
}

fn scratch_bytes(case: &Case, device: Properties) -> Result<usize> {
    Planner::Default(device).scratch_bytes(case.planned()?.job())
}

/// A query made before any array exists covers every call that it describes.
fn scratch_is_foreseen() -> Outcome {
    let (random, mut faults) = (&mut Rng::with_seed(0), Vec::new());
    for (types, device) in MAIN_TYPES.into_iter().flat_map(|types| [(types, H100), (types, T4)]) {
        for _ in 0..500 {
            let len = any_k(1 << 29, random);
            let rows = any_k((1 << 29) / len, random);
            let mut cases = vec![search::dense(types, [rows, len, any_k((1 << 29) / rows, random)], random)];
            cases.push(search::any(types, &[rows, len], random));
            for kind in Kind::ALL {
                // Each segment's offset is drawn.
                let rows = if kind == Kind::Segments { rows.min(3_000) } else { rows };
                let axis = if kind == Kind::Segments { 1 } else { random.usize(..2) };
                cases.push(kind.dense(types, [rows, len, kind.any_size(len, random)], random));
                cases.push(kind.any(types, &[rows, len], axis, random));
            }
            for case in cases {
                let (bytes, foreseen) = (scratch_bytes(&case, device)?, max_scratch_bytes(&case.query(), &device)?);
                faults.extend((bytes > foreseen).then(|| format!("{bytes} needed, {foreseen} foreseen: {case:?}")));
            }
        }
    }
    some_of(faults)
}

/// One kth, a median or a top-k of up to a hundredth takes at most a tenth of its input, and 16 MiB.
fn scratch_is_a_tenth() -> Outcome {
    let (random, mut faults) = (&mut Rng::with_seed(0), Vec::new());
    let lengths = (3..=30).flat_map(|power| [1usize << power, (1 << power) + 1, 3 << (power - 1)]);
    let shapes = lengths.flat_map(|len| ROWS.into_iter().chain([(1 << 28) / len]).map(move |rows| [rows, len]));
    for [rows, len] in shapes.filter(|[rows, len]| (1..1 << 31).contains(&(rows * len))) {
        let ks = [1, len / 1_000, len / 100].into_iter().filter(|k| (1..=len / 100).contains(k));
        let calls =
            ks.flat_map(|k| [(Kind::Sorted, k), (Kind::Unsorted, k)]).chain([(Kind::Kth, 1), (Kind::Quantile, 1)]);
        for ((kind, size), types) in calls.flat_map(|call| MAIN_TYPES.map(|types| (call, types))) {
            for (shape, axis) in [([rows, len], 1), ([len, rows], 0)] {
                let keys = Keys::new(kind.types(types), &shape, random).along(Some(vec![axis]));
                let case = kind.on(keys, size, |_| Layout::Dense, random);
                let (bytes, allowed) = (scratch_bytes(&case, H100)?, rows * len * types.0.bytes() / 10 + (16 << 20));
                if bytes > allowed {
                    let call = format!("{kind:?} {size} of {shape:?} {types:?} along axis {axis}");
                    faults.push(format!("{bytes} needed, {allowed} allowed: {call}"));
                }
            }
        }
    }
    some_of(faults)
}

/// A row that is broadcast to a length which no call could get through needs more scratch than any GPU has.
fn scratch_stops_absurd_lengths() -> Outcome {
    let (random, mut faults) = (&mut Rng::with_seed(0), Vec::new());
    for kind in [Kind::Sorted, Kind::Unsorted, Kind::Kth, Kind::Quantile] {
        let placed = Placed { shape: vec![1 << 58], strides: vec![0], item_bytes: 4 };
        let keys = Keys { placed, ..Keys::new(MAIN_TYPES[0], &[1], random) };
        match scratch_bytes(&kind.on(keys, 1, |_| Layout::Dense, random), H100) {
            Ok(bytes) if bytes >= 1 << 40 => {}
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
            other => faults.push(format!("{kind:?}: {other:?}")),
        }
    }
    some_of(faults)
}

//! Top-k against the head of the oracle's sort, on every back end.

use fastrand::Rng;
use ordina::cuda::{self, Buffer, ScratchQuery};
use ordina::{Strided, StridedMut, TopkOptions};
use ordina_core::KeyType::{self, *};
use ordina_core::PayloadType::Indices;
use ordina_core::{IndexType, error};
use ordina_cuda::sort::Tuning;
use ordina_suite::patterns::Pattern;

use super::batch::{Batch, Lines};
use super::case::{Types, label};
use super::rows::{ARGSORT, Draw, add_tests, dense};
use crate::api::new_stream;
use crate::backend::Backend;
use crate::harness::{Need, Outcome, Suite, verdict};
use crate::kernels::{ARCHITECTURES, H100, compile};

const MAIN_TYPES: [Types; 3] = [ARGSORT, (I64, Indices(IndexType::I32)), (Bf16, Indices(IndexType::I64))];

pub fn register(suite: &mut Suite) {
    for backend in Backend::all() {
        let mut add = |group, types: &[Types], draw: Draw| add_tests(suite, backend, "topk", group, types, draw);
        let is_gpu = matches!(backend, Backend::Gpu(..));
        add("lengths", &MAIN_TYPES[..if is_gpu { 2 } else { 1 }], lengths);
        add("layouts", &[ARGSORT], layouts);
        if is_gpu {
            add("sanitize", &MAIN_TYPES[..1], for_the_sanitizer);
        }
        if !backend.is_variant() {
            add("types", &KeyType::ALL.map(|key| (key, Indices(IndexType::I64))), patterns);
            add("long", &MAIN_TYPES[..if is_gpu { 3 } else { 1 }], long);
        }
    }
    for (device, types) in ARCHITECTURES.into_iter().zip([MAIN_TYPES[1], (U8, ARGSORT.1), ARGSORT].into_iter().cycle())
    {
        suite.test(format!("compile/sm_{}/topk/{}", device.architecture, label(types)), &[Need::Nvrtc], move || {
            let shapes = [(1_000, 8), (1 << 22, 50), (1 << 22, 5_000)];
            let jobs = shapes.map(|(len, k)| dense(types, 3, len, &mut Rng::with_seed(0)).head(k).planned_job());
            let mut sources = Vec::new();
            for job in jobs.into_iter().collect::<Result<Vec<_>, _>>()? {
                sources.extend(job.kernels(&Tuning::new(&device, &job.whole())));
            }
            sources.retain(|source| source.name.starts_with("select_"));
            assert_eq!(sources.len(), 5);
            compile(&device, sources)
        });
    }
    suite.test("memory/topk/gpu_scratch_is_foreseen", &[], scratch_is_foreseen);
    suite.test("cpu/topk/known", &[], known);
    suite.test("gpu/topk/known", &[Need::Gpu], known_on_a_gpu);
}

/// A k of any magnitude.
pub fn any_k(len: usize, random: &mut Rng) -> usize {
    (len as f64).powf(random.f64()).round() as usize
}

/// Both sides of each switch that k decides, on either device.
fn edges_of_k(len: usize) -> Vec<usize> {
    let edges = [0, 16, 32, 96, 256, 1_024, 2_048, len / 24, len / 8, len / 4, len - 1];
    edges.into_iter().flat_map(|k| [k, k + 1]).filter(|&k| k <= len).collect()
}

fn lengths(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    let edges = [1, 32, 63, 95, 191, 256, 512, 1_024, 4_096, 8_192, 18_432, 32_768];
    for len in edges.into_iter().flat_map(|len| [len, len + 1]) {
        let ks = [edges_of_k(len), vec![any_k(len, random), any_k(len, random)]].concat();
        for k in ks {
            let count = [1, 3, (60_000 / len).clamp(2, 700)][random.usize(..3)];
            cases.push(dense(types, count, len, random).head(k));
        }
    }
    cases
}

/// Every pattern, by each of a GPU's methods.
fn patterns(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let count = Pattern::ALL.len() + 3;
    [(200, 8), (3_001, 50), (20_011, 700), (40_003, 2_500)]
        .map(|(len, k)| dense(types, count, len, random).head(k))
        .into()
}

/// Enough items for a GPU's small blocks, several rounds and long strips, and for threads to share a row.
fn long(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut shapes = vec![(1, 900_001, 40), (3, 500_000, 60_000), (600, 1_500, 8), (1, 400_000, 399_000)];
    if matches!(backend, Backend::Gpu(..)) {
        shapes.extend([(1, 5_000_003, 384), (1, 5_000_003, 2_500_000), (270, 70_000, 3_000), (540, 17_001, 256)]);
        shapes.extend([(1, 20_000_001, 2_048), (140, 131_072, 2_048), (40, 9_000, 8_000), (5_000, 300, 30)]);
    }
    shapes.into_iter().map(|(count, len, k)| dense(types, count, len, random).head(k)).collect()
}

fn layouts(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let draw = |_| {
        let (len, mut shape) = (any_k(100_000, random), Vec::new());
        for _ in 0..random.usize(..3) {
            shape.push(random.usize(1..=(60_000 / len / shape.iter().product::<usize>()).clamp(2, 40)));
        }
        let axis = random.usize(..=shape.len());
        shape.insert(axis, len);
        let (lines, k) = match random.u8(..6) {
            0 => (Lines::Flattened, any_k(shape.iter().product(), random)),
            _ => (Lines::Axis(axis as isize), any_k(len, random)),
        };
        Batch::new(types, &shape, lines, random).head(k).scrambled(random)
    };
    let mut cases: Vec<_> = (0..80).map(draw).collect();
    let odd: [(&[usize], _); 4] = [(&[], 0), (&[], 1), (&[0, 4], 2), (&[3, 0], 0)];
    cases.extend(odd.map(|(shape, k)| Batch::new(types, shape, Lines::Axis(-1), random).head(k)));
    cases
}

/// Few blocks on every path. There are no guards, so that a stray read leaves its allocation.
fn for_the_sanitizer(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let shapes =
        [(9, 100, 7), (1, 2_000, 900), (3, 9_001, 50), (1, 40_003, 300), (2, 40_003, 2_100), (2, 33_000, 32_000)];
    let mut cases = shapes.map(|(count, len, k)| dense(types, count, len, random).head(k));
    cases.iter_mut().for_each(|batch| batch.case.guard = 0);
    cases.into()
}

fn scratch_is_foreseen() -> Outcome {
    let (random, mut faults) = (&mut Rng::with_seed(0), Vec::new());
    for (types, device) in MAIN_TYPES.into_iter().flat_map(|types| [(types, H100), (types, ARCHITECTURES[0])]) {
        for _ in 0..3_000 {
            let len = any_k(1 << 30, random);
            let batch = dense(types, any_k((1 << 30) / len, random), len, random).head(any_k(len, random));
            for batch in [batch.clone(), batch.scrambled(random)] {
                let job = batch.planned_job()?;
                let tuning = Tuning::new(&device, &job.whole());
                let (bytes, foreseen) = (job.scratch_bytes(&tuning)?, job.max_scratch_bytes(&tuning)?);
                faults.extend((bytes > foreseen).then(|| format!("{bytes} needed, {foreseen} foreseen: {batch:?}")));
            }
        }
    }
    let count = faults.len();
    verdict(faults.into_iter().take(6).collect(), &format!("some of {count} faults"))
}

const KEYS: [f32; 6] = [3.0, 8.0, f32::NAN, 3.0, 8.0, -1.0];

fn known() -> Outcome {
    let (mut best, mut indices, options) = ([0.0; 3], [0i64; 3], TopkOptions::new());
    ordina::topk(&KEYS, 3, &mut best, &mut indices, options)?;
    assert_eq!((best.map(f32::to_bits), indices), ([f32::NAN, 8.0, 8.0].map(f32::to_bits), [2, 1, 4]));

    let (mut row, mut row_indices) = (StridedMut::new(&mut best, &[1, 3])?, StridedMut::new(&mut indices, &[1, 3])?);
    ordina::topk(&Strided::new(&KEYS, &[2, 3])?, 1, &mut row, &mut row_indices, options.axis(0).largest(false))?;
    let smallest = ([3.0, 8.0, -1.0], [0, 0, 1]);
    assert_eq!((best, indices), smallest);

    assert_eq!(ordina::topk(&KEYS, 7, &mut best, &mut indices, options), Err(error::topk_count(7, 6)));
    let too_long = error::length_mismatch("sorted keys", 3, 2);
    assert_eq!(ordina::topk(&KEYS, 2, &mut best, &mut indices, options), Err(too_long));
    assert_eq!((best, indices), smallest);
    Ok(())
}

fn known_on_a_gpu() -> Outcome {
    let (stream, len) = (new_stream()?, 300_000);
    let keys = Buffer::from_slice(&stream, &Vec::from_iter((0..len).map(|at| (at % 100_000) as u32)))?;
    let (mut best, mut indices) = (Buffer::zeros(&stream, 4)?, Buffer::<i32>::zeros(&stream, 4)?);
    let mut scratch =
        Buffer::zeros(&stream, ScratchQuery::topk::<u32, i32>(&[len], 4, TopkOptions::new()).bytes(&stream.device())?)?;
    cuda::topk(stream.with_scratch(&mut scratch), &keys, 4, &mut best, &mut indices, TopkOptions::new())?;
    assert_eq!(best.to_vec()?, [99_999, 99_999, 99_999, 99_998]);
    assert_eq!(indices.to_vec()?, [99_999, 199_999, 299_999, 99_998]);
    let refused = ScratchQuery::topk::<u32, i32>(&[3], 4, TopkOptions::new()).bytes(&stream.device());
    assert_eq!(refused, Err(error::topk_count(4, 3)));
    Ok(())
}

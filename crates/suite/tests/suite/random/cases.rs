//! Each back end and tuning gives the oracle's bytes.

use fastrand::Rng;
use ordina_core::Error;
use ordina_core::KeyType::{self, I32, I64};
use ordina_cpu::InstructionSet;
use ordina_cuda::random::Tuning;

use super::case::{Case, Work};
use crate::backend::{Backend, this_gpu};
use crate::harness::{Need, Suite};
use crate::kernels::{ARCHITECTURES, H100, compile};
use crate::layout::Layout;
use crate::on_wgpu::DEVICES;
use crate::subject::{Gpu, Subject, far_apart, named};

/// Longer ones are left to the tunings that reach their paths sooner, and to the large tests.
pub const LONGEST: usize = 5_000_000;

/// Makes cases for a back end whose plan changes after these lengths.
type Draw = fn(&[usize], &mut Rng) -> Vec<Case>;

/// The first three depend on the tuning, and the next two on the GPU's instructions.
const GROUPS: [(&str, Draw); 6] = [
    ("thresholds", thresholds),
    ("batches", batches),
    ("ties", ties),
    ("lazy", lazy),
    ("shuffles", shuffles),
    ("types", types),
];

fn groups(variant: &str) -> &'static [(&'static str, Draw)] {
    match variant {
        "default" => &GROUPS,
        "turing" => &GROUPS[..5],
        _ => &GROUPS[..3],
    }
}

/// The lengths at which a variant is tried. A bucket that overflows makes the whole row slow.
fn within_reach(variant: &str, mut lengths: Vec<usize>) -> Vec<usize> {
    lengths.retain(|&len| len <= if ["default", "turing"].contains(&variant) { LONGEST } else { LONGEST / 10 });
    lengths
}

pub fn register(suite: &mut Suite) {
    for backend in Backend::with_tunings(Tuning::variants(&H100)) {
        let name = backend.name_for("random");
        if let Backend::Gpu(variant, _) = backend {
            let lengths = move || within_reach(variant, named(variant, Tuning::variants(&this_gpu())).thresholds());
            for &(group, draw) in groups(variant).iter().chain(&[("sanitize", sanitize as Draw)]) {
                backend.add_test(suite, format!("{name}/{group}"), move |random| draw(&lengths(), random));
            }
        } else if let Backend::Cpu(_, set) = backend {
            for (on_cpu, tuning) in ordina_cpu::random::Tuning::variants(set.unwrap_or(InstructionSet::best())) {
                if backend.is_slower_set() && on_cpu == "overflowing" {
                    continue;
                }
                for &(group, draw) in groups(on_cpu) {
                    backend.add_test(suite, format!("{name}/{on_cpu}/{group}"), move |random| {
                        let cases = draw(&within_reach(on_cpu, tuning.thresholds()), random);
                        cases.into_iter().map(|case| Case { on_cpu, ..case }).collect()
                    });
                }
            }
        } else if let Backend::Wgpu(number) = backend {
            for &(group, draw) in groups("default") {
                let lengths = move || DEVICES[number].1.thresholds();
                backend.add_test(suite, format!("{name}/{group}"), move |random| draw(&lengths(), random));
            }
        }
    }
    register_compilation(suite);
}

/// Every architecture compiles each kernel, and the types are scattered among them.
fn register_compilation(suite: &mut Suite) {
    let keys = [KeyType::F16, KeyType::Bf16, KeyType::I32, KeyType::F64, I64, KeyType::F32, KeyType::U8];
    for (device, key) in ARCHITECTURES.into_iter().zip(keys) {
        suite.test(format!("compile/sm_{}/random", device.architecture), &[Need::Nvrtc], move || {
            let random = &mut Rng::with_seed(0);
            let cases = [
                exact(key, None, 100, random),
                exact(KeyType::F64, None, 1 << 33, random),
                Case::new(Work::Lazy { key, start: 0, count: 1 }, 100, random),
                Case::new(Work::Shuffle { item_bytes: 12, is_in_place: true }, 1 << 24, random),
            ];
            cases.iter().try_for_each(|case| compile(&device, case.kernels(&far_apart(3), Gpu::default_on(device))?))
        });
    }
}

fn exact(key: KeyType, batch: Option<usize>, len: usize, random: &mut Rng) -> Case {
    Case::new(Work::Exact { key, batch }, len, random)
}

/// The CPU scatters items in three ways: within a wide output, within a narrow one, and in scratch.
fn in_each_home(batch: Option<usize>, len: usize, random: &mut Rng) -> [Case; 3] {
    [(I64, Layout::Dense), (I32, Layout::Padded), (I64, Layout::Stepped)]
        .map(|(key, layout)| Case { layouts: [layout; 2], ..exact(key, batch, len, random) })
}

fn thresholds(lengths: &[usize], random: &mut Rng) -> Vec<Case> {
    let around = lengths.iter().flat_map(|&len| [len, len + 1]);
    let between: Vec<_> = (0..20).map(|power| random.usize(1 << (power * 3 / 4)..=2 << (power * 3 / 4))).collect();
    let mut cases = Vec::new();
    for len in (0..20).chain(around).chain(between) {
        let homes = in_each_home(None, len, random);
        cases.extend(if len < 1 << 20 { &homes[..] } else { &homes[len % 2..][..1] }.iter().cloned());
    }
    cases
}

fn batches(lengths: &[usize], random: &mut Rng) -> Vec<Case> {
    let around = lengths.iter().filter(|&&len| len < 110_000).flat_map(|&len| [len, len + 1]);
    let mut cases = Vec::new();
    for len in [0, 1, 2, 3, 5, 8, 31, 64, 181, 1000, 2303, 9001].into_iter().chain(around) {
        for batch in [0, 1, 2, 7, random.usize(100_000..400_000) / len.max(1)] {
            cases.push(exact([I32, I64][random.usize(..2)], Some(batch), len, random));
        }
    }
    // So many that blocks are filled with short rows, and threads take long ones whole.
    cases.extend([(250_001, 3), (20_000, 64), (37, 35_001)].map(|(batch, len)| exact(I32, Some(batch), len, random)));
    cases
}

/// With one bit, words tie at every depth and buckets overflow. With more, ties are about as common as among 2^32
/// items.
fn ties(_: &[usize], random: &mut Rng) -> Vec<Case> {
    let one_bit = [(3000, 2), (2000, 6), (50, 15), (50, 17), (3, 333), (1, 5000)].map(|shape| (1, shape));
    let more = [(40, 700), (3, 4000), (2, 20_000), (1, 40_000)].map(|shape| (14, shape));
    let mut cases = Vec::new();
    for (word_bits, (batch, len)) in one_bit.into_iter().chain(more) {
        cases.extend(in_each_home(Some(batch), len, random).map(|case| Case { word_bits, ..case }));
    }
    cases
}

/// The longest permutation that `key` holds, up to `most`.
pub fn longest(key: KeyType, most: usize) -> usize {
    if let Err(Error::NarrowType { longest, .. }) = key.check_holds(most as u64) { longest as usize } else { most }
}

fn types(_: &[usize], random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for key in KeyType::ALL {
        let len = longest(key, 70_000);
        cases.extend([exact(key, None, len, random), exact(key, Some(3), len, random)]);
        cases.push(exact(key, Some(9), len.min(100), random));
        cases.push(Case::new(Work::Lazy { key, start: 0, count: len }, len, random));
    }
    cases
}

fn lazy(_: &[usize], random: &mut Rng) -> Vec<Case> {
    let powers = (0..=63).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
    let mut lengths: Vec<usize> = powers.filter(|&len| len < 1 << 63).collect();
    lengths.extend((1..64).map(|power| random.usize(..1 << power)));
    let mut cases = Vec::new();
    for len in lengths {
        let count = len.min([0, 1, 256, 700][random.usize(..4)]);
        for start in [0, random.usize(..=len - count), len - count] {
            cases.push(Case::new(Work::Lazy { key: I64, start: start as u64, count }, len, random));
        }
    }
    cases.push(Case::new(Work::Lazy { key: I64, start: 5, count: 1_200_003 }, 1 << 40, random));
    cases
}

fn shuffles(_: &[usize], random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for (item_bytes, is_in_place) in
        [1, 2, 4, 8, 12, 16, 48, 4099].into_iter().flat_map(|bytes| [(bytes, false), (bytes, true)])
    {
        for len in [0, 1, 2, 300, 5_000, 150_001].into_iter().filter(|len| len * item_bytes < 1 << 22) {
            cases.push(Case::new(Work::Shuffle { item_bytes, is_in_place }, len, random));
        }
    }
    cases
}

/// Few enough for compute-sanitizer, which sees the ends of arrays that have no guards.
fn sanitize(_: &[usize], random: &mut Rng) -> Vec<Case> {
    let mut cases = [(1, 1001), (700, 7), (2, 9001), (1, 140_001)]
        .map(|(batch, len)| exact(I64, Some(batch), len, random))
        .to_vec();
    cases.extend([(1, 300), (14, 9001)].map(|(word_bits, len)| Case { word_bits, ..exact(I64, None, len, random) }));
    cases.push(Case::new(Work::Lazy { key: I64, start: 3, count: 1000 }, 5000, random));
    cases.push(Case::new(Work::Shuffle { item_bytes: 12, is_in_place: true }, 1001, random));
    cases.into_iter().map(|case| Case { guard: 0, skipped: 0, ..case }).collect()
}

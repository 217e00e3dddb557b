//! What the GPU back end plans for rows and segments: scratch and kernels. None of this needs a GPU.

use std::collections::HashSet;

use fastrand::Rng;
use ordina_core::{KeyType, PayloadType};
use ordina_cuda::runtime::Properties;
use ordina_cuda::sort::{Tuning, rows, segments};

use super::batch::{Batch, Lines};
use super::case::{Place, Types, label, shape};
use super::rows::{ARGSORT, MAIN_TYPES, PAIRS, dense};
use super::segments::with_offsets;
use crate::backend::Thresholds;
use crate::harness::{Need, Outcome, Suite, verdict};
use crate::kernels::{ARCHITECTURES, H100, compile};
use crate::memory::limit;

const WIDEST: Types = (KeyType::U64, PayloadType::Values(16));

/// Makes a call on `count` lines of `len` items.
type Make = fn(Types, usize, usize, &mut Rng) -> Batch;

pub fn register(suite: &mut Suite) {
    let kinds: [(_, Make, Thresholds, _); 2] =
        [("rows", dense, rows::thresholds, ARGSORT), ("segments", planned_segments, segments::thresholds, PAIRS)];
    for (kind, make, thresholds, usual) in kinds {
        suite.test(format!("memory/{kind}/gpu_scratch_is_limited_and_foreseen"), &[], move || scratch(make));
        let elsewhere = ARCHITECTURES.into_iter().filter(|device| device.architecture != H100.architecture);
        let on_hopper = [usual, WIDEST, (KeyType::Bf16, PayloadType::None)].map(|types| (H100, types));
        for (device, types) in on_hopper.into_iter().chain(elsewhere.map(|device| (device, usual))) {
            let name = format!("compile/sm_{}/{kind}/{}", device.architecture, label(types));
            let is_thorough = device.architecture == H100.architecture && types == usual;
            suite.test(name, &[Need::Nvrtc], move || compile_all(&device, types, make, thresholds, is_thorough));
        }
    }
}

/// A plan cannot depend on the values of the offsets.
fn planned_segments(types: Types, count: usize, len: usize, random: &mut Rng) -> Batch {
    with_offsets(types, count * len, vec![0; count + 1], random)
}

/// Dense arrays keep to the limit, and a query made beforehand covers every layout.
fn scratch(make: Make) -> Outcome {
    let random = &mut Rng::with_seed(0);
    let sizes = |most: u32| (0..=most).flat_map(|power| [1usize << power, (1 << power) + 1, 3 << power]);
    let shapes: Vec<_> = sizes(20).step_by(4).flat_map(|count| sizes(27).map(move |len| (count, len))).collect();
    let mut faults = Vec::new();
    for (types, device) in MAIN_TYPES.into_iter().chain([WIDEST]).zip([H100, ARCHITECTURES[0]].iter().cycle()) {
        for &(count, len) in shapes.iter().filter(|(count, len)| count * len < 1 << 31) {
            let batch = make(types, count, len, random);
            for (batch, is_dense) in [(batch.clone(), true), (batch.scrambled(random), false)] {
                let job = batch.planned_job()?;
                let tuning = Tuning::new(device, &job.whole());
                let (bytes, foreseen) = (job.scratch_bytes(&tuning)?, job.max_scratch_bytes(&tuning)?);
                // Segments also take a list.
                let bins = if matches!(batch.lines, Lines::Segments(_)) { 8 * count } else { 0 };
                let allowed = limit(types.0, types.1, count * len, batch.case.sorted_keys != Place::Declined) + bins;
                if bytes > foreseen || (is_dense && foreseen > allowed) {
                    faults.push(format!("{bytes} needed, {foreseen} foreseen, {allowed} allowed if dense: {batch:?}"));
                }
            }
        }
    }
    let count = faults.len();
    verdict(faults.into_iter().step_by(count / 6 + 1).collect(), &format!("some of {count} faults"))
}

fn compile_all(device: &Properties, types: Types, make: Make, thresholds: Thresholds, is_thorough: bool) -> Outcome {
    let random = &mut Rng::with_seed(0);
    let lengths = thresholds(&shape(types, 0), &Tuning::new(device, &shape(types, 0)));
    let mut sources = HashSet::new();
    // The network is compiled for each power of two, of which the greatest is a threshold.
    let powers = (0..14).filter(|_| is_thorough).map(|power| 1 << power);
    for len in lengths.into_iter().filter(|&len| len < 1 << 24).flat_map(|len| [len, len + 1]).chain(powers).chain([27])
    {
        let mut batches = vec![make(types, 1_001, len, random)];
        if is_thorough {
            batches.extend([make(types, 3, len, random), make(types, 1_001, len, random).scrambled(random)]);
        }
        for batch in batches {
            let job = batch.planned_job()?;
            sources.extend(job.kernels(&Tuning::new(device, &job.whole())));
        }
    }
    assert!(!sources.is_empty(), "no kernel to compile");
    compile(device, sources)
}

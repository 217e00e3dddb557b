//! What can be checked without a device: every shader is valid and can be translated, and scratch is within its limit.

use std::collections::{HashMap, HashSet};

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use ordina_core::{IndexType, Job, KeyType, PayloadType};
use ordina_dispatch::{Layout, Operation};
use ordina_wgpu::{Plan, Region, Shader, Tuning};

use super::{draw, operations};
use crate::harness::{Outcome, Suite, generator, is_set};
use crate::memory::limit;
use crate::on_wgpu::regions;

const MAX_BINDING: usize = 1 << 31;

pub fn register(suite: &mut Suite) {
    suite.test("wgpu/plans/shaders_translate", &[], shaders_translate);
    suite.test("wgpu/plans/scratch_is_limited", &[], scratch_is_limited);
}

/// For WebGPU's default limits.
fn default_tuning(has_subgroups: bool) -> Tuning {
    Tuning::new(&wgpu::Limits::defaults(), has_subgroups)
}

/// It takes the first few forms of each kernel that the calls meet.
fn shaders_translate() -> Outcome {
    let most = if is_set("ORDINA_WGPU_GROUPS") { usize::MAX } else { 8 };
    let (random, mut shaders) = (&mut generator("shaders"), HashMap::<_, HashSet<_>>::new());
    let mut add = |shader: &Shader| {
        let forms = shaders.entry(shader.label()).or_default();
        forms.extend((forms.len() < most).then(|| shader.clone()));
    };
    for (operation, rank) in operations().flat_map(|operation| (0..130).map(move |turn| (operation, turn % 13))) {
        let (call, tuning) = (
            draw(operation, rank, random),
            Tuning { max_chunks: 7, max_compared_by_thread: [2, 4096][rank / 2 % 2], ..default_tuning(rank % 2 == 1) },
        );
        let (regions, spans) = regions(&call.prepare().before);
        let mut list = |job: Job<'_>| Plan::of(job, &tuning, &regions).map(|plan| plan.shaders().for_each(&mut add));
        let _unsupported = call.with_job(&spans, &mut list);
    }
    let sources = Vec::from_iter(shaders.values().flatten().map(Shader::source));
    for file in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/../wgpu/shaders/**/*.wgsl"))? {
        let file = file?;
        // Loops are unrolled, so a file is known by its opening comment.
        let text = std::fs::read_to_string(&file)?.lines().next().unwrap_or_default().to_owned();
        assert!(sources.iter().any(|source| source.contains(&text)), "no call reaches {}", file.display());
    }
    sources.iter().try_for_each(|source| translate(source))
}

fn translate(source: &str) -> Outcome {
    let module = naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let capabilities = if source.contains("subgroupAdd") { Capabilities::SUBGROUP } else { Capabilities::empty() };
    let info = Validator::new(ValidationFlags::all(), capabilities)
        .validate(&module)
        .map_err(|error| error.emit_to_string(source))?;

    let (limits, globals) = (wgpu::Limits::defaults(), || module.global_variables.iter().map(|(_, global)| global));
    let shared = globals().filter(|global| global.space == naga::AddressSpace::WorkGroup);
    let shared_bytes: u32 =
        shared.map(|global| module.types[global.ty].inner.size(module.to_ctx()).next_multiple_of(16)).sum();
    assert!(shared_bytes <= limits.max_compute_workgroup_storage_size, "{shared_bytes} bytes of workgroup memory");
    let buffers = globals().filter(|global| matches!(global.space, naga::AddressSpace::Storage { .. })).count();
    assert!(buffers <= limits.max_storage_buffers_per_shader_stage as usize, "{buffers} storage buffers");

    let for_metal = msl::Options { lang_version: (2, 3), fake_missing_bindings: true, ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &for_metal, &Default::default())?;
    let for_dx12 =
        hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, fake_missing_bindings: true, ..Default::default() };
    let dx12 = hlsl::Writer::new(&mut String::new(), &for_dx12, &Default::default()).write(&module, &info, None)?;
    assert!(metal.entry_point_names[0].is_ok() && dx12.entry_point_names[0].is_ok());
    Ok(())
}

/// The scratch of an operation on these arrays.
fn scratch_of(operation: Operation, inputs: &[Described<'_>], outputs: &[Described<'_>]) -> Outcome<usize> {
    let (mut layouts, mut regions) = (Vec::new(), Vec::new());
    for array in inputs.iter().chain(outputs) {
        layouts.push(array.map(|(buffer, key, shape)| {
            let layout = Layout::planned(buffer, shape, key.bytes(), Some(key));
            regions.push(Region {
                name: "array",
                address: layout.address.addr(),
                buffer,
                bytes: 0..layout.len() * key.bytes(),
            });
            layout
        }));
    }
    let (layouts, tuning) = (
        Vec::from_iter(layouts.iter().map(Option::as_ref)),
        Tuning { max_binding: MAX_BINDING, ..default_tuning(false) },
    );
    let (inputs, outputs) = layouts.split_at(inputs.len());
    Ok(operation
        .with_job(inputs, outputs, |job| Plan::of(job, &tuning, &regions).map(|plan| plan.scratch_bytes()))??)
}

/// An array's buffer, type and shape.
type Described<'a> = Option<(usize, KeyType, &'a [usize])>;

/// The limits are those of the CUDA back end.
fn scratch_is_limited() -> Outcome {
    use KeyType::*;
    // The last length is the most that a binding holds of 8-bit keys.
    let shapes = [1100, 4100, 1 << 22, 1 << 27].map(|row_len| [(1 << 27) / row_len, row_len]);
    let shapes = shapes.into_iter().chain([1 << 29, 1 << 30, 1 << 31].map(|len| [1, len]));
    for (key, shape @ [rows, row_len]) in shapes.flat_map(|shape| [U8, Bf16, F32, U64].map(|key| (key, shape))) {
        let len = rows * row_len;
        let fits = |key: KeyType| len * key.bytes() <= MAX_BINDING;
        if !fits(key) {
            continue;
        }
        let sort = || Operation::Sort { axis: Some(-1), descending: false, bits: None, check: false };
        let array = |buffer, key| Some((buffer, key, &shape[..]));
        let (keys, values) = (array(0, key), array(1, U32));
        let [alone, with_indices] = [PayloadType::None, PayloadType::Indices(IndexType::U32)];
        let mut calls = Vec::new();
        // In place, and then not.
        for (sorted, moved) in [(keys, values), (array(2, key), array(3, U32))] {
            calls.push(("sort", scratch_of(sort(), &[keys], &[sorted])?, limit(key, alone, len, true)));
            if fits(U32) {
                let bytes = scratch_of(sort(), &[keys, values], &[sorted, moved])?;
                calls.push(("pairs", bytes, limit(key, with_indices, len, true)));
            }
            if rows == 1 {
                let (shape, offsets) = ([len], Some((4, I64, &[1000][..])));
                let [keys, sorted] = [keys, sorted].map(|array| array.map(|(buffer, ..)| (buffer, key, &shape[..])));
                let bytes = scratch_of(sort(), &[keys, None, offsets], &[sorted])?;
                calls.push(("segments", bytes, limit(key, alone, len, true)));
            }
        }
        if fits(U32) {
            calls.push((
                "argsort",
                scratch_of(sort(), &[keys], &[None, values])?,
                limit(key, with_indices, len, false),
            ));
        }
        for k in [1, row_len / 128, row_len / 100] {
            let top = Operation::Topk { k, axis: Some(-1), largest: true, sorted: true, fill: 0, check: false };
            let bytes = scratch_of(top, &[keys], &[Some((2, key, &[rows, k])), Some((3, I64, &[rows, k]))])?;
            calls.push(("top-k", bytes, len * key.bytes() / 10 + (16 << 20)));
        }
        for (name, bytes, allowed) in calls {
            assert!(bytes <= allowed, "{name} of {shape:?} {key:?} takes {bytes} bytes, not {allowed}");
        }
    }
    Ok(())
}

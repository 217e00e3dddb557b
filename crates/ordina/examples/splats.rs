//! Sorts Gaussian splats by tile and depth in each frame, as a renderer does. A shader culls them and counts the rest, and
//! that count never leaves the GPU.
//!
//! Run it with `cargo run --release --features wgpu-30 --example splats`.

#[path = "common/any_gpu.rs"]
mod any_gpu;

use std::time::Instant;

use any_gpu::AnyGpu;
use ordina::SortOptions;
use ordina::wgpu::{Context, View};

const SPLATS: usize = 1_000_000;
const FRAMES: u32 = 10;
/// A key has the depth in its low word, as the bits of a positive float, and above that one of 64 × 64 tiles.
const KEY_BITS: u32 = 32 + 12;

const CULL: &str = "
@group(0) @binding(0) var<storage, read> splats: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> angle: f32;
@group(0) @binding(2) var<storage, read_write> count: atomic<u32>;
@group(0) @binding(3) var<storage, read_write> keys: array<vec2<u32>>;
@group(0) @binding(4) var<storage, read_write> ids: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= arrayLength(&splats) {
        return;
    }
    let splat = splats[id.x];
    let depth = splat.z * cos(angle) + splat.x * sin(angle) + 0.3;
    let on_screen = vec2(splat.x * cos(angle) - splat.z * sin(angle), splat.y) / depth;
    if depth > 0.01 && all(abs(on_screen) < vec2(1.0)) {
        let tile = min(vec2<u32>(on_screen * 32.0 + 32.0), vec2(63u));
        let at = atomicAdd(&count, 1u);
        keys[at] = vec2(bitcast<u32>(depth), tile.y * 64u + tile.x);
        ids[at] = id.x;
    }
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = AnyGpu::new()?;
    let (device, context, mut random) = (&gpu.device, Context::new(&gpu.device)?, fastrand::Rng::with_seed(1));
    let splats = gpu.upload(&Vec::from_iter((0..4 * SPLATS).map(|_| 2.0 * random.f32() - 1.0)));
    let (count, keys, ids) = (gpu.upload(&[0u32]), gpu.upload(&vec![0u64; SPLATS]), gpu.upload(&vec![0u32; SPLATS]));
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(CULL.into()),
    });
    let cull = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });

    for frame in 0..FRAMES {
        let (start, angle) = (Instant::now(), gpu.upload(&[0.1 * frame as f32]));
        let buffers = (0..).zip([&splats, &angle, &count, &keys, &ids]);
        let entries = &Vec::from_iter(
            buffers.map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }),
        );
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &cull.get_bind_group_layout(0),
            entries,
        });
        gpu.run(|encoder| {
            encoder.clear_buffer(&count, 0, None);
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&cull);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(SPLATS.div_ceil(64) as u32, 1, 1);
            drop(pass);

            let (mut keys, mut ids) = (View::<u64>::whole(&keys), View::<u32>::whole(&ids));
            ordina::wgpu::sort_prefix(
                context.on(encoder),
                &mut keys,
                &View::whole(&count),
                &mut ids,
                SortOptions::new().bits(0..KEY_BITS),
            )
        })?;
        let elapsed = start.elapsed();

        // A renderer would draw here. This reads the frame back only to check it.
        let visible = gpu.download::<u32>(&count)?[0] as usize;
        assert!(visible > 0 && gpu.download::<u64>(&keys)?[..visible].is_sorted());
        println!("frame {frame}: culled and sorted in {elapsed:.2?}, with {visible} splats visible");
    }
    Ok(())
}

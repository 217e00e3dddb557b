//! A device, and timing on it.

use std::time::{Duration, Instant};

use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, CommandEncoder};

use crate::Result;

/// A new pipeline can run at a fraction of its speed for some tenths of a second.
const WARM_UP: Duration = Duration::from_millis(500);
const RUNS: usize = 15;

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// A portable one has no subgroups, and WebGPU's default limits on all but the size of a buffer.
    pub fn new(is_portable: bool) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let own @ wgpu::Limits { max_buffer_size, max_storage_buffer_binding_size, .. } = adapter.limits();
        let (required_features, required_limits) = match is_portable {
            true => (
                wgpu::Features::empty(),
                wgpu::Limits { max_buffer_size, max_storage_buffer_binding_size, ..Default::default() },
            ),
            false => (adapter.features() & wgpu::Features::SUBGROUP, own),
        };
        let wanted = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
        println!("{}, {}", adapter.get_info().name, if is_portable { "portable" } else { "with its own limits" });
        Ok(Self { device, queue })
    }

    pub fn upload(&self, contents: &[u8]) -> Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    pub fn holds(&self, buffer: &Buffer, expected: &[u8]) -> Result<bool> {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage,
            mapped_at_creation: false,
        });
        self.run(|encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
            encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., drop);
            Ok(())
        })?;
        Ok(*copy.get_mapped_range(..)? == *expected)
    }

    /// The milliseconds from the start of recording until the commands have run.
    pub fn run(&self, record: impl FnOnce(&mut CommandEncoder) -> Result<()>) -> Result<f64> {
        let (start, mut encoder) = (Instant::now(), self.device.create_command_encoder(&Default::default()));
        record(&mut encoder)?;
        self.queue.submit([encoder.finish()]);
        // A thread that sleeps for the GPU may wake a tenth of a millisecond late.
        while !self.device.poll(wgpu::PollType::Poll)?.is_queue_empty() {}
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }
}

pub fn median(mut time: impl FnMut() -> Result<f64>) -> Result<f64> {
    // The first run may compile.
    time()?;
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        time()?;
    }
    let mut times = (0..RUNS).map(|_| time()).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[RUNS / 2])
}

//! What the examples need of wgpu besides Ordina: a device, and copies to and from it.

use std::error::Error;

use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, CommandEncoder};

pub struct AnyGpu {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
}

impl AnyGpu {
    /// Ordina needs no feature and no raised limit, but is faster with subgroups and the adapter's own limits.
    pub fn new() -> Result<Self, Box<dyn Error>> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let (required_features, required_limits) = (adapter.features() & wgpu::Features::SUBGROUP, adapter.limits());
        let wanted = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
        println!("Device: {}, through wgpu on {}", adapter.get_info().name, adapter.get_info().backend);
        Ok(Self { device, queue })
    }

    pub fn upload<T: bytemuck::NoUninit>(&self, items: &[T]) -> Buffer {
        let (contents, usage) =
            (bytemuck::cast_slice(items), BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    /// Records, submits and waits.
    pub fn run(&self, record: impl FnOnce(&mut CommandEncoder) -> ordina::Result<()>) -> ordina::Result<()> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder)?;
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("it has no time limit");
        Ok(())
    }

    pub fn download<T: bytemuck::Pod>(&self, buffer: &Buffer) -> Result<Vec<T>, Box<dyn Error>> {
        let (size, usage) = (buffer.size().max(4), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let copy =
            self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        self.run(|encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
            encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., drop);
            Ok(())
        })?;
        Ok(bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..)?))
    }
}

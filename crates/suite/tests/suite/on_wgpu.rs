//! wgpu's devices, and a call's arrays on one.

use std::ptr;
use std::sync::LazyLock;

use ordina_core::{Error, Result, Span};
use ordina_wgpu::{Context, Plan, Region, Tuning, Wgpu};
use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, CommandEncoder};

use crate::guarded::Guarded;
use crate::harness::Outcome;
use crate::subject::Prepared;

pub static ADAPTER: LazyLock<Result<wgpu::Adapter, String>> = LazyLock::new(|| {
    // Not OpenGL, unless `WGPU_BACKEND` asks for it. A device has one lock there, and wgpu panics in a thread that has
    // waited six seconds while others compile their shaders.
    let backends = wgpu::Backends::PRIMARY;
    let wanted = wgpu::InstanceDescriptor { backends, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let instance = wgpu::Instance::new(wanted.with_env());
    let options =
        wgpu::RequestAdapterOptions { power_preference: wgpu::PowerPreference::HighPerformance, ..Default::default() };
    pollster::block_on(instance.request_adapter(&options)).map_err(|_| "wgpu has no adapter".into())
});

/// A device with WebGPU's default limits and no features, and one with all that the adapter has.
pub static DEVICES: [(&str, LazyLock<Device>); 2] =
    [("portable", LazyLock::new(|| Device::new(false))), ("native", LazyLock::new(|| Device::new(true)))];

pub struct Device {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    context: Context,
}

impl Device {
    fn new(is_native: bool) -> Self {
        let (adapter, mut wanted) = (ADAPTER.as_ref().expect("the test needs it"), wgpu::DeviceDescriptor::default());
        if is_native {
            (wanted.required_features, wanted.required_limits) =
                (adapter.features() & wgpu::Features::SUBGROUP, adapter.limits());
        }
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).expect("the adapter offers that");
        // With few chunks, short inputs have workgroups that take several tiles, and with a narrow grid they fold it.
        let tuning = Tuning {
            max_chunks: 7,
            // So that narrow slices are compared both ways.
            max_compared_by_thread: if is_native { 10 } else { 4096 },
            max_grid_width: 256,
            // Two rounds of merging and one, so that short inputs also take radix passes.
            max_merged_len: if is_native { 20_000 } else { 2_500 },
            ..*Context::new(&device).expect("it has the default limits").tuning()
        };
        Self { context: Context::with_tuning(&device, tuning), device, queue }
    }

    /// It is padded to whole words.
    pub fn upload<T: bytemuck::NoUninit>(&self, items: &[T]) -> Buffer {
        let (contents, usage) = (bytemuck::cast_slice(items), BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    pub fn encoder(&self) -> CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Runs the encoder's commands, and returns what the buffers then hold.
    pub fn finish<T: bytemuck::Pod>(&self, mut encoder: CommandEncoder, buffers: &[&Buffer]) -> Outcome<Vec<Vec<T>>> {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let copies = Vec::from_iter(buffers.iter().map(|buffer| {
            let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: buffer.size().max(4),
                usage,
                mapped_at_creation: false,
            });
            encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, buffer.size());
            copy
        }));
        let submission_index = Some(self.queue.submit([encoder.finish()]));
        // Another thread's poll may be the one that maps them.
        let (sender, mapped) = std::sync::mpsc::channel();
        for copy in &copies {
            let sender = sender.clone();
            copy.map_async(wgpu::MapMode::Read, .., move |outcome| drop(sender.send(outcome)));
        }
        self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
        mapped.iter().take(copies.len()).collect::<Result<(), _>>()?;
        copies.iter().map(|copy| Ok(bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..)?))).collect()
    }

    /// The lengths at which a sort's plan changes.
    pub fn thresholds(&self) -> Vec<usize> {
        self.context.tuning().thresholds()
    }

    /// Whether wgpu has such a call, and the device can bind its arrays.
    pub fn offers(&self, prepared: &Prepared<'_>) -> bool {
        let (regions, spans) = regions(&prepared.before);
        let planned =
            prepared.subject.with_job(&spans, &mut |job| Plan::of(job, self.context.tuning(), &regions).map(drop));
        !matches!(planned, Err(Error::Unsupported { .. } | Error::BindingLimit { .. }))
    }

    /// Runs a call and judges it.
    pub fn check(&self, prepared: &Prepared<'_>) -> Outcome {
        let buffers = Vec::from_iter(prepared.before.iter().map(|array| self.upload(array.whole())));
        let (buffers, (regions, spans), mut encoder) =
            (Vec::from_iter(&buffers), regions(&prepared.before), self.encoder());
        let backend = Wgpu::new(&self.context, &mut encoder, &regions, &buffers);
        let tuning = Tuning { word_bits: prepared.subject.word_bits(), ..*self.context.tuning() };
        let returned =
            prepared.subject.with_job(&spans, &mut |job| backend.record_plan(&Plan::of(job, &tuning, &regions)?));
        let mut after = prepared.before.clone();
        for (array, bytes) in after.iter_mut().map(Guarded::whole_mut).zip(self.finish::<u8>(encoder, &buffers)?) {
            array.copy_from_slice(&bytes[..array.len()]);
        }
        prepared.judge(returned.map(|()| String::new()).map_err(Into::into), &after, "on wgpu")
    }
}

/// Each array with its guards as a buffer of its own, and the made-up addresses of their insides.
pub fn regions(arrays: &[Guarded]) -> (Vec<Region>, Vec<Span>) {
    let place = |(buffer, array): (usize, &Guarded)| {
        let address = (buffer + 1) << 40;
        let inside =
            Span { address: ptr::without_provenance_mut(address + array.inside.start), len: array.inside.len() };
        (Region { name: "array", address, buffer, bytes: 0..array.whole().len() }, inside)
    };
    arrays.iter().enumerate().map(place).unzip()
}

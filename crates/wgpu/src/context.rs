//! What calls on one device share: their pipelines and their scratch buffers.

use std::collections::HashMap;
use std::num::NonZero;
use std::pin::pin;
use std::sync::{Mutex, PoisonError};
use std::task::{self, Poll, Waker};

use ordina_core::{Result, error};
use wgpu::util::DeviceExt;

use crate::Tuning;
use crate::plan::{Memory, Plan, Region, Shader};

/// A device, with what Ordina keeps on it.
pub struct Context {
    device: wgpu::Device,
    tuning: Tuning,
    params_alignment: usize,
    pipelines: Mutex<HashMap<Shader, Pipeline>>,
    /// From the largest. Every call uses the same ones: the queue runs one command buffer after another, and a call leaves
    /// nothing in them that it needs later.
    scratch: Mutex<Vec<wgpu::Buffer>>,
}

#[derive(Clone)]
struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

impl Context {
    /// Fails if the device has less than WebGPU's default limits for compute shaders.
    pub fn new(device: &wgpu::Device) -> Result<Self> {
        let (limits, least) = (device.limits(), wgpu::Limits::defaults());
        let is_enough = limits.max_compute_workgroup_storage_size >= least.max_compute_workgroup_storage_size
            && limits.max_compute_invocations_per_workgroup >= least.max_compute_invocations_per_workgroup
            && limits.max_compute_workgroup_size_x >= least.max_compute_workgroup_size_x
            && limits.max_compute_workgroups_per_dimension >= least.max_compute_workgroups_per_dimension
            && limits.max_storage_buffers_per_shader_stage >= least.max_storage_buffers_per_shader_stage;
        if !is_enough {
            return Err(error::unsupported("a device with less than WebGPU's default limits for compute shaders"));
        }
        let tuning = Tuning::new(&limits, device.features().contains(wgpu::Features::SUBGROUP));
        Ok(Self::with_tuning(device, tuning.for_adapter(&device.adapter_info())))
    }

    /// For a test or a benchmark. The tuning must be within the device's features and limits.
    pub fn with_tuning(device: &wgpu::Device, tuning: Tuning) -> Self {
        let params_alignment = device.limits().min_uniform_buffer_offset_alignment as usize;
        Self {
            device: device.clone(),
            tuning,
            params_alignment,
            pipelines: Mutex::default(),
            scratch: Mutex::default(),
        }
    }

    /// What its plans are made for.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// How many pipelines it has made.
    pub fn pipeline_count(&self) -> usize {
        self.pipelines.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    /// Lets go of the scratch buffers. wgpu frees them once the commands that use them have run.
    pub fn trim(&self) {
        self.scratch.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// Records the plan's dispatches as one compute pass. `buffers` has those that its regions number.
    pub(crate) fn record(
        &self,
        plan: &Plan<'_>,
        regions: &[Region],
        buffers: &[&wgpu::Buffer],
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        if plan.dispatches.is_empty() {
            return Ok(());
        }
        let scratch = self.scratch_for(&plan.scratch)?;
        let (mut words, mut starts) = (Vec::new(), Vec::new());
        for dispatch in &plan.dispatches {
            starts.push(4 * words.len());
            words.extend(&dispatch.words);
            words.resize(words.len().next_multiple_of(self.params_alignment / 4), 0u32);
        }
        if 4 * words.len() as u64 > self.device.limits().max_buffer_size {
            return Err(error::unsupported(
                "a call with so many positions or keys that their parameters fill a buffer",
            ));
        }
        let (label, contents, usage) =
            (Some("ordina params"), bytemuck::cast_slice(&words), wgpu::BufferUsages::UNIFORM);
        let params = self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label, contents, usage });

        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("ordina"), timestamp_writes: None });
        for (dispatch, start) in plan.dispatches.iter().zip(starts) {
            let Pipeline { pipeline, layout } = &self.pipeline(&dispatch.shader);
            let storage = dispatch.memories.iter().map(|&memory| match memory {
                Memory::Given(region) => (buffers[regions[region].buffer], plan.bound(region)),
                Memory::Scratch(number) => (&scratch[number], 0..plan.scratch[number]),
            });
            let bound =
                [(&params, start..start + 4 * dispatch.words.len().next_multiple_of(4))].into_iter().chain(storage);
            let entries = Vec::from_iter((0..).zip(bound).map(|(binding, (buffer, bytes))| {
                let (offset, size) = (bytes.start as u64, NonZero::new(bytes.len() as u64));
                wgpu::BindGroupEntry {
                    binding,
                    resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size }),
                }
            }));
            pass.set_pipeline(pipeline);
            pass.set_bind_group(
                0,
                &self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }),
                &[],
            );
            match dispatch.grid_in {
                None => pass.dispatch_workgroups(dispatch.grid[0], dispatch.grid[1], 1),
                Some(number) => pass.dispatch_workgroups_indirect(&scratch[number], 0),
            }
        }
        Ok(())
    }

    /// A buffer for each of these sizes.
    fn scratch_for(&self, sizes: &[usize]) -> Result<Vec<wgpu::Buffer>> {
        let mut kept = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        let mut by_size = Vec::from_iter(0..sizes.len());
        by_size.sort_by_key(|&number| std::cmp::Reverse(sizes[number]));
        let mut chosen = vec![None; sizes.len()];
        for (rank, number) in by_size.into_iter().enumerate() {
            if kept.get(rank).is_none_or(|buffer| buffer.size() < sizes[number] as u64) {
                // A length that grows a little each frame then seldom needs a new buffer.
                let buffer = self
                    .allocate((sizes[number] + sizes[number] / 16).next_multiple_of(4).min(self.tuning.max_binding))?;
                if rank == kept.len() { kept.push(buffer) } else { kept[rank] = buffer }
            }
            chosen[number] = Some(kept[rank].clone());
        }
        Ok(chosen.into_iter().flatten().collect())
    }

    fn allocate(&self, bytes: usize) -> Result<wgpu::Buffer> {
        let (label, size, usage) =
            (Some("ordina scratch"), bytes as u64, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT);
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer =
            self.device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false });
        // Only a browser answers later, and a call may not wait for that.
        match pin!(scope.pop()).poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(_)) => Err(error::out_of_memory(bytes)),
            _ => Ok(buffer),
        }
    }

    fn pipeline(&self, shader: &Shader) -> Pipeline {
        let pipelines = || self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = pipelines().get(shader) {
            return pipeline.clone();
        }
        // Other threads go on while this one compiles.
        let pipeline = self.compile(shader);
        pipelines().entry(shader.clone()).or_insert(pipeline).clone()
    }

    fn compile(&self, shader: &Shader) -> Pipeline {
        let (device, label) = (&self.device, Some(shader.label()));
        let storage =
            shader.bindings.iter().map(|binding| wgpu::BufferBindingType::Storage { read_only: !binding.is_writable });
        let entries = Vec::from_iter((0..).zip([wgpu::BufferBindingType::Uniform].into_iter().chain(storage)).map(
            |(binding, ty)| {
                let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
                wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
            },
        ));
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let whole = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(shader.source().into()) };
        // The counter that wgpu would put into each loop keeps drivers from unrolling it.
        let (force_loop_bounding, bounds_checks) = (false, !shader.kernel.is_in_bounds);
        let checks =
            wgpu::ShaderRuntimeChecks { force_loop_bounding, bounds_checks, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: every loop of ours ends, whatever the buffers hold. Accesses are checked, but for a kernel that says why its
        // indices are in bounds.
        let module = unsafe { device.create_shader_module_trusted(source, checks) };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&whole)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Pipeline { pipeline, layout }
    }
}

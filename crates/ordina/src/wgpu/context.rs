//! A device, and recording a call into one of its encoders.

use std::fmt;

use ordina_core::{Job, error};
use ordina_wgpu::Region;

use super::BufferUse;
use crate::Result;
use crate::array::RawArray;

/// What Ordina keeps for one device: its compiled shaders, and scratch buffers that every call shares. Make one, and keep it.
/// Any number of threads may use it.
pub struct Context(ordina_wgpu::Context);

/// An encoder to record one call into.
#[must_use]
pub struct Launch<'a> {
    context: &'a ordina_wgpu::Context,
    encoder: &'a mut wgpu::CommandEncoder,
}

impl Context {
    /// It uses subgroups, and limits above the default ones, if the device was made with them.
    ///
    /// # Errors
    ///
    /// If the device has less than WebGPU's default limits for compute shaders.
    pub fn new(device: &wgpu::Device) -> Result<Self> {
        ordina_wgpu::Context::new(device).map(Self)
    }

    /// The first argument of a call. The encoder and the call's buffers must belong to this context's device.
    pub fn on<'a>(&'a self, encoder: &'a mut wgpu::CommandEncoder) -> Launch<'a> {
        Launch { context: &self.0, encoder }
    }

    /// How many pipelines it has made. A call with the types and the kind of shape of an earlier one makes none.
    pub fn pipeline_count(&self) -> usize {
        self.0.pipeline_count()
    }

    /// Lets go of the scratch buffers, which otherwise stay as large as the largest call has needed.
    pub fn trim(&self) {
        self.0.trim();
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Context").finish_non_exhaustive()
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Launch").finish_non_exhaustive()
    }
}

/// Each array of a call, under the name that errors give it.
pub(super) trait Arrays<'l>: IntoIterator<Item = (&'static str, &'l RawArray<'l>)> {}

impl<'l, T: IntoIterator<Item = (&'static str, &'l RawArray<'l>)>> Arrays<'l> for T {}

impl Launch<'_> {
    pub(super) fn run<'l>(self, job: Job<'_>, arrays: impl Arrays<'l>) -> Result<()> {
        self.with_backend(arrays, |backend| backend.record(job))
    }

    /// Checks the arrays' buffers, and then gives `record` a back end that has them.
    pub(super) fn with_backend<'l>(
        self,
        arrays: impl Arrays<'l>,
        record: impl FnOnce(ordina_wgpu::Wgpu<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut uses, mut regions, mut buffers) = (Vec::<&BufferUse>::new(), Vec::<Region>::new(), Vec::new());
        for (name, raw) in arrays {
            let used = raw.in_buffer.as_ref().expect("every array of wgpu's is a view");
            // An array that is sorted in place may be listed twice.
            if uses.iter().any(|other| std::ptr::eq(*other, used)) {
                continue;
            }
            let bytes = used.checked_bytes(name, self.context.tuning())?;
            let buffer = buffers.iter().position(|&other| other == used.buffer).unwrap_or(buffers.len());
            buffers.extend((buffer == buffers.len()).then_some(used.buffer));
            let region = Region { name, address: used.address, buffer, bytes };
            for (other, other_use) in regions.iter().zip(&uses) {
                check_apart([(&region, used.is_output), (other, other_use.is_output)])?;
            }
            uses.push(used);
            regions.push(region);
        }
        if cfg!(target_family = "wasm") {
            let written = regions.iter().zip(&uses).filter(|(_, used)| used.is_output);
            written.map(|(output, _)| output.buffer).try_for_each(|buffer| check_all_apart(&regions, buffer))?;
        }
        record(ordina_wgpu::Wgpu::new(self.context, self.encoder, &regions, &buffers))
    }
}

impl BufferUse<'_> {
    /// Where it lies in its buffer, once a shader is known to be able to bind that.
    fn checked_bytes(&self, name: &'static str, tuning: &ordina_wgpu::Tuning) -> Result<std::ops::Range<usize>> {
        let Self { buffer, offset, bytes, .. } = *self;
        let refuse = |value, rule| Err(error::invalid_value(name, value, rule));
        // Shaders read whole words.
        let end = offset.saturating_add(bytes as u64).saturating_add(3) & !3;
        if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
            refuse(
                format!("in a buffer whose usage is {:?}", buffer.usage()),
                "in one whose usage includes STORAGE".into(),
            )
        } else if end > buffer.size() || usize::try_from(end).is_err() {
            refuse(format!("in a buffer of {} bytes", buffer.size()), format!("in one of at least {end}"))
        } else if !offset.is_multiple_of(tuning.binding_alignment as u64) {
            Err(error::misaligned(name, offset as usize, tuning.binding_alignment))
        } else {
            Ok(offset as usize..offset as usize + bytes)
        }
    }
}

/// All views of a buffer that is written are bound as writable, and a browser lets no two such bindings overlap.
fn check_all_apart(regions: &[Region], buffer: usize) -> Result<()> {
    let within = || regions.iter().filter(|region| region.buffer == buffer);
    within()
        .enumerate()
        .try_for_each(|(at, new)| within().take(at).try_for_each(|old| check_apart([(new, true), (old, true)])))
}

/// Each region comes with whether it is an output.
fn check_apart([(new, is_new_written), (old, is_old_written)]: [(&Region, bool); 2]) -> Result<()> {
    let (output, other) = if is_new_written { (new.name, old.name) } else { (old.name, new.name) };
    let meet =
        |starts: [usize; 2]| starts[0].max(starts[1]) < (starts[0] + new.bytes.len()).min(starts[1] + old.bytes.len());
    if meet([new.address, old.address]) {
        // Only a 32-bit program can have views that are together longer than its addresses.
        Err(error::too_long(new.name, new.bytes.len()))
    } else if new.buffer != old.buffer
        || !(is_new_written || is_old_written)
        || !meet([new.bytes.start, old.bytes.start])
    {
        Ok(())
    } else if new.bytes == old.bytes {
        Err(error::invalid_value(
            output,
            format!("a second view of `{other}`"),
            "apart from it; to sort in place, pass one `&mut` view".into(),
        ))
    } else {
        Err(error::overlap(output, other))
    }
}

//! What every entry point does once it has read its arguments: it finds the device, and then runs the operation or says
//! how much scratch that needs.

use std::ffi::c_void;

use ordina_core::{Backend, Job, Result, Span};
use ordina_dispatch::{Executor, Layout, Operation, Place, Streams, gpu};

use crate::status::invalid;
use crate::tensor::{Tensor, WithSize, sized};

/// `ordina_execution`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Execution {
    pub stream: *mut c_void,
    pub scratch: *mut u8,
    pub scratch_bytes: usize,
    pub scratch_query: *mut usize,
}

/// A `const ordina_execution *`. Only C can make one, so it and all that it points to are valid for the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ExecutionPointer(*const WithSize<Execution>);

impl ExecutionPointer {
    /// Runs `operation` on tensors in the order that it lists them.
    pub fn run(
        self,
        operation: &Operation,
        inputs: &mut [Option<Tensor>],
        outputs: &mut [Option<Tensor>],
    ) -> Result<()> {
        // SAFETY: the C caller vouches for its execution and its tensors, and any bits are a valid `Execution`.
        unsafe { sized("execution", self.0)?.run(operation, inputs, outputs) }
    }
}

impl Execution {
    /// # Safety
    ///
    /// The tensors and the scratch are memory of their device, the stream is of its primary context, and the query can
    /// be written.
    unsafe fn run(
        self,
        operation: &Operation,
        inputs: &mut [Option<Tensor>],
        outputs: &mut [Option<Tensor>],
    ) -> Result<()> {
        let is_query = !self.scratch_query.is_null();
        // Inputs may overlap each other, so they can share a made-up address.
        let numbered = inputs.iter_mut().map(|input| (0, input)).chain((1..).zip(&mut *outputs));
        for (number, tensor) in numbered.filter_map(|(number, tensor)| Some((number, tensor.as_mut()?))) {
            if is_query || (!tensor.has_data && tensor.layout.len() == 0) {
                tensor.layout.address = Layout::made_up_address(number);
            } else if !tensor.has_data {
                return Err(invalid(tensor.name, "a tensor whose data is NULL", "one that has its items"));
            }
        }
        let tensors = || inputs.iter().chain(&*outputs).flatten();
        let place = common_place(tensors())?;
        let [inputs, outputs] =
            [&*inputs, &*outputs].map(|all| Vec::from_iter(all.iter().map(|tensor| Some(&tensor.as_ref()?.layout))));
        operation.with_job(&inputs, &outputs, |job| {
            if is_query {
                let bytes = place.gpu().map_or(Ok(0), |ordinal| gpu::reusable_scratch_bytes(ordinal, job))?;
                // SAFETY: the query is not null, and can be written.
                unsafe { self.scratch_query.write(bytes) };
                return Ok(());
            }
            let scratch = self.scratch(tensors())?;
            // SAFETY: the job is made of the caller's tensors, which are on `place`, and the scratch overlaps none.
            unsafe { self.run_job(place, job, scratch) }
        })?
    }

    fn scratch<'a>(self, mut tensors: impl Iterator<Item = &'a Tensor>) -> Result<Option<Span>> {
        let scratch = Span { address: self.scratch, len: self.scratch_bytes };
        match (scratch.address.is_null(), scratch.len) {
            (true, 0) => Ok(None),
            (true, len) => Err(invalid("scratch", "NULL", format!("the address of {len} bytes"))),
            (false, _) => tensors
                .try_for_each(|Tensor { name, layout, .. }| {
                    layout.strided().check_apart(name, layout.item_bytes, scratch)
                })
                .map(|()| Some(scratch)),
        }
    }

    /// # Safety
    ///
    /// As for [`Backend::run`] on `place`, and the stream is of its primary context.
    pub unsafe fn run_job(self, place: Place, job: Job<'_>, scratch: Option<Span>) -> Result<()> {
        let streams = Streams { own: Some(self.stream.expose_provenance()), others: Vec::new() };
        // SAFETY: the executor ends with this call, on this thread.
        unsafe {
            match place.gpu() {
                None => Executor::on_cpu(job.items()).run(job, None),
                Some(ordinal) => Executor::on_gpu(ordinal, streams)?.run(job, scratch),
            }
        }
    }
}

fn common_place<'a>(mut tensors: impl Iterator<Item = &'a Tensor>) -> Result<Place> {
    let Some(Tensor { name, layout: Layout { place, .. }, .. }) = tensors.next() else { return Ok(Place::Cpu) };
    match tensors.find(|other| other.layout.place != *place) {
        None => Ok(*place),
        Some(other) => {
            Err(invalid(other.name, format!("on {}", other.layout.place), format!("on {place}, with `{name}`")))
        }
    }
}

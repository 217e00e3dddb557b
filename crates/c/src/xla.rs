//! The handler through which XLA, and so JAX, runs every operation: on its own stream, and with its own memory.
//!
//! A call has one attribute, which is a `Call` in JSON. `python/ordina/_jax/launch.py` writes it.

mod abi;

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use ordina_core::{Backend, Error, ErrorKind, Job, KeyType, Span};
use ordina_dispatch::layout::{PerAxis, c_strides};
use ordina_dispatch::{Executor, Layout, Operation, Place, Streams};
use serde::Deserialize;

use self::abi::{Allocate, Answer, Buffer, Buffers, CallFrame, Code, Free, Function, NewError, Request, Status};

/// An operation, with the dtype of each of its arrays that is present. The buffers are those arrays, in order.
#[derive(Deserialize)]
struct Call<'a> {
    operation: Operation,
    #[serde(borrow)]
    inputs: Vec<Option<&'a str>>,
    outputs: Vec<Option<&'a str>>,
}

enum Failure {
    Ours(Code, String),
    Xla(Status),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::InvalidArgument | ErrorKind::InvalidType | ErrorKind::Unsupported => Code::InvalidArgument,
            ErrorKind::OutOfMemory => Code::ResourceExhausted,
            _ => Code::Internal,
        };
        Self::Ours(code, error.to_string())
    }
}

fn malformed(what: impl ToString) -> Failure {
    Failure::Ours(Code::Internal, format!("a call of Ordina is malformed: {}", what.to_string()))
}

/// The handler for the platform CUDA if `IS_CUDA`, and otherwise for the CPU.
///
/// # Safety
///
/// XLA is the caller.
pub unsafe extern "C" fn handler<const IS_CUDA: bool>(frame: *mut CallFrame) -> Status {
    // SAFETY: XLA's frame is valid for the call. An extension starts with its kind, which says whether it has metadata
    // for the handler to fill in.
    unsafe {
        let (frame, extension) = (&*frame, (*frame).header.extension);
        if !extension.is_null() && (*extension).kind == abi::METADATA_EXTENSION {
            // It has no traits: a command buffer would keep scratch that has been freed.
            let metadata = (*extension).metadata;
            ((*metadata).version.numbers, (*metadata).traits) = (abi::VERSION, 0);
            return ptr::null_mut();
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| execute(frame, IS_CUDA)));
        match outcome.unwrap_or_else(|_| Err(Failure::Ours(Code::Internal, "Ordina panicked".into()))) {
            Ok(()) => ptr::null_mut(),
            Err(Failure::Xla(status)) => status,
            Err(Failure::Ours(code, message)) => {
                let message = CString::new(message).unwrap_or_default();
                ((*frame.api).create_error)(&mut Request::new(NewError(message.as_ptr(), code)))
            }
        }
    }
}

/// # Safety
///
/// The frame is one that XLA has made to execute a call on that platform.
unsafe fn execute(frame: &CallFrame, is_cuda: bool) -> Result<(), Failure> {
    // SAFETY: all that the frame points to is valid for the call, and a string attribute is a `Text`.
    let (call, api) = unsafe {
        let attributes = &frame.attributes;
        if attributes.len != 1 || *attributes.kinds != abi::STRING_ATTRIBUTE {
            return Err(malformed("it must have one attribute, which is a string"));
        }
        let text = &**attributes.values;
        (serde_json::from_slice::<Call>(slice::from_raw_parts(text.start, text.len)).map_err(malformed)?, &*frame.api)
    };
    // SAFETY: this function only fills in its answer.
    let ordinal = is_cuda.then(|| unsafe { ask(api.device_ordinal, Answer(frame.context, 0)) }).transpose()?;
    let place = Place::of(ordinal.map(|answer| answer.1 as usize));
    // SAFETY: both lists are the frame's.
    let (inputs, outputs) =
        unsafe { (layouts(&frame.arguments, &call.inputs, place)?, layouts(&frame.results, &call.outputs, place)?) };
    let [inputs, outputs] = [&inputs, &outputs].map(|all| Vec::from_iter(all.iter().map(Option::as_ref)));
    // SAFETY: the job is made of the frame's buffers, which are on `place`, and writes only its results.
    call.operation.with_job(&inputs, &outputs, |job| unsafe { run(frame, place, job) })?
}

/// # Safety
///
/// The job refers only to the frame's buffers, which are on `place`.
unsafe fn run(frame: &CallFrame, place: Place, job: Job<'_>) -> Result<(), Failure> {
    // SAFETY: XLA keeps the buffers until the handler returns on a CPU, and until its stream has passed the call on a
    // GPU. That stream belongs to the primary context, and XLA reuses freed memory only for later work in it.
    unsafe {
        let (api, context) = (&*frame.api, frame.context);
        let Place::Gpu(ordinal) = place else { return Ok(Executor::on_cpu(job.items()).run(job, None)?) };
        let Answer(_, stream) = ask(api.stream, Answer(context, ptr::null_mut()))?;
        let executor = Executor::on_gpu(ordinal, Streams { own: Some(stream.expose_provenance()), others: vec![] })?;
        let bytes = executor.scratch_bytes(job)?;
        if bytes == 0 {
            return Ok(executor.run(job, None)?);
        }
        // The back end aligns the parts of its scratch itself, and XLA refuses to promise much.
        let request = Allocate { context, bytes, alignment: 1, address: ptr::null_mut() };
        let address = ask(api.allocate, request)?.address;
        let outcome = executor.run(job, Some(Span { address, len: bytes }));
        ask(api.free, Free { context, bytes, address })?;
        Ok(outcome?)
    }
}

/// Calls a function of XLA's, and returns the fields as it has left them.
///
/// # Safety
///
/// The fields are what that function takes.
unsafe fn ask<T>(function: Function<T>, fields: T) -> Result<T, Failure> {
    let mut request = Request::new(fields);
    // SAFETY: the request has its size, and the caller vouches for the rest.
    let status = unsafe { function(&mut request) };
    if status.is_null() { Ok(request.fields) } else { Err(Failure::Xla(status)) }
}

/// # Safety
///
/// The buffers are a frame's.
unsafe fn layouts(buffers: &Buffers, dtypes: &[Option<&str>], place: Place) -> Result<Vec<Option<Layout>>, Failure> {
    // SAFETY: the list has this many buffers, each with its dimensions.
    let mut buffers = (0..buffers.len as usize).map(|at| unsafe { &**buffers.buffers.add(at) });
    // SAFETY: as above.
    let mut next =
        |dtype| unsafe { layout(buffers.next().ok_or_else(|| malformed("it lacks a buffer"))?, dtype, place) };
    dtypes.iter().map(|dtype| dtype.map(&mut next).transpose()).collect()
}

/// JAX may lack 64-bit types, so such an item can also come as a last axis of two words.
///
/// # Safety
///
/// The buffer is XLA's.
unsafe fn layout(buffer: &Buffer, dtype: &str, place: Place) -> Result<Layout, Failure> {
    // SAFETY: it has a dimension for each axis.
    let mut shape: PerAxis<_> = (0..buffer.rank as usize).map(|at| unsafe { *buffer.dims.add(at) } as usize).collect();
    let key = KeyType::named(dtype);
    let item_bytes = match (abi::item_bytes(buffer.dtype), key.map(|key| key.bytes())) {
        (Some(4), Some(8)) if shape.pop() == Some(2) => 8,
        (Some(bytes), declared) if declared.is_none_or(|declared| declared == bytes) => bytes,
        _ => return Err(malformed(format!("a buffer does not hold {dtype}"))),
    };
    Ok(Layout { address: buffer.data, strides: c_strides(&shape, item_bytes), shape, item_bytes, key, place })
}

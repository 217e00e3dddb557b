//! How a failure reaches a C caller: as a status, and a message that its thread can ask for.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ordina_core::{Error, ErrorKind, Result, error};

/// `ordina_status`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    Ok,
    InvalidArgument,
    InvalidType,
    Unsupported,
    OutOfMemory,
    InputChanged,
    Capturing,
    NoDevice,
    NoKernel,
    CudaError,
    InternalError,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an entry point. Neither an error nor a panic leaves it.
pub fn report(body: impl FnOnce() -> Result<()>) -> Status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(failure)) => (status_of(&failure), error::renamed(failure, as_in_header).to_string()),
        Err(_) => (Status::InternalError, "Ordina panicked, which is a bug; the details went to stderr".into()),
    };
    // A destructor may call while its thread's variables are being destroyed.
    let _ = MESSAGE.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    status
}

fn status_of(error: &Error) -> Status {
    match (error, error.kind()) {
        (Error::NoCompiler { .. } | Error::Compile { .. }, _) => Status::NoKernel,
        (Error::Cuda { .. }, _) => Status::CudaError,
        (_, ErrorKind::InvalidType) => Status::InvalidType,
        (_, ErrorKind::Unsupported) => Status::Unsupported,
        (_, ErrorKind::OutOfMemory) => Status::OutOfMemory,
        (_, ErrorKind::InputChanged) => Status::InputChanged,
        (_, ErrorKind::Capture) => Status::Capturing,
        (_, ErrorKind::Device) => Status::NoDevice,
        _ => Status::InvalidArgument,
    }
}

fn as_in_header(name: &'static str) -> &'static str {
    match name {
        "sorted keys" => "sorted_keys",
        "sorted values" => "sorted_values",
        "shuffled items" => "shuffled",
        _ => name,
    }
}

/// The error for an argument that is `value`, and must be `rule`.
pub fn invalid(argument: &'static str, value: impl ToString, rule: impl ToString) -> Error {
    error::invalid_value(argument, value.to_string(), rule.to_string())
}

#[unsafe(no_mangle)]
extern "C" fn ordina_last_error() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

//! Compiles kernels ahead of time. It plans calls of many shapes on arrays that do not exist, and compiles what they
//! would launch, so it needs NVRTC but no GPU.
//!
//! This crate is internal and may change in any release. Its command is stable.

mod arrays;
mod calls;
mod request;
mod shapes;

use std::error::Error;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

pub use calls::{OPERATIONS, Types};
use ordina_cuda::runtime::{self, KernelSource};
pub use request::Request;
pub use shapes::Shape;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// Runs the command under this name, and returns its exit status.
pub fn main(name: &str, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let (outcome, status) = match Request::parse(arguments) {
        Ok(Some(request)) => (run(&request), 1),
        Ok(None) => {
            println!("usage: {name} {}", request::usage());
            return 0;
        }
        Err(error) => (Err(format!("{error}; see `{name} --help`").into()), 2),
    };
    outcome.inspect_err(|error| eprintln!("{name}: {error}")).map_or(status, |()| 0)
}

fn run(request: &Request) -> Outcome {
    let version = (!request.is_dry_run).then(runtime::nvrtc_version).transpose()?;
    for device in &request.devices {
        let kernels = request.kernels(device);
        if kernels.is_empty() {
            return Err("none of those operations takes those types".into());
        }
        println!("sm_{}: {} kernels", device.architecture, kernels.len());
        if !request.is_dry_run {
            compile_all(&request.folder, device.architecture, &kernels)?;
        }
    }
    let Some(version) = version else { return Ok(()) };
    println!(
        "Set ORDINA_CACHE_DIR to {} to use them. They need a driver for CUDA {version} or later.",
        request.folder.display()
    );
    Ok(())
}

/// Compiles on every core.
fn compile_all(folder: &Path, architecture: u32, kernels: &[KernelSource]) -> Outcome {
    let queue = Mutex::new(kernels.iter());
    let next = || queue.lock().expect("taking a kernel cannot panic").next();
    let work = || -> Outcome {
        while let Some(kernel) = next() {
            runtime::compile_into(folder, kernel, architecture)?
                .map_err(|error| format!("{}: {error}", folder.display()))?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(runtime::COMPILER_STACK_BYTES).spawn_scoped(scope, work);
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let workers: Vec<_> = (0..cores).map(spawn).collect::<Result<_, _>>()?;
        workers.into_iter().try_for_each(|worker| worker.join().expect("the compiler reports its failures"))
    })
}

//! Ordina on this machine's best device: each operation is run, checked and timed.

#[cfg(feature = "wgpu-30")]
#[path = "../common/any_gpu.rs"]
mod any_gpu;
mod npy;
#[cfg(feature = "wgpu-30")]
mod on_wgpu;
mod partition;
mod random;
mod sorts;
mod topk;
mod unique;
mod voxels;

use std::cmp::Ordering;
use std::fmt::Debug;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use lexopt::Arg;
use ordina::cuda::{self, Buffer, Device, Stream};
use ordina::{Key, SortOptions};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: tour [--cpu | --wgpu] [FILE.npy]
Sorts the array in FILE.npy, flattened, or else ten million random floats: as one line, as rows and as segments.
Then it takes its top 100, partitions it, finds its distinct keys and runs, and shuffles it. Last, it puts points on a
voxel grid. It uses a GPU if it can, unless told --cpu. With --wgpu it only sorts, on any GPU.";

/// A key that the tour can also compare, print and read the bits of.
trait Number: Key + PartialOrd + Debug + bytemuck::NoUninit {}
impl<K: Key + PartialOrd + Debug + bytemuck::NoUninit> Number for K {}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let (mut cpu_only, mut uses_wgpu, mut path) = (false, false, None);
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("cpu") => cpu_only = true,
            Arg::Long("wgpu") => uses_wgpu = true,
            Arg::Value(value) if path.is_none() => path = Some(PathBuf::from(value)),
            Arg::Long("help") | Arg::Short('h') => {
                println!("{USAGE}");
                return Ok(());
            }
            _ => return Err(format!("{}\n{USAGE}", argument.unexpected()).into()),
        }
    }

    let tour = if uses_wgpu { Tour::on_wgpu()? } else { Tour::on_cuda_or_cpu(cpu_only) };
    match path {
        Some(path) => npy::visit(&path, &tour).map_err(|error| format!("{}: {error}", path.display()).into()),
        None => {
            let mut random = fastrand::Rng::with_seed(1);
            tour.show(&(0..10_000_000).map(|_| random.f32() - random.f32()).collect::<Vec<_>>())
        }
    }
}

/// Sorts two keys, because a driver alone is not enough: the kernels need NVRTC.
fn working_gpu() -> Result<Stream> {
    let stream = Stream::new(&Device::new(0)?)?;
    cuda::sort(&stream, &mut Buffer::from_slice(&stream, &[2.0f32, 1.0])?, SortOptions::new())?;
    stream.synchronize()?;
    Ok(stream)
}

enum Tour {
    /// On CUDA if it has a stream, and otherwise on the CPU.
    Whole(Option<Stream>),
    #[cfg(feature = "wgpu-30")]
    Wgpu(any_gpu::AnyGpu),
}

impl Tour {
    fn on_cuda_or_cpu(cpu_only: bool) -> Self {
        let gpu = if cpu_only { Err("--cpu was given".into()) } else { working_gpu() };
        match &gpu {
            Ok(stream) => println!("Device: GPU, {}", stream.device().name()),
            Err(reason) => println!("Device: CPU, {} threads\nNot the GPU: {reason}", rayon::current_num_threads()),
        }
        Self::Whole(gpu.ok())
    }

    fn on_wgpu() -> Result<Self> {
        #[cfg(feature = "wgpu-30")]
        return any_gpu::AnyGpu::new().map(Self::Wgpu);
        #[cfg(not(feature = "wgpu-30"))]
        Err("--wgpu needs `--features wgpu-30`".into())
    }

    fn show<K: Number>(&self, keys: &[K]) -> Result<()> {
        let key_type = std::any::type_name::<K>().rsplit("::").next().unwrap_or_default();
        println!("Input:  {} keys of type {key_type}", keys.len());
        match self {
            Self::Whole(gpu) => Self::show_all(gpu.as_ref(), keys),
            #[cfg(feature = "wgpu-30")]
            Self::Wgpu(gpu) => on_wgpu::show(gpu, keys),
        }
    }

    fn show_all<K: Number>(gpu: Option<&Stream>, keys: &[K]) -> Result<()> {
        sorts::show(gpu, keys)?;
        topk::show(gpu, keys)?;
        partition::show(gpu, keys)?;
        unique::show(gpu, keys)?;
        random::show(gpu, keys)?;
        voxels::show(gpu)
    }
}

/// Ordina's order, in which NaNs tie and come last.
fn compare<K: Number>(a: &K, b: &K) -> Ordering {
    let is_nan = |key: &K| key.partial_cmp(key).is_none();
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// The median of five runs, which passes over the first one's compiling and page faults.
fn time(mut run: impl FnMut() -> ordina::Result<()>) -> Result<Duration> {
    let mut times = [Duration::ZERO; 5];
    for time in &mut times {
        let start = Instant::now();
        run()?;
        *time = start.elapsed();
    }
    times.sort();
    Ok(times[2])
}

fn report(name: &str, len: usize, time: Duration) {
    let seconds = time.as_secs_f64();
    println!("  {name:9}{:9.3} ms {:9.0} million keys/s, checked", seconds * 1e3, len as f64 / seconds / 1e6);
}

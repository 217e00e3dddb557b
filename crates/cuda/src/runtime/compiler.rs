//! From a kernel's source to a cubin. None of this needs a GPU.

use std::borrow::Cow;
use std::ffi::CString;
use std::path::Path;
use std::{env, io};

use ordina_core::{Result, error};

use super::cache::{Entry, cache_folder};
use super::driver::OLDEST_MAJOR_VERSION;
use super::locate::NvrtcFile;
use super::nvrtc::Nvrtc;

/// All that defines a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelSource {
    /// The `extern "C"` entry point.
    pub name: &'static str,
    /// CUDA C++17.
    pub source: Cow<'static, str>,
    /// The name and the text of each file that can be included.
    pub headers: &'static [(&'static str, &'static str)],
    /// Macros, each an integer literal.
    pub defines: Vec<(&'static str, u64)>,
    /// The dynamic shared memory of every launch.
    pub shared_bytes: usize,
}

impl KernelSource {
    fn options(&self, architecture: u32) -> Vec<String> {
        let mut options = vec![format!("--gpu-architecture=sm_{architecture}"), "--std=c++17".into()];
        // NVRTC otherwise takes a generic lambda for a host function.
        options.push("--device-as-default-execution-space".into());
        options.extend(self.defines.iter().map(|&(name, value)| {
            // A decimal literal without a suffix is always signed.
            let suffix = if i64::try_from(value).is_ok() { "" } else { "ull" };
            format!("-D{name}={value}{suffix}")
        }));
        options.extend(env::var("ORDINA_NVRTC_FLAGS").unwrap_or_default().split_whitespace().map(String::from));
        options
    }

    fn entry<'a>(&self, folder: &'a Path, architecture: u32) -> Entry<'a> {
        let (options, headers) =
            (self.options(architecture), self.headers.iter().flat_map(|header| [header.0, header.1]));
        Entry::new(folder, headers.chain([&*self.source]).chain(options.iter().map(String::as_str)))
    }
}

/// Compiles `source` to a cubin for `architecture`, such as 90 for sm_90.
pub fn compile(source: &KernelSource, architecture: u32) -> Result<Vec<u8>> {
    let nvrtc = Nvrtc::get()?;
    if !nvrtc.knows(architecture) {
        let reason = format!("{} is too old for sm_{architecture}", NvrtcFile::get()?.path.display());
        return Err(error::no_compiler(reason, String::new()));
    }
    let cubin = nvrtc.compile(source, &source.options(architecture));
    cubin.map_err(|log| error::compile(source.name, architecture, log))
}

/// The major version of the NVRTC that [`compile`] uses.
pub fn nvrtc_version() -> Result<u32> {
    Nvrtc::get().map(Nvrtc::major_version)
}

/// Compiles `source` into `folder`, unless this version of NVRTC already has. The inner error is the folder's.
pub fn compile_into(folder: &Path, source: &KernelSource, architecture: u32) -> Result<io::Result<()>> {
    let (entry, version) = (source.entry(folder, architecture), nvrtc_version()?);
    Ok(if entry.read(version).is_some() { Ok(()) } else { entry.write(version, &compile(source, architecture)?) })
}

/// A cubin that a driver of this major version can load. One in the cache needs no NVRTC, whose loading alone takes
/// 0.4 s.
pub fn find_or_compile(source: &KernelSource, architecture: u32, driver_version: u32) -> Result<Vec<u8>> {
    let Some(folder) = cache_folder() else { return compile(source, architecture) };
    let entry = source.entry(&folder, architecture);
    if let Some(cubin) = (OLDEST_MAJOR_VERSION..=driver_version).rev().find_map(|version| entry.read(version)) {
        return Ok(cubin);
    }
    let cubin = compile(source, architecture)?;
    // A cache that cannot be written costs the next process a compile, and nothing else.
    let _ = entry.write(nvrtc_version()?, &cubin);
    Ok(cubin)
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text).expect("our sources hold no NUL, and the environment cannot")
}

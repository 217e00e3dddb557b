//! Finding NVRTC among the places where toolkits and packages put it.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use ordina_core::{Result, error};

use super::driver::{self, OLDEST_MAJOR_VERSION};

/// Variables that name an installation, or a Python or conda environment.
const PREFIX_VARIABLES: [&str; 6] =
    ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR"];

const SYSTEM_PREFIXES: [&str; 3] = ["/usr/local/cuda*", "/opt/cuda", "/usr"];

/// Where toolkits, distributions and pip put the library, under a prefix.
const LIBRARY_FOLDERS: [&str; 4] = ["lib64", "lib", "lib/*-linux-gnu", "lib/python3*/*-packages/nvidia/*/lib"];

const LIBRARY: &str = "libnvrtc.so.";
const BUILTINS: &str = "libnvrtc-builtins.so.";

static PYTHON_PACKAGES: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders that Python imports packages from, to be searched for pip's NVRTC. Only the first call counts, and
/// only before the first kernel is loaded.
pub fn search_python_packages(folders: Vec<PathBuf>) {
    PYTHON_PACKAGES.get_or_init(|| folders);
}

/// The NVRTC that compiles this process's kernels. Asking does not load it.
pub fn nvrtc_path() -> Result<&'static Path> {
    Ok(&NvrtcFile::get()?.path)
}

/// One copy of NVRTC.
pub(super) struct NvrtcFile {
    pub path: PathBuf,
    /// The library that NVRTC opens by name, which the loader does not find in pip's folders.
    pub builtins: Option<PathBuf>,
}

impl NvrtcFile {
    /// The copy that this process uses: `ORDINA_NVRTC`, or else the newest that the driver can run the output of.
    pub fn get() -> Result<&'static Self> {
        static FILE: LazyLock<Result<NvrtcFile, String>> = LazyLock::new(NvrtcFile::choose);
        FILE.as_ref().map_err(|reason| error::no_compiler(reason.clone(), String::new()))
    }

    fn choose() -> Result<Self, String> {
        let Some(path) = env::var_os("ORDINA_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from) else {
            return Self::newest_in(&search_folders());
        };
        let file = if path.is_dir() { Self::newest_in(&[escape(&path)]) } else { Self::at(&path) };
        file.map_err(|reason| format!("ORDINA_NVRTC is {}: {reason}", path.display()))
    }

    fn newest_in(folders: &[String]) -> Result<Self, String> {
        let newest_major = driver::version().map_or(u32::MAX, |version| version / 1000);
        let paths = folders.iter().flat_map(|folder| matches(&format!("{folder}/{LIBRARY}*")));
        let (usable, unusable): (Vec<_>, Vec<_>) = paths.filter_map(|path| Self::at(&path).ok()).partition(|file| {
            file.version().first().is_some_and(|major| (OLDEST_MAJOR_VERSION..=newest_major).contains(major))
        });
        // Of equal versions `min_by_key` keeps the first, which is the most specific folder's.
        usable.into_iter().min_by_key(|file| Reverse(file.version())).ok_or_else(|| match unusable.first() {
            Some(file) => format!("{} is older than CUDA 12 or newer than the driver", file.path.display()),
            None => "libnvrtc was not found".into(),
        })
    }

    fn at(path: &Path) -> Result<Self, String> {
        let path = path.canonicalize().map_err(|error| error.to_string())?;
        let builtins = version_in_name(&path, LIBRARY).first().and_then(|major| {
            let siblings = matches(&format!("{}/{BUILTINS}{major}.*", escape(path.parent()?)));
            siblings.max_by_key(|sibling| version_in_name(sibling, BUILTINS))
        });
        Ok(Self { path, builtins })
    }

    /// Pip's file is named by its major version alone, but its builtins show the minor one.
    fn version(&self) -> Vec<u32> {
        let of_builtins = self.builtins.as_deref().map(|path| version_in_name(path, BUILTINS));
        version_in_name(&self.path, LIBRARY).max(of_builtins.unwrap_or_default())
    }
}

/// Glob patterns, the most specific first.
fn search_folders() -> Vec<String> {
    let listed = |variable| env::split_paths(&env::var_os(variable).unwrap_or_default()).collect::<Vec<_>>();
    // The `bin` of a toolkit or a Python environment is often on the PATH with no other variable set.
    let above_path = listed("PATH").into_iter().filter_map(|bin| bin.parent().map(PathBuf::from));
    let prefixes = PREFIX_VARIABLES.into_iter().flat_map(listed).chain(above_path);
    // An empty or relative entry would load code from the working directory.
    let pattern = |path: PathBuf| path.is_absolute().then(|| escape(&path));
    let prefixes = prefixes.filter_map(pattern).chain(SYSTEM_PREFIXES.map(String::from));
    let under_prefixes = prefixes.flat_map(|prefix| LIBRARY_FOLDERS.map(|folder| format!("{prefix}/{folder}")));
    let packages = PYTHON_PACKAGES.get().into_iter().flatten().cloned().filter_map(pattern);
    let in_packages = packages.map(|folder| format!("{folder}/nvidia/*/lib"));
    listed("LD_LIBRARY_PATH").into_iter().filter_map(pattern).chain(in_packages).chain(under_prefixes).collect()
}

fn version_in_name(path: &Path, stem: &str) -> Vec<u32> {
    let version = path.file_name().and_then(|name| name.to_str()?.strip_prefix(stem));
    version.unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect()
}

fn escape(path: &Path) -> String {
    glob::Pattern::escape(&path.to_string_lossy())
}

fn matches(pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    glob::glob(pattern).into_iter().flatten().flatten()
}

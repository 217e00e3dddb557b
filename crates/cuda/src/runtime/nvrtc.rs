//! NVRTC's C interface, in the file that `locate` has chosen.

use std::error::Error as _;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;
use ordina_core::{Error, Result, error};

use super::compiler::{KernelSource, c_string};
use super::locate::NvrtcFile;

type Program = *mut c_void;
type Status = c_int;
type Text = *const c_char;

/// The loaded library.
pub(super) struct Nvrtc {
    create: unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, *const Text) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    describe: unsafe extern "C" fn(Status) -> Text,
    count_architectures: unsafe extern "C" fn(*mut c_int) -> Status,
    list_architectures: unsafe extern "C" fn(*mut c_int) -> Status,
    version: unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status,
    cubin: Output,
    log: Output,
    _libraries: (Library, Option<Library>),
}

/// The two calls that fetch something that a compile made.
struct Output {
    size: unsafe extern "C" fn(Program, *mut usize) -> Status,
    read: unsafe extern "C" fn(Program, *mut u8) -> Status,
}

impl Nvrtc {
    pub fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Nvrtc>> = OnceLock::new();
        let file = NvrtcFile::get()?;
        let unloadable = |error: libloading::Error| {
            error::no_compiler(
                error.source().map_or_else(|| format!("{}: {error}", file.path.display()), ToString::to_string),
                String::new(),
            )
        };
        LOADED.get_or_init(|| Self::load(file).map_err(unloadable)).as_ref().map_err(Error::clone)
    }

    fn load(file: &NvrtcFile) -> Result<Self, libloading::Error> {
        // SAFETY: NVIDIA's libraries have no preconditions for loading. The signatures are those of nvrtc.h, and the
        // pointers live beside the library that they point into.
        unsafe {
            let builtins = file.builtins.as_ref().map(|path| Library::new(path)).transpose()?;
            let library = Library::new(&file.path)?;
            Ok(Self {
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                describe: *library.get("nvrtcGetErrorString")?,
                count_architectures: *library.get("nvrtcGetNumSupportedArchs")?,
                list_architectures: *library.get("nvrtcGetSupportedArchs")?,
                version: *library.get("nvrtcVersion")?,
                cubin: Output { size: *library.get("nvrtcGetCUBINSize")?, read: *library.get("nvrtcGetCUBIN")? },
                log: Output {
                    size: *library.get("nvrtcGetProgramLogSize")?,
                    read: *library.get("nvrtcGetProgramLog")?,
                },
                _libraries: (library, builtins),
            })
        }
    }

    /// The CUDA that it belongs to. Its cubins need a driver of that version or a later one.
    pub fn major_version(&self) -> u32 {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: it writes two integers.
        unsafe { (self.version)(&mut major, &mut minor) };
        major as u32
    }

    /// Whether this version can compile for `architecture`.
    pub fn knows(&self, architecture: u32) -> bool {
        let mut count = 0;
        // SAFETY: it writes one integer. If it fails, the list stays empty.
        unsafe { (self.count_architectures)(&mut count) };
        let mut known = vec![0; count as usize];
        // SAFETY: it writes as many integers as it counted.
        !known.is_empty()
            && unsafe { (self.list_architectures)(known.as_mut_ptr()) } == 0
            && known.contains(&(architecture as c_int))
    }

    /// Returns the cubin, or else the compiler's log.
    pub fn compile(&self, kernel: &KernelSource, options: &[String]) -> Result<Vec<u8>, String> {
        let source = c_string(&kernel.source);
        let name = c_string(&format!("{}.cu", kernel.name));
        let header_names = Texts::new(kernel.headers.iter().map(|header| header.0));
        let headers = Texts::new(kernel.headers.iter().map(|header| header.1));
        let options = Texts::new(options.iter().map(String::as_str));

        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the program, which is used by this thread alone and destroyed once.
        unsafe {
            let (count, texts, names) = (headers.count(), headers.as_ptr(), header_names.as_ptr());
            self.check((self.create)(&mut program, source.as_ptr(), name.as_ptr(), count, texts, names))?;
            let outcome = match self.check((self.compile)(program, options.count(), options.as_ptr())) {
                Ok(()) => self.fetch(&self.cubin, program),
                Err(status) => {
                    let log = self.fetch(&self.log, program).unwrap_or_default();
                    Err(format!("{}{status}", String::from_utf8_lossy(&log).trim_end_matches('\0')))
                }
            };
            (self.destroy)(&mut program);
            outcome
        }
    }

    /// # Safety
    ///
    /// `program` must be alive.
    unsafe fn fetch(&self, output: &Output, program: Program) -> Result<Vec<u8>, String> {
        let mut size = 0;
        // SAFETY: the caller vouches for the program.
        self.check(unsafe { (output.size)(program, &mut size) })?;
        let mut bytes = vec![0; size];
        // SAFETY: `bytes` has the size that NVRTC asked for.
        self.check(unsafe { (output.read)(program, bytes.as_mut_ptr()) })?;
        Ok(bytes)
    }

    fn check(&self, status: Status) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: NVRTC returns a static string for any status.
        Err(unsafe { CStr::from_ptr((self.describe)(status)) }.to_string_lossy().into_owned())
    }
}

/// A C array of C strings.
struct Texts {
    pointers: Vec<Text>,
    _strings: Vec<CString>,
}

impl Texts {
    fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let strings: Vec<_> = texts.map(c_string).collect();
        Self { pointers: strings.iter().map(|string| string.as_ptr()).collect(), _strings: strings }
    }

    fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn as_ptr(&self) -> *const Text {
        if self.pointers.is_empty() { ptr::null() } else { self.pointers.as_ptr() }
    }
}

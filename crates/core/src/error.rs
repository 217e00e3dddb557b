//! The one error type, and a function that makes each of its variants.
//!
//! Variants may gain fields, so no other crate can write one out. The functions take the fields in order, and are not
//! part of the `ordina` crate.

/// The result of an Ordina call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! errors {
    ($($(#[$attribute:meta])* $variant:ident = $make:ident($($field:ident: $kind:ty),*),)*) => {
        /// Why a call failed. Argument, compile and allocation errors come before any output is written.
        ///
        /// Later releases may add variants, and fields to any variant, so end each pattern with `..`.
        #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum Error {
            $($(#[$attribute])* #[non_exhaustive] $variant { $($field: $kind),* },)*
        }

        $(
            #[doc = concat!("[`Error::", stringify!($variant), "`].")]
            #[cold]
            pub fn $make($($field: $kind),*) -> Error {
                Error::$variant { $($field),* }
            }
        )*
    };
}

errors! {
    /// Two arrays that must have one length do not.
    #[error("`{argument}` has {len} items, but {expected} are needed")]
    LengthMismatch = length_mismatch(argument: &'static str, len: usize, expected: usize),

    /// Two arrays that must have one shape do not.
    #[error("`{argument}` has shape {shape:?}, but {expected:?} is needed")]
    ShapeMismatch = shape_mismatch(argument: &'static str, shape: Box<[usize]>, expected: Box<[usize]>),

    /// An array has too few axes or too many.
    #[error("`{argument}` has {rank} axes, but it needs at least {least} and at most {most}")]
    Rank = rank(argument: &'static str, rank: usize, least: usize, most: usize),

    /// The array has no such axis.
    #[error("`axis` is {axis}, which is out of range for an array with {rank} axes")]
    Axis = axis(axis: isize, rank: usize),

    /// An output's items may share memory with each other, as they do along an axis with a stride of zero.
    #[error("`{argument}` cannot be written: a stride of {stride} bytes on axis {axis} lets its items overlap")]
    SelfOverlap = self_overlap(argument: &'static str, axis: usize, stride: isize),

    /// A call on segments was given no offsets at all.
    #[error("`offsets` is empty, but S segments need S + 1 offsets")]
    NoOffsets = no_offsets(),

    /// A lexsort was given no keys at all.
    #[error("`keys` is empty, but a lexsort needs at least one key")]
    NoKeys = no_keys(),

    /// An offset is negative, less than the one before it, or past the end. This is the first such.
    #[error("`offsets[{index}]` is {offset}, but offsets must not decrease and must lie within [0, {len}]")]
    Offset = offset(index: usize, offset: i64, len: usize),

    /// A top-k asks for more items than there are.
    #[error("`k` is {k}, but there are only {len} items along the axis")]
    TopkCount = topk_count(k: usize, len: usize),

    /// A number or a choice is not one of those that the call takes.
    #[error("`{argument}` is {value}, but it must be {rule}")]
    InvalidValue = invalid_value(argument: &'static str, value: String, rule: String),

    /// An array's items are not of a kind that the call takes.
    #[error("`{argument}` has the wrong type of items: they must be {rule}")]
    ItemType = item_type(argument: &'static str, rule: &'static str),

    /// The bit range is reversed or reaches past the key.
    #[error("`bits` is {begin}..{end}, but it needs start <= end <= {width}, the width of the key")]
    BitRange = bit_range(begin: u32, end: u32, width: u32),

    /// The values have a size that Ordina does not move.
    #[error("`values` has items of {bytes} bytes, but they must have 1, 2, 4, 8 or 16")]
    ValueSize = value_size(bytes: usize),

    /// 32-bit indices were asked for an array that is too long for them.
    #[error("`{argument}` is {index_type}, which cannot index {len} items; use int64")]
    IndexOverflow = index_overflow(argument: &'static str, index_type: &'static str, len: usize),

    /// The output's type cannot hold each number of a permutation exactly.
    #[error("`n` is {len}, but the result's type holds the numbers of a permutation only up to n = {longest}")]
    NarrowType = narrow_type(len: u64, longest: u64),

    /// The positions wanted of a lazy permutation are reversed or reach past it, or it is too long.
    #[error("`positions` is {start}..{end} and `n` is {len}, but they need start <= end <= n < 2^63")]
    Positions = positions(start: u64, end: u64, len: u64),

    /// An output shares memory with another array, and is not exactly its own input.
    #[error("`{output}` overlaps `{other}`; an output may only be exactly its own input")]
    Overlap = overlap(output: &'static str, other: &'static str),

    /// An array has an item that is not at a multiple of its alignment.
    #[error("`{argument}` has an item at {address:#x}, which is not a multiple of {alignment}")]
    Misaligned = misaligned(argument: &'static str, address: usize, alignment: usize),

    /// An array is longer than any memory could hold.
    #[error("`{argument}` has {len} items, more than memory can hold")]
    TooLong = too_long(argument: &'static str, len: usize),

    /// On wgpu, an array or the scratch for it is larger than a shader can see.
    #[error(
        "`{argument}` needs {bytes} bytes, but the device's largest binding has {limit}; ask for a higher \
         `max_storage_buffer_binding_size` and `max_buffer_size`, up to 2 GiB"
    )]
    BindingLimit = binding_limit(argument: &'static str, bytes: usize, limit: usize),

    /// The items have no size, or not that of their type.
    #[error("`{argument}` has items of {bytes} bytes, which is no size or not the size of their type")]
    ItemSize = item_size(argument: &'static str, bytes: usize),

    /// The arguments ask for something that the operation, or this device, does not do.
    #[error("{what} is not supported")]
    Unsupported = unsupported(what: &'static str),

    /// Two reads of the same array disagreed, so the call stopped. Its outputs hold unspecified values.
    ///
    /// Safe Rust cannot cause this.
    #[error("an array was written by another thread or process during the call; copy it first, or hold a lock")]
    InputChanged = input_changed(),

    /// Memory could not be allocated, on the host or on the device.
    #[error("out of memory: could not allocate {bytes} bytes")]
    OutOfMemory = out_of_memory(bytes: usize),

    /// The caller's scratch is too small. `needed` is what the size query says.
    #[error("`scratch` has {bytes} bytes, but {needed} are needed")]
    ScratchTooSmall = scratch_too_small(bytes: usize, needed: usize),

    /// An array is not on the device of the call's stream.
    #[error("`{argument}` is on GPU {device}, but the stream is on GPU {expected}")]
    WrongDevice = wrong_device(argument: &'static str, device: usize, expected: usize),

    /// A cudarc stream or array belongs to a context other than its GPU's primary one.
    #[error("a cudarc stream or array is not on the primary context of GPU {device}; use `CudaContext::new`")]
    ForeignContext = foreign_context(device: usize),

    /// The range of a view is reversed or reaches past its array.
    #[error("`range` is {start}..{end}, but it needs start <= end <= {len}, the length of the array")]
    OutOfRange = out_of_range(start: usize, end: usize, len: usize),

    /// A safe conversion was given the per-thread default stream, which is another stream on every thread.
    #[error("`stream` is the per-thread default stream, which cannot be shared; create a stream instead")]
    PerThreadStream = per_thread_stream(),

    /// The call cannot be made while a stream is being captured into a CUDA graph. It enqueued nothing. `argument` is
    /// the one that asked for `operation`, if any did.
    #[error("{operation} is not possible while the stream is being captured into a CUDA graph")]
    Capturing = capturing(operation: &'static str, argument: Option<&'static str>),

    /// NVIDIA's driver is missing, too old or broken.
    #[error("no usable CUDA driver: {reason}; install NVIDIA's driver, version 525 or later")]
    NoDriver = no_driver(reason: String),

    /// The driver sees no GPU with this number.
    #[error("there is no GPU {ordinal}: the CUDA driver sees {count}")]
    NoDevice = no_device(ordinal: usize, count: usize),

    /// The GPU is older than Turing.
    #[error("{name} is sm_{architecture}, but Ordina needs sm_75 (Turing) or later")]
    UnsupportedDevice = unsupported_device(name: String, architecture: u32),

    /// NVRTC, which compiles the kernels on first use, is missing or cannot be loaded. `advice` is empty, or says how to
    /// compile the call's kernels ahead of time.
    #[error(
        "no usable NVRTC: {reason}; install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc` in the active \
         environment (`nvidia-cuda-nvrtc-cu12` for a CUDA 12 driver), or set ORDINA_NVRTC to the library's path{advice}"
    )]
    NoCompiler = no_compiler(reason: String, advice: String),

    /// NVRTC refused a kernel.
    #[error("kernel `{kernel}` did not compile for sm_{architecture}:\n{log}")]
    Compile = compile(kernel: &'static str, architecture: u32, log: String),

    /// The CUDA driver reported a failure. `code` is its `CUresult`.
    #[error("CUDA failed to {action}: {message} (error {code})")]
    Cuda = cuda(action: &'static str, code: u32, message: String),
}

/// The kind of an [`Error`], for callers that treat whole kinds alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument has a value, a shape, a device or an address that the call cannot take.
    InvalidArgument,
    /// An array's items have a size or a type that the call cannot take.
    InvalidType,
    /// The operation, or this device, does not do what was asked.
    Unsupported,
    /// There is no room for the arrays or the scratch.
    OutOfMemory,
    /// An input was written during the call.
    InputChanged,
    /// The call cannot be captured into a graph.
    Capture,
    /// The GPU, its driver or its compiler is missing or has failed.
    Device,
}

impl Error {
    /// Which kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        use Error::*;
        match self {
            ValueSize { .. } | ItemSize { .. } | ItemType { .. } => ErrorKind::InvalidType,
            Unsupported { .. } => ErrorKind::Unsupported,
            OutOfMemory { .. } | TooLong { .. } => ErrorKind::OutOfMemory,
            InputChanged { .. } => ErrorKind::InputChanged,
            Capturing { .. } => ErrorKind::Capture,
            NoDriver { .. } | NoDevice { .. } | UnsupportedDevice { .. } => ErrorKind::Device,
            NoCompiler { .. } | Compile { .. } | Cuda { .. } => ErrorKind::Device,
            _ => ErrorKind::InvalidArgument,
        }
    }

    /// The name of the argument that is at fault, if one is.
    pub fn argument(&self) -> Option<&'static str> {
        use Error::*;
        match self {
            Axis { .. } => Some("axis"),
            NoOffsets { .. } | Offset { .. } => Some("offsets"),
            NoKeys { .. } => Some("keys"),
            TopkCount { .. } => Some("k"),
            BitRange { .. } => Some("bits"),
            ValueSize { .. } => Some("values"),
            NarrowType { .. } => Some("n"),
            Positions { .. } => Some("positions"),
            ScratchTooSmall { .. } => Some("scratch"),
            OutOfRange { .. } => Some("range"),
            PerThreadStream { .. } => Some("stream"),
            Capturing { argument, .. } => *argument,
            _ => self.clone().array_names().next().map(|name| *name),
        }
    }

    /// The fields that name arrays, starting with the one at fault.
    fn array_names(&mut self) -> impl Iterator<Item = &mut &'static str> {
        use Error::*;
        let names = match self {
            LengthMismatch { argument, .. }
            | ShapeMismatch { argument, .. }
            | Rank { argument, .. }
            | SelfOverlap { argument, .. }
            | IndexOverflow { argument, .. }
            | Misaligned { argument, .. }
            | TooLong { argument, .. }
            | BindingLimit { argument, .. }
            | ItemSize { argument, .. }
            | ItemType { argument, .. }
            | InvalidValue { argument, .. }
            | WrongDevice { argument, .. } => [Some(argument), None],
            Overlap { output, other } => [Some(output), Some(other)],
            _ => [None, None],
        };
        names.into_iter().flatten()
    }
}

/// The same error, for a front end that has other names for the arrays.
pub fn renamed(mut error: Error, rename: impl Fn(&'static str) -> &'static str) -> Error {
    error.array_names().for_each(|name| *name = rename(name));
    error
}

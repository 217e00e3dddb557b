//! Where an array's items are and what they are, whichever library it comes from.

use std::fmt;

use ordina_core::{IndexType, KeyType, Strided};
use smallvec::SmallVec;

/// One number per axis. Few arrays have more than four, so most calls allocate nothing for these.
pub type PerAxis<T> = SmallVec<[T; 4]>;

/// The device that has an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// The host.
    Cpu,
    /// The CUDA device with this number.
    Gpu(usize),
    /// None yet: the array belongs to a program that is being traced, and its address is made up.
    Traced,
}

impl Place {
    /// From a GPU's number, or `None` for the CPU.
    pub fn of(gpu: Option<usize>) -> Self {
        gpu.map_or(Self::Cpu, Self::Gpu)
    }

    /// The GPU's number, or `None` for the CPU.
    pub fn gpu(self) -> Option<usize> {
        if let Self::Gpu(ordinal) = self { Some(ordinal) } else { None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "the CPU"),
            Self::Gpu(ordinal) => write!(formatter, "GPU {ordinal}"),
            Self::Traced => write!(formatter, "a device that JAX chooses"),
        }
    }
}

/// An array whose type and device are known only at run time.
#[derive(Clone)]
pub struct Layout {
    /// The address of the item whose indices are all zero.
    pub address: *mut u8,
    /// The length of each axis.
    pub shape: PerAxis<usize>,
    /// In bytes.
    pub strides: PerAxis<isize>,
    /// The size of an item.
    pub item_bytes: usize,
    /// The type of the items, if they can be sorted.
    pub key: Option<KeyType>,
    /// Where the items are.
    pub place: Place,
}

impl Layout {
    /// A dense array at a made-up address, to plan with. Those with different `number`s, up to 250, do not overlap.
    pub fn planned(number: usize, shape: &[usize], item_bytes: usize, key: Option<KeyType>) -> Self {
        let (address, strides) = (Self::made_up_address(number), c_strides(shape, item_bytes));
        Self { address, shape: shape.into(), strides, item_bytes, key, place: Place::Traced }
    }

    /// The address that [`Self::planned`] gives.
    pub fn made_up_address(number: usize) -> *mut u8 {
        std::ptr::without_provenance_mut((number + 1) << (usize::BITS - 8))
    }

    /// The array as a job's arguments take it.
    pub fn strided(&self) -> Strided<'_> {
        Strided { address: self.address, shape: &self.shape, strides: &self.strides }
    }

    /// The type of the items, if they can be indices.
    pub fn index_type(&self) -> Option<IndexType> {
        self.key.and_then(IndexType::of)
    }

    /// Whether the items follow each other in row-major order.
    pub fn is_dense(&self) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).rev().filter(|&(&len, _)| len != 1);
        let after = |bytes: usize, (&len, &stride)| (stride == bytes as isize).then(|| bytes.wrapping_mul(len));
        self.shape.contains(&0) || axes.try_fold(self.item_bytes, after).is_some()
    }

    /// The number of items.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, &along| len.saturating_mul(along))
    }
}

/// The strides of a new array. As in NumPy and PyTorch, an empty axis counts as one item.
pub fn c_strides(shape: &[usize], item_bytes: usize) -> PerAxis<isize> {
    let mut strides = PerAxis::from_elem(item_bytes as isize, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].wrapping_mul(shape[axis].max(1) as isize);
    }
    strides
}

/// The key type with NumPy's `kind` letter and this size.
pub fn key_of_kind(kind: u8, bytes: usize) -> Option<KeyType> {
    Some(match (kind, bytes) {
        (b'b', 1) => KeyType::Bool,
        (b'u', 1) => KeyType::U8,
        (b'u', 2) => KeyType::U16,
        (b'u', 4) => KeyType::U32,
        (b'u', 8) => KeyType::U64,
        (b'i', 1) => KeyType::I8,
        (b'i', 2) => KeyType::I16,
        (b'i', 4) => KeyType::I32,
        (b'i', 8) => KeyType::I64,
        (b'f', 2) => KeyType::F16,
        (b'f', 4) => KeyType::F32,
        (b'f', 8) => KeyType::F64,
        _ => return None,
    })
}

//! The numbers that steer a selection, such as p or the lengths of rows. The host knows them, or they are in an array
//! that is read on the device.

use smallvec::SmallVec;

use crate::span::ByteRange;
use crate::{Dims, Error, KeyClass, KeyType, Result, Strided};

/// A parameter as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub enum ParameterArgument<'a> {
    /// Numbers that the host knows. A parameter of rows has one, which serves them all.
    Known(&'a [f64]),
    /// An array on the job's device. A parameter of rows has no axes, or those that lead from row to row.
    Array(KeyType, Strided<'a>),
}

/// A parameter whose type and shape have been checked. Whole numbers are `f64` too: no array is long enough to tell.
#[derive(Clone, Debug)]
pub enum Parameter {
    /// Numbers within their [`Domain`]. If there is only one, it serves every index.
    Known(SmallVec<[f64; 4]>),
    /// Numbers that only the device can see. The CPU checks them before it writes. A GPU would have to wait for that,
    /// so it clamps them.
    #[allow(missing_docs)]
    Array { kind: KeyType, address: *const u8, dims: Dims },
}

/// The values that a parameter may take.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    argument: &'static str,
    least: f64,
    greatest: f64,
    is_whole: bool,
}

impl Domain {
    /// Of the quantiles' q.
    pub const Q: Self = Self { argument: "q", least: 0.0, greatest: 1.0, is_whole: false };
    /// Of top-p's p.
    pub const P: Self = Self { argument: "p", ..Self::Q };
    /// Of top-p's k.
    pub const CUT: Self = Self { argument: "k", least: 1.0, greatest: f64::INFINITY, is_whole: true };
    /// Of the lengths of rows, which are clamped.
    pub(super) const LENGTHS: Self = Self { argument: "lengths", least: f64::NEG_INFINITY, ..Self::CUT };

    /// Of the positions in a row of `len` items.
    pub fn positions(len: usize) -> Self {
        Self { least: 0.0, greatest: len as f64 - 1.0, ..Self::CUT }
    }

    /// The nearest value within it. A NaN becomes the least.
    #[inline]
    pub fn clamp(self, value: f64) -> f64 {
        value.max(self.least).min(self.greatest)
    }

    /// Checks that `value` is within it.
    pub fn check(self, value: f64) -> Result<()> {
        let Self { argument, least, greatest, .. } = self;
        let rule = match () {
            () if (least..=greatest).contains(&value) => return Ok(()),
            () if greatest < least => "a position along the axis, which is empty".into(),
            () if greatest.is_infinite() => format!("at least {least}"),
            () => format!("from {least} to {greatest}"),
        };
        Err(Error::InvalidValue { argument, value: value.to_string(), rule })
    }
}

impl ParameterArgument<'_> {
    /// As a list in row-major order, with its length. An array joins `inputs`.
    pub(super) fn list(self, domain: Domain, inputs: &mut Vec<ByteRange>) -> Result<(Parameter, usize)> {
        match self {
            Self::Known(values) => {
                values.iter().try_for_each(|&value| domain.check(value))?;
                Ok((Parameter::Known(values.into()), values.len()))
            }
            Self::Array(kind, array) => {
                let (argument, is_float) = (domain.argument, kind.is_float());
                if kind.class() == KeyClass::Bool || (domain.is_whole && is_float) {
                    return Err(Error::ItemType {
                        argument,
                        rule: if domain.is_whole { "integers" } else { "numbers" },
                    });
                }
                inputs.push(array.extent(argument, kind.bytes(), kind.bytes())?);
                let dims = array.flattened(kind.bytes()).inner;
                Ok((Parameter::Array { kind, address: array.address, dims }, array.len(argument, kind.bytes())?))
            }
        }
    }

    /// As a number for each row of an array of `shape`, whose rows are counted through `outer_axes`, slowest first.
    pub(super) fn per_row(
        self,
        domain: Domain,
        shape: &[usize],
        outer_axes: &[usize],
        inputs: &mut Vec<ByteRange>,
    ) -> Result<Parameter> {
        match (self, self.list(domain, inputs)?) {
            (Self::Array(_, array), (Parameter::Array { kind, address, .. }, _)) if !array.shape.is_empty() => {
                let own_axis = |axis: usize| outer_axes.iter().filter(|&&other| other < axis).count();
                let expected = (0..shape.len()).filter(|axis| outer_axes.contains(axis)).map(|axis| shape[axis]);
                array.check_shape(domain.argument, &Vec::from_iter(expected))?;
                let dims = outer_axes.iter().filter(|_| !array.shape.contains(&0));
                Ok(Parameter::Array { kind, address, dims: dims.map(|&axis| array.dim(own_axis(axis))).collect() })
            }
            (_, (parameter, 1)) => Ok(parameter),
            (_, (_, len)) => Err(Error::LengthMismatch { argument: domain.argument, len, expected: 1 }),
        }
    }
}

impl Parameter {
    /// Entry `index`. Another thread may have changed an array since it was checked, so clamp the result.
    ///
    /// # Safety
    ///
    /// An array is in host memory, and `index` is less than the number of rows or ranks that it was checked for.
    #[inline]
    pub unsafe fn read(&self, index: usize) -> f64 {
        match self {
            Self::Known(values) => values[index.min(values.len() - 1)],
            Self::Array { kind, address, dims } => {
                let mut bits = [0; size_of::<u64>()];
                // SAFETY: the array has this entry, and `bits` has room for the widest.
                unsafe { address.offset(dims.offset(index)).copy_to_nonoverlapping(bits.as_mut_ptr(), kind.bytes()) };
                kind.to_f64(u64::from_le_bytes(bits))
            }
        }
    }

    /// Checks the first `count` entries of an array.
    ///
    /// # Safety
    ///
    /// As for [`Self::read`], of each of those.
    pub unsafe fn check(&self, domain: Domain, count: usize) -> Result<()> {
        let unchecked = if matches!(self, Self::Known(_)) { 0 } else { count };
        // SAFETY: each index is less than `count`.
        (0..unchecked).try_for_each(|index| domain.check(unsafe { self.read(index) }))
    }
}

//! Keys as `f64`, and back, for the quantiles. Only integer operations touch a narrower float, so the results do not
//! depend on whether the thread flushes subnormals. CUDA's `select/quantile.cuh` restates the rounding.

use crate::{KeyClass, KeyType};

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const BIAS: i32 = f64::MAX_EXP - 1;

/// The bits of a float's mantissa, and the bias of its exponent.
const fn format(infinity: u64) -> (u32, i32) {
    (infinity.trailing_zeros(), (infinity >> infinity.trailing_zeros()) as i32 / 2)
}

impl KeyType {
    /// The number that a key's bits stand for. Only integers beyond 2^53 are rounded.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        let spare = u64::BITS - self.bits();
        match self.class() {
            KeyClass::Bool => f64::from(bits != 0),
            KeyClass::Unsigned => bits as f64,
            KeyClass::Signed => ((bits << spare) as i64 >> spare) as f64,
            KeyClass::Float { .. } if self == Self::F64 => f64::from_bits(bits),
            KeyClass::Float { infinity } => {
                let ((mantissa_bits, bias), magnitude) = (format(infinity), bits << spare << 1 >> 1 >> spare);
                let exponent = (magnitude >> mantissa_bits).max(1);
                let significand = (magnitude - ((exponent - 1) << mantissa_bits)) as i64 as f64;
                let unit = ((exponent as i32 - bias - mantissa_bits as i32 + BIAS) as u64) << MANTISSA_BITS;
                let value = match magnitude.cmp(&infinity) {
                    std::cmp::Ordering::Less => significand * f64::from_bits(unit),
                    std::cmp::Ordering::Equal => f64::INFINITY,
                    std::cmp::Ordering::Greater => f64::NAN,
                };
                if magnitude == bits { value } else { -value }
            }
        }
    }

    /// The bits of the nearest float of this type, or of the even one halfway. Every NaN becomes the positive quiet NaN
    /// that has no payload.
    #[inline]
    pub fn from_f64(self, value: f64) -> u64 {
        let KeyClass::Float { infinity } = self.class() else { unreachable!("only floats are rounded to") };
        let (mantissa_bits, bias) = format(infinity);
        if value.is_nan() {
            return infinity | 1 << (mantissa_bits - 1);
        } else if self == Self::F64 {
            return value.to_bits();
        }
        let (magnitude, sign) = (value.abs().to_bits(), value.to_bits() >> 63 << (self.bits() - 1));
        let exponent = (magnitude >> MANTISSA_BITS) as i32 - BIAS + bias;
        let significand = (magnitude % (1 << MANTISSA_BITS)) | (1 << MANTISSA_BITS);
        let dropped = (MANTISSA_BITS - mantissa_bits + (1 - exponent).max(0) as u32).min(63);
        let rounded = (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
        sign | ((((exponent - 1).max(0) as u64) << mantissa_bits) + rounded).min(infinity)
    }
}

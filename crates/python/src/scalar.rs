//! Python's and NumPy's scalars beside keys: comparisons as NumPy 2 makes them, and the key that holds a number.
//!
//! Floats are compared by their bits. `torch.set_flush_denormal`, or a library built with `-ffast-math`, makes the
//! thread's float instructions take subnormal numbers for zero.

use ordina_core::{Comparison, Interval, KeyClass, KeyType};
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use crate::Object;
use crate::array::Array;
use crate::error::must_be;
use crate::library::Library;

/// A number to compare keys with.
#[derive(Clone, Copy)]
pub enum Scalar {
    /// Integers and bools are compared with it exactly.
    Integer(i128),
    /// Keys are converted to `f64` first, which rounds only the widest integers.
    Float(f64),
}

impl Scalar {
    /// `number` is an `int` or a `float`. If it `is_weak`, as Python's own are, floats see it rounded to their type.
    pub fn new(name: &str, number: &Object<'_>, is_weak: bool, key: KeyType) -> PyResult<Self> {
        if let KeyClass::Float { infinity } = key.class() {
            let value =
                number.extract().map_err(|_| PyValueError::new_err(must_be(name, number, "in a float's range")))?;
            return Ok(Self::Float(if is_weak { FloatFormat::new(infinity).round(value) } else { value }));
        }
        if let Ok(float) = number.cast::<PyFloat>() {
            return Ok(Self::Float(float.value()));
        }
        match number.cast::<PyInt>()?.extract::<i128>() {
            Err(error) if error.is_instance_of::<PyOverflowError>(number.py()) => {
                Ok(Self::Integer(if number.lt(0)? { i128::MIN } else { i128::MAX }))
            }
            integer => integer.map(Self::Integer),
        }
    }

    /// The keys that pass. Their order is that of their values, so two searches find those that equal this number.
    pub fn interval(self, key: KeyType, comparison: Comparison) -> Interval {
        let numbers = Interval::numbers(key);
        let first_where = |is_past: fn(std::cmp::Ordering) -> bool| {
            let (mut low, mut high) = (u128::from(*numbers.start()), u128::from(*numbers.end()) + 1);
            while low < high {
                let middle = low.midpoint(high);
                if is_past(self.order_of(key, middle as u64)?) { high = middle } else { low = middle + 1 }
            }
            Some(low)
        };
        let equal = first_where(|order| order.is_ge()).zip(first_where(|order| order.is_gt()));
        Interval::around(key, comparison, equal.map(|(start, end)| start..end))
    }

    /// How the key with `image` compares with this number.
    fn order_of(self, key: KeyType, image: u64) -> Option<std::cmp::Ordering> {
        let top = 1 << (key.bits() - 1);
        let integer = i128::from(image) - if key.class() == KeyClass::Signed { i128::from(top) } else { 0 };
        match (self, key.class()) {
            (Self::Integer(bound), _) => Some(integer.cmp(&bound)),
            (Self::Float(bound), KeyClass::Float { infinity }) => {
                let value = |magnitude| FloatFormat::new(infinity).value(magnitude);
                compare(if image >= top { value(image - top) } else { -value(top - 1 - image) }, bound)
            }
            (Self::Float(bound), _) => compare(integer as f64, bound),
        }
    }
}

/// `partial_cmp` without float instructions.
fn compare(a: f64, b: f64) -> Option<std::cmp::Ordering> {
    let [a, b] = [a, b].map(|number| Interval::order(KeyType::F64).image(number.to_bits()));
    (a.max(b) != u64::MAX).then(|| a.cmp(&b))
}

fn are_equal(a: f64, b: f64) -> bool {
    compare(a, b).is_some_and(std::cmp::Ordering::is_eq)
}

/// The bits that stand for `fill_value` among `items`.
pub fn fill_bits(fill_value: &Object<'_>, items: &Array<'_>, key: KeyType) -> PyResult<u64> {
    // Every top-k comes here with the default, which every type of number holds.
    if fill_value.is_exact_instance_of::<PyInt>() && !fill_value.is_truthy()? && !items.holds_times() {
        return Ok(0);
    }
    let is_plain = fill_value.is_instance_of::<PyInt>() || fill_value.is_instance_of::<PyFloat>();
    let number = if is_plain && !items.holds_times() {
        fill_value.clone()
    } else {
        Library::NumPy(fill_value.py()).adapter()?.call_method1("fill_number", (fill_value, &items.object))?
    };
    match key_holding(&number, key)? {
        Some(bits) => Ok(bits),
        None => {
            let rule = format!("a value that {} can hold", items.dtype()?);
            Err(PyValueError::new_err(must_be("fill_value", fill_value, &rule)))
        }
    }
}

/// The bits of the key that holds `number`, an `int` or a `float`, if there is one.
///
/// Only a `float` for a float key may be rounded, as `0.1` has to be, and never to zero or infinity.
pub fn key_holding(number: &Object<'_>, key: KeyType) -> PyResult<Option<u64>> {
    let Ok(value) = number.extract::<f64>() else { return Ok(None) };
    let (is_float, top) = (number.is_instance_of::<PyFloat>(), 1i128 << (key.bits() - 1));
    let integers = match key.class() {
        KeyClass::Bool => 0..2,
        KeyClass::Unsigned => 0..2 * top,
        KeyClass::Signed => -top..top,
        KeyClass::Float { infinity } => {
            let format = FloatFormat::new(infinity);
            let rounded = format.round(value);
            let keeps_its_kind =
                are_equal(rounded, 0.0) == are_equal(value, 0.0) && rounded.is_finite() == value.is_finite();
            let is_held = if is_float { keeps_its_kind } else { number.eq(rounded)? };
            let sign = if value.is_sign_negative() { top as u64 } else { 0 };
            return Ok(is_held.then(|| sign | format.bits(rounded.abs())));
        }
    };
    let integer =
        if is_float { are_equal(value as i128 as f64, value).then_some(value as i128) } else { number.extract().ok() };
    Ok(integer.filter(|integer| integers.contains(integer)).map(|integer| (integer & (2 * top - 1)) as u64))
}

/// One of the binary formats that `f64` includes.
#[derive(Clone, Copy)]
struct FloatFormat {
    infinity: u64,
    fraction_bits: u32,
    /// Subtracted from the exponent's field.
    bias: i32,
}

impl FloatFormat {
    fn new(infinity: u64) -> Self {
        let fraction_bits = infinity.trailing_zeros();
        Self { infinity, fraction_bits, bias: (infinity >> fraction_bits) as i32 / 2 }
    }

    fn is_f64(self) -> bool {
        self.infinity == f64::INFINITY.to_bits()
    }

    /// The distance between neighbouring numbers with this exponent. Only for formats narrower than `f64`.
    fn spacing(self, exponent: i32) -> f64 {
        2f64.powi(exponent.max(1 - self.bias) - self.fraction_bits as i32)
    }

    /// The number with these bits, which have no sign and are not a NaN's.
    fn value(self, bits: u64) -> f64 {
        if self.is_f64() || bits == self.infinity {
            return if bits == self.infinity { f64::INFINITY } else { f64::from_bits(bits) };
        }
        let field = bits >> self.fraction_bits;
        (bits - (field.saturating_sub(1) << self.fraction_bits)) as f64 * self.spacing(field as i32 - self.bias)
    }

    /// The bits of `magnitude`, which is a NaN or one of this format's numbers.
    fn bits(self, magnitude: f64) -> u64 {
        if !magnitude.is_finite() {
            return self.infinity | u64::from(magnitude.is_nan()) << (self.fraction_bits - 1);
        }
        if self.is_f64() {
            return magnitude.to_bits();
        }
        let exponent = Self::exponent(magnitude).max(1 - self.bias);
        (magnitude / self.spacing(exponent)) as u64 + (((exponent + self.bias - 1) as u64) << self.fraction_bits)
    }

    fn exponent(value: f64) -> i32 {
        let wide = Self::new(f64::INFINITY.to_bits());
        (value.abs().to_bits() >> wide.fraction_bits) as i32 - wide.bias
    }

    /// The nearest number of this format, with ties to even.
    fn round(self, value: f64) -> f64 {
        if self.is_f64() || !value.is_finite() {
            return value;
        }
        let spacing = self.spacing(Self::exponent(value));
        let rounded = (value / spacing).round_ties_even() * spacing;
        if rounded.abs() > self.value(self.infinity - 1) { f64::INFINITY.copysign(value) } else { rounded }
    }
}

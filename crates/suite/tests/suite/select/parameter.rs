//! The numbers that steer a call, as the host gives them or in an array.

use fastrand::Rng;
use ordina_core::{KeyClass, KeyType, ParameterArgument, Result, Span, error};
use ordina_suite::oracle;
use ordina_suite::patterns::from_number;

use super::keys::Keys;
use crate::guarded::Slot;
use crate::layout::{Layout, Placed};

pub const INTEGERS: [KeyType; 8] = {
    use KeyType::*;
    [I64, I32, U32, U64, I16, U16, I8, U8]
};
pub const FLOATS: [KeyType; 4] = [KeyType::F64, KeyType::F32, KeyType::F16, KeyType::Bf16];

#[derive(Clone, Debug)]
pub enum Parameter {
    Known(Vec<f64>),
    /// Its entries follow the keys' seed. One of them is `stray`, if there is such a number.
    Array {
        kind: KeyType,
        placed: Placed,
        stray: Option<f64>,
    },
}

/// A parameter's name, and its least and greatest value.
pub struct Rule(pub &'static str, pub f64, pub f64);

impl Parameter {
    pub fn array(kind: KeyType, shape: &[usize], layout: Layout, random: &mut Rng) -> Self {
        Self::Array { kind, placed: Placed::new(shape, kind.bytes(), layout, false, random), stray: None }
    }

    /// An array with one entry that is out of range.
    pub fn astray(kind: KeyType, shape: &[usize], stray: f64, random: &mut Rng) -> Self {
        Self::Array { kind, placed: Placed::new(shape, kind.bytes(), Layout::Dense, false, random), stray: Some(stray) }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Known(values) => values.len(),
            Self::Array { placed, .. } => placed.shape.iter().product(),
        }
    }

    pub fn is_dense(&self) -> bool {
        !matches!(self, Self::Array { placed, .. } if !placed.is_dense())
    }

    pub fn argument(&self, array: Span) -> ParameterArgument<'_> {
        match self {
            Self::Known(values) => ParameterArgument::Known(values),
            Self::Array { kind, placed, .. } => ParameterArgument::Array(*kind, placed.strided(array.address)),
        }
    }

    /// Its array, and its values in row-major order. Those of an array are as near to `entry`'s as its type allows.
    pub fn draw(&self, name: &'static str, keys: &Keys, entry: impl Fn(&mut Rng) -> f64) -> (Slot, Vec<f64>) {
        let (&kind, placed, stray) = match self {
            Self::Known(values) => return (keys.margins.slot(name, 1, 1), values.clone()),
            Self::Array { kind, placed, stray } => (kind, placed, stray),
        };
        let (random, top) = (&mut Rng::with_seed(keys.seed ^ name.len() as u64), f64::from(kind.bits()).exp2());
        let [least, greatest] = match kind.class() {
            KeyClass::Unsigned => [0.0, top - 1.0],
            KeyClass::Signed => [-top / 2.0, top / 2.0 - 1.0],
            _ => [f64::NEG_INFINITY, f64::INFINITY],
        };
        let mut values: Vec<_> = (0..self.len()).map(|_| entry(random).clamp(least, greatest)).collect();
        stray.inspect(|&stray| values[random.usize(..self.len())] = stray);
        let mut cells: Vec<_> = values.into_iter().map(|value| from_number(kind, value)).collect();
        let slot = keys.margins.input(name, placed, &mut cells, 0..self.len());
        (slot, cells.into_iter().map(|bits| oracle::value(kind, bits)).collect())
    }
}

impl Rule {
    /// The CPU refuses the first value that breaks it. A GPU takes the nearest that does not, and the least for a NaN.
    pub fn apply(self, values: Vec<f64>, is_for_gpu: bool) -> Result<Vec<f64>> {
        let Self(name, least, greatest) = self;
        let rule =
            || if greatest.is_finite() { format!("from {least} to {greatest}") } else { format!("at least {least}") };
        let judge = |value: f64| match value {
            _ if least <= value && value <= greatest => Ok(value),
            _ if is_for_gpu => Ok(if value > greatest { greatest } else { least }),
            _ => Err(error::invalid_value(name, value.to_string(), rule())),
        };
        values.into_iter().map(judge).collect()
    }
}

/// From 0 to 1, and often an end, a round number, or close to an end.
pub fn any_share(random: &mut Rng) -> f64 {
    match random.u8(..8) {
        0..3 => super::pick(&[0.0, 1.0, 0.5, 0.5, 0.25, 0.75, 0.9, 0.1], random),
        3 => random.f64().powi(9),
        4 => 1.0 - random.f64().powi(9),
        _ => random.f64(),
    }
}

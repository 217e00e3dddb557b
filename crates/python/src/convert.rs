//! Inputs in another type, or on another device, than the one that they came in. No number changes on the way.

use ordina_core::{Dim, Dims, KeyClass, KeyType};
use ordina_dispatch::layout::{Layout, Place};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::array::{Array, Name};

/// The bits of each key of an array on the host, in row-major order.
pub fn host_items(array: &Array<'_>) -> impl Iterator<Item = u64> {
    let layout @ Layout { address, item_bytes, shape, strides, .. } = &array.layout;
    assert!(layout.place == Place::Cpu && layout.key.is_some(), "only keys on the host can be read");
    let dims = Dims::from_iter(shape.iter().zip(strides).map(|(&len, &stride)| Dim { len, stride }));
    (0..layout.len()).map(move |index| {
        // SAFETY: the borrowed array is in host memory and has this item, of this many bytes.
        unsafe {
            let item = address.offset(dims.offset(index));
            match item_bytes {
                1 => item.read().into(),
                2 => item.cast::<u16>().read_unaligned().into(),
                4 => item.cast::<u32>().read_unaligned().into(),
                _ => item.cast::<u64>().read_unaligned(),
            }
        }
    })
}

/// `values`, which are of type `from`, in the type `to` of `keys`. They must all keep their value.
pub fn exactly<'py>(values: &Array<'py>, from: KeyType, keys: &Array<'py>, to: KeyType) -> PyResult<Array<'py>> {
    let (py, name, wanted) = (values.object.py(), values.name, to.name());
    let rule = format!("`{}` has {wanted}", keys.name.python);
    if values.layout.place != Place::Cpu {
        // Looking at the values would wait for the GPU, so their type decides.
        let cast = values.library.adapter()?.getattr_opt(intern!(py, "cast"))?;
        // JAX without x64 would truncate a wide type.
        let has_type = to.bytes() < 8 || values.library.has_int64()?;
        return match cast.filter(|_| has_type && always_holds(from, to)) {
            Some(cast) => Array::opaque(name, &cast.call1((&values.object, wanted))?),
            None => Err(values.wrong_dtype(&format!("{rule}; convert one of them to the other's"))?),
        };
    }
    let converted = Array::on_host(py, name, &values.layout.shape, integer_as_wide_as(to))?;
    let bytes = converted.layout.len() * to.bytes();
    // SAFETY: the array is new, contiguous and this long, and nothing else refers to it.
    let items = unsafe { std::slice::from_raw_parts_mut(converted.layout.address, bytes) };
    for (item, bits) in items.chunks_exact_mut(to.bytes()).zip(host_items(values)) {
        let Some(held) = holding(from, to, bits) else {
            let number = integer(from, bits).map_or_else(|| format!("{:?}", from.to_f64(bits)), |it| it.to_string());
            let advice = "which does not hold it exactly; convert one of them to the other's dtype";
            return Err(PyTypeError::new_err(format!(
                "`{}` has the number {number}, but {rule}, {advice}",
                name.python
            )));
        };
        item.copy_from_slice(&held.to_le_bytes()[..to.bytes()]);
    }
    Ok(converted)
}

/// The bits of `number`, if it is one key on the host and `keys` are on a GPU.
pub fn host_number(number: &Array<'_>, keys: &Array<'_>) -> Option<u64> {
    let is_apart = number.layout.place == Place::Cpu && keys.layout.place != Place::Cpu;
    (is_apart && number.layout.shape.is_empty()).then(|| host_items(number).next())?
}

/// An array without axes on the GPU of `keys`, which starts with these bits of a `key`, if their library can make one.
///
/// A kernel writes it, since a copy from the host could wait for the stream, and could not be captured.
pub fn beside<'py>(keys: &Array<'py>, name: Name, key: KeyType, bits: u64) -> PyResult<Option<Array<'py>>> {
    let made = match keys.library.adapter()?.getattr_opt(intern!(keys.object.py(), "full"))? {
        Some(full) if key.bytes() < 8 => full.call1((&keys.object, bits as i32, "int32"))?,
        Some(full) if keys.library.has_int64()? => full.call1((&keys.object, bits as i64, "int64"))?,
        _ => return Ok(None),
    };
    Array::opaque(name, &made).map(Some)
}

/// A type that NumPy has, as it may not have bfloat16.
fn integer_as_wide_as(key: KeyType) -> KeyType {
    [KeyType::I8, KeyType::I16, KeyType::I32, KeyType::I64][key.bytes().ilog2() as usize]
}

/// The number that these bits stand for, unless they are a float's.
fn integer(key: KeyType, bits: u64) -> Option<i128> {
    let spare = u64::BITS - key.bits();
    match key.class() {
        KeyClass::Bool => Some((bits != 0).into()),
        KeyClass::Unsigned => Some(bits.into()),
        KeyClass::Signed => Some(((bits << spare) as i64 >> spare).into()),
        KeyClass::Float { .. } => None,
    }
}

/// The bits of the key of type `to` that equals one of type `from`. Floats are compared by their bits, as in `scalar`.
fn holding(from: KeyType, to: KeyType, bits: u64) -> Option<u64> {
    let value = from.to_f64(bits);
    let whole = integer(from, bits).unwrap_or(value as i128);
    if to.is_float() {
        let held = to.from_f64(value);
        let is_same = value.is_nan() || to.to_f64(held).to_bits() == value.to_bits();
        (is_same && (from.is_float() || value as i128 == whole)).then_some(held)
    } else {
        let held = whole as u64 & (u64::MAX >> (u64::BITS - to.bits()));
        let is_whole = (whole as f64).abs().to_bits() == value.abs().to_bits();
        (is_whole && integer(to, held) == Some(whole)).then_some(held)
    }
}

/// Whether `to` holds every key of type `from`, as it does if it holds those of the least and greatest magnitude.
fn always_holds(from: KeyType, to: KeyType) -> bool {
    let top = 1 << (from.bits() - 1);
    let greatest = if let KeyClass::Float { infinity } = from.class() { infinity - 1 } else { top - 1 };
    [1, greatest, top, top | greatest].into_iter().all(|bits| holding(from, to, bits).is_some())
}

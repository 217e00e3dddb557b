//! ndarray's arrays and views as ours.

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension};

use crate::array::{Axes, RawArray};
use crate::{Array, ArrayMut, Result};

fn raw_array<'a, T, D: Dimension>(address: *const T, array: &ArrayRef<T, D>) -> RawArray<'a> {
    match array.strides() {
        [1] => RawArray::new(address, array.len(), None),
        strides => RawArray::new(address, 0, None).with_axes(0, Axes::new::<T>(array.shape(), strides)),
    }
}

impl<T: Copy, D: Dimension> Array for ArrayRef<T, D> {
    type Item = T;

    fn raw_array(&self) -> Result<RawArray<'_>> {
        Ok(raw_array(self.as_ptr(), self))
    }
}

impl<T: Copy, D: Dimension> ArrayMut for ArrayRef<T, D> {
    fn raw_array_mut(&mut self) -> Result<RawArray<'_>> {
        Ok(raw_array(self.as_mut_ptr(), self))
    }
}

impl<T: Copy, S: Data<Elem = T>, D: Dimension> Array for ArrayBase<S, D> {
    type Item = T;

    fn raw_array(&self) -> Result<RawArray<'_>> {
        Ok(raw_array(self.as_ptr(), self))
    }
}

impl<T: Copy, S: DataMut<Elem = T>, D: Dimension> ArrayMut for ArrayBase<S, D> {
    fn raw_array_mut(&mut self) -> Result<RawArray<'_>> {
        // This copies items that are shared, which can change the strides, so it comes before they are read.
        let address = self.as_mut_ptr();
        Ok(raw_array(address, self))
    }
}

//! ndarray's arrays and views as ours.

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension};

use crate::array::{Axes, Loan};
use crate::{Array, ArrayMut, Result};

fn lend<'a, T, D: Dimension>(address: *const T, array: &ArrayRef<T, D>) -> Loan<'a> {
    match array.strides() {
        [1] => Loan::new(address, array.len(), None),
        strides => Loan::new(address, 0, None).with_axes(0, Axes::new::<T>(array.shape(), strides)),
    }
}

impl<T: Copy, D: Dimension> Array for ArrayRef<T, D> {
    type Item = T;

    fn lend(&self) -> Result<Loan<'_>> {
        Ok(lend(self.as_ptr(), self))
    }
}

impl<T: Copy, D: Dimension> ArrayMut for ArrayRef<T, D> {
    fn lend_mut(&mut self) -> Result<Loan<'_>> {
        Ok(lend(self.as_mut_ptr(), self))
    }
}

impl<T: Copy, S: Data<Elem = T>, D: Dimension> Array for ArrayBase<S, D> {
    type Item = T;

    fn lend(&self) -> Result<Loan<'_>> {
        Ok(lend(self.as_ptr(), self))
    }
}

impl<T: Copy, S: DataMut<Elem = T>, D: Dimension> ArrayMut for ArrayBase<S, D> {
    fn lend_mut(&mut self) -> Result<Loan<'_>> {
        // This copies items that are shared, which can change the strides, so it comes before they are read.
        let address = self.as_mut_ptr();
        Ok(lend(address, self))
    }
}

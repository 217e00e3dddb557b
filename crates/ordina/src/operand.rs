//! The forms in which a sort takes its keys and values.

use ordina_core::Result;

use crate::array::{Array, ArrayMut, Host, RawArray};

/// Items to sort, and the place for the result. It is sealed.
///
/// - `&mut array` sorts in place. For a variable `slice: &mut [T]` that is needed again, write `&mut *slice`.
/// - `(&input, &mut output)` leaves the input as it is. The two must have the same shape, unless the sort flattens.
#[diagnostic::on_unimplemented(note = "pass `&mut array` to sort in place, or `(&input, &mut output)`")]
pub trait Operand<M = Host>: KeyOperand<M> {}

/// An [`Operand`], or `&array` for keys that decide the order but are not wanted sorted. It is sealed.
#[diagnostic::on_unimplemented(note = "pass `&mut array`, `(&input, &mut output)` or `&array`")]
pub trait KeyOperand<M = Host> {
    /// The type of the items.
    type Item: Copy;

    #[doc(hidden)]
    fn in_out(&mut self) -> Result<InOut<'_>>;
}

/// The values that go with `Keys`: an [`Operand`], or `()` for none if the keys are written. It is sealed.
#[diagnostic::on_unimplemented(note = "pass `&mut array`, `(&input, &mut output)`, or `()` to sort keys alone")]
pub trait OptionalOperand<Keys, M = Host> {
    /// The size of an item, and where the items are.
    #[doc(hidden)]
    fn raw_values(&mut self) -> Result<Option<(usize, InOut<'_>)>>;
}

/// Where an operand is read and written.
pub struct InOut<'a> {
    pub(crate) input: RawArray<'a>,
    pub(crate) output: Output<'a>,
}

pub(crate) enum Output<'a> {
    Declined,
    InPlace,
    Separate(RawArray<'a>),
}

impl<'a> InOut<'a> {
    pub(crate) fn output(&self) -> Option<&RawArray<'a>> {
        match &self.output {
            Output::Declined => None,
            Output::InPlace => Some(&self.input),
            Output::Separate(output) => Some(output),
        }
    }

    pub(crate) fn separate_output(&self) -> Option<&RawArray<'a>> {
        if let Output::Separate(output) = &self.output { Some(output) } else { None }
    }
}

impl<M, A: Array<M> + ?Sized> KeyOperand<M> for &A {
    type Item = A::Item;

    fn in_out(&mut self) -> Result<InOut<'_>> {
        Ok(InOut { input: A::raw_array(self)?, output: Output::Declined })
    }
}

impl<M, A: ArrayMut<M> + ?Sized> KeyOperand<M> for &mut A {
    type Item = A::Item;

    fn in_out(&mut self) -> Result<InOut<'_>> {
        Ok(InOut { input: A::raw_array_mut(self)?, output: Output::InPlace })
    }
}

impl<M, A: Array<M> + ?Sized, B: ArrayMut<M, Item = A::Item> + ?Sized> KeyOperand<M> for (&A, &mut B) {
    type Item = A::Item;

    fn in_out(&mut self) -> Result<InOut<'_>> {
        Ok(InOut { input: A::raw_array(self.0)?, output: Output::Separate(B::raw_array_mut(self.1)?) })
    }
}

impl<M, A: ArrayMut<M> + ?Sized> Operand<M> for &mut A {}

impl<M, A: Array<M> + ?Sized, B: ArrayMut<M, Item = A::Item> + ?Sized> Operand<M> for (&A, &mut B) {}

macro_rules! optional_operands {
    ($($memory:ty),*) => {$(
        impl<Keys: Operand<$memory>> OptionalOperand<Keys, $memory> for () {
            fn raw_values(&mut self) -> Result<Option<(usize, InOut<'_>)>> {
                Ok(None)
            }
        }

        impl<Keys, Values: Operand<$memory>> OptionalOperand<Keys, $memory> for Values {
            fn raw_values(&mut self) -> Result<Option<(usize, InOut<'_>)>> {
                Ok(Some((size_of::<Values::Item>(), self.in_out()?)))
            }
        }
    )*};
}

// For every kind of memory at once, the two would conflict.
optional_operands!(Host);
#[cfg(feature = "cuda")]
optional_operands!(crate::cuda::Gpu);
#[cfg(feature = "wgpu-30")]
optional_operands!(crate::wgpu::Wgpu);

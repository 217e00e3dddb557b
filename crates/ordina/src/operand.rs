//! The forms in which a sort takes its keys and values.

use ordina_core::Result;

use crate::array::{Array, ArrayMut, Host, Loan};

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
    fn lend_ends(&mut self) -> Result<Ends<'_>>;
}

/// The values that go with `Keys`: an [`Operand`], or `()` for none if the keys are written. It is sealed.
#[diagnostic::on_unimplemented(note = "pass `&mut array`, `(&input, &mut output)`, or `()` to sort keys alone")]
pub trait OptionalOperand<Keys, M = Host> {
    /// The size of an item, and where the items are.
    #[doc(hidden)]
    fn lend_values(&mut self) -> Result<Option<(usize, Ends<'_>)>>;
}

/// Where an operand is read and written.
pub struct Ends<'a> {
    pub(crate) input: Loan<'a>,
    pub(crate) output: Output<'a>,
}

pub(crate) enum Output<'a> {
    Declined,
    InPlace,
    Separate(Loan<'a>),
}

impl<'a> Ends<'a> {
    pub(crate) fn output(&self) -> Option<&Loan<'a>> {
        match &self.output {
            Output::Declined => None,
            Output::InPlace => Some(&self.input),
            Output::Separate(output) => Some(output),
        }
    }

    pub(crate) fn separate_output(&self) -> Option<&Loan<'a>> {
        if let Output::Separate(output) = &self.output { Some(output) } else { None }
    }
}

impl<M, A: Array<M> + ?Sized> KeyOperand<M> for &A {
    type Item = A::Item;

    fn lend_ends(&mut self) -> Result<Ends<'_>> {
        Ok(Ends { input: A::lend(self)?, output: Output::Declined })
    }
}

impl<M, A: ArrayMut<M> + ?Sized> KeyOperand<M> for &mut A {
    type Item = A::Item;

    fn lend_ends(&mut self) -> Result<Ends<'_>> {
        Ok(Ends { input: A::lend_mut(self)?, output: Output::InPlace })
    }
}

impl<M, A: Array<M> + ?Sized, B: ArrayMut<M, Item = A::Item> + ?Sized> KeyOperand<M> for (&A, &mut B) {
    type Item = A::Item;

    fn lend_ends(&mut self) -> Result<Ends<'_>> {
        Ok(Ends { input: A::lend(self.0)?, output: Output::Separate(B::lend_mut(self.1)?) })
    }
}

impl<M, A: ArrayMut<M> + ?Sized> Operand<M> for &mut A {}

impl<M, A: Array<M> + ?Sized, B: ArrayMut<M, Item = A::Item> + ?Sized> Operand<M> for (&A, &mut B) {}

macro_rules! optional_operands {
    ($($memory:ty),*) => {$(
        impl<Keys: Operand<$memory>> OptionalOperand<Keys, $memory> for () {
            fn lend_values(&mut self) -> Result<Option<(usize, Ends<'_>)>> {
                Ok(None)
            }
        }

        impl<Keys, Values: Operand<$memory>> OptionalOperand<Keys, $memory> for Values {
            fn lend_values(&mut self) -> Result<Option<(usize, Ends<'_>)>> {
                Ok(Some((size_of::<Values::Item>(), self.lend_ends()?)))
            }
        }
    )*};
}

// For every kind of memory at once, the two would conflict.
optional_operands!(Host, crate::cuda::Gpu);

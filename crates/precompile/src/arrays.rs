//! Arrays that do not exist, in each layout that kernels tell apart.

use ordina_core::KeyType;
use ordina_dispatch::Layout;

/// How the items of an array lie.
#[derive(Clone, Copy, PartialEq)]
pub struct Form {
    /// Whether the last two axes are swapped in memory, as in a call along another axis than the last.
    is_transposed: bool,
    /// Whether there is a gap after each item.
    is_spread: bool,
    /// How many of the first axes have a gap after each step, which keeps them from being merged.
    padded_axes: usize,
}

impl Form {
    pub const DENSE: Self = Self { is_transposed: false, is_spread: false, padded_axes: 0 };
    pub const TRANSPOSED: Self = Self { is_transposed: true, ..Self::DENSE };
    pub const SPREAD: Self = Self { is_spread: true, ..Self::DENSE };
    /// No kernel but the repacking one follows it.
    pub const SCATTERED: Self = Self { padded_axes: 2, ..Self::SPREAD };

    pub const ALL: [Self; 7] = [
        Self::DENSE,
        Self::TRANSPOSED,
        Self::SPREAD,
        Self { padded_axes: 1, ..Self::DENSE },
        Self { padded_axes: 1, ..Self::SPREAD },
        Self::SCATTERED,
        Self { padded_axes: 2, ..Self::TRANSPOSED },
    ];
}

/// What an array holds.
#[derive(Clone, Copy)]
pub struct Item {
    pub key: Option<KeyType>,
    pub bytes: usize,
    pub alignment: usize,
}

impl From<KeyType> for Item {
    fn from(key: KeyType) -> Self {
        Self { key: Some(key), bytes: key.bytes(), alignment: 16 }
    }
}

/// A shape with so many rows of `len` items. Where it can, it counts them through three axes, for a form to pad.
pub fn rows_of(rows: usize, len: usize) -> [usize; 4] {
    let first = if rows.is_multiple_of(2) { 2 } else { 1 };
    let second = if rows.is_multiple_of(4) { 2 } else { 1 };
    [first, second, rows / first / second, len]
}

/// Array `number` of a call. Inputs may all have the number 0.
pub fn array(number: usize, item: impl Into<Item>, shape: &[usize], form: Form) -> Option<Layout> {
    let item = item.into();
    let mut layout = Layout::planned(number, shape, item.bytes, item.key);
    layout.address = layout.address.wrapping_add(item.alignment);
    let mut axes = Vec::from_iter((0..shape.len()).rev());
    if form.is_transposed && !axes.is_empty() {
        // The last axis goes outside the rows, or only outside the last axis of them if the others are padded.
        let moved = if form.padded_axes == 0 { axes.len() } else { axes.len().min(2) };
        axes[..moved].rotate_left(1);
    }
    let mut stride = item.bytes as isize * if form.is_spread { 2 } else { 1 };
    for axis in axes {
        layout.strides[axis] = stride * if axis < form.padded_axes && !form.is_transposed { 2 } else { 1 };
        stride = layout.strides[axis] * shape[axis].max(1) as isize;
    }
    Some(layout)
}

pub fn dense(number: usize, item: impl Into<Item>, shape: &[usize]) -> Option<Layout> {
    array(number, item, shape, Form::DENSE)
}

//! The order rule, as kernels take it.

use ordina_core::KeyClass;

use super::argument::mirrored;

mirrored! {
    #[derive(Default)]
    pub struct Order {
        pub flip: u64,
        pub mask: u64,
        begin: u32,
        is_whole_key: u32,
    }
}

impl Order {
    pub fn new(order: ordina_core::Order) -> Self {
        Self::of_digit(order, 0, order.bits())
    }

    /// Compares only `bits` bits of `order`'s image, from bit `shift` up.
    pub fn of_digit(order: ordina_core::Order, shift: u32, bits: u32) -> Self {
        let (key, begin) = (order.key(), order.begin() + shift);
        let sign = u64::from(key.class() == KeyClass::Signed) << (key.bits() - 1);
        let flip = if order.descending() { !sign } else { sign };
        let mask = order.mask() >> (order.bits() - bits);
        Self { flip: flip >> begin, mask, begin, is_whole_key: (bits == key.bits()).into() }
    }
}

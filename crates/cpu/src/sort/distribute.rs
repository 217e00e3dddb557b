//! Scatters keys alone to buffers of a fixed size, so that nothing needs counting first.

use crate::base::{Column, prefetch_far};

/// A place in the buffers, above the negated number of places that are left. One addition steps both.
#[derive(Clone, Copy)]
pub(crate) struct Cursor(u64);

impl Cursor {
    const STEP: u64 = 1 << u32::BITS | 1;

    #[inline]
    pub fn new(place: usize, left: usize) -> Self {
        Self((place as u64) << u32::BITS | u64::from((left as u16).wrapping_neg()))
    }

    #[inline]
    pub fn place(self) -> usize {
        (self.0 >> u32::BITS) as usize
    }

    #[inline]
    fn is_full(self) -> bool {
        self.0 as u16 == 0
    }
}

#[cold]
#[inline(never)]
fn rarely(flush: &mut dyn FnMut(usize) -> Cursor, bin: usize) -> Cursor {
    flush(bin)
}

/// Moves a key for each digit to its bin's buffer. `flush` empties one that is full, and gives its new cursor.
///
/// As many items of `ahead` are fetched meanwhile. This loop has time to wait for them, where a burst would stall.
///
/// # Safety
/// There is a key for each digit, and each digit has a cursor into `buffers` that is not full.
#[inline(never)]
pub(crate) unsafe fn distribute<K: Copy>(
    digits: &[u16],
    keys: *const K,
    cursors: &mut [Cursor],
    buffers: *mut K,
    ahead: Column,
    flush: &mut dyn FnMut(usize) -> Cursor,
) {
    // SAFETY: `at` is a digit's position, and a cursor is replaced as soon as it is full.
    let mut put = |at: usize, digit: u16| unsafe {
        let cursor = cursors.get_unchecked_mut(usize::from(digit));
        let before = *cursor;
        *cursor = Cursor(before.0 + Cursor::STEP);
        buffers.add(before.place()).write(*keys.add(at));
        if cursor.is_full() {
            *cursor = rarely(flush, digit.into());
        }
    };
    let (groups, rest) = digits.as_chunks::<8>();
    for (group, digits) in groups.iter().enumerate() {
        prefetch_far(ahead.skip(8 * group).address());
        digits.iter().enumerate().for_each(|(at, &digit)| put(8 * group + at, digit));
    }
    rest.iter().enumerate().for_each(|(at, &digit)| put(8 * groups.len() + at, digit));
}

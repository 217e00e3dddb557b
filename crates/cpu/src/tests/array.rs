//! Strided arrays to sort.

use ordina_core::Strided;

use super::case::Draws;

/// Items that are aligned for any key, and the gaps between them.
#[derive(Clone)]
pub struct Array {
    pub words: Vec<u64>,
    width: usize,
    shape: Vec<usize>,
    pub strides: Vec<isize>,
    origin: usize,
}

impl Array {
    /// It is in C order without `draws`. With them its axes may be swapped, reversed, padded and, if allowed, repeated.
    pub fn new(shape: &[usize], width: usize, mut draws: Option<&mut Draws>, may_repeat: bool) -> Self {
        let mut below = |bound| draws.as_mut().map_or(bound - 1, |draws| draws.below(bound));
        let mut axes: Vec<_> = (0..shape.len()).collect();
        let (mut strides, mut origin, mut bytes) = (vec![0; shape.len()], 0, width);
        while !axes.is_empty() {
            let axis = axes.remove(below(axes.len()));
            if may_repeat && below(12) == 0 {
                continue;
            }
            bytes += if below(4) == 0 { width } else { 0 };
            let is_reversed = below(4) == 0;
            strides[axis] = if is_reversed { -(bytes as isize) } else { bytes as isize };
            origin += if is_reversed { bytes * shape[axis].saturating_sub(1) } else { 0 };
            bytes *= shape[axis].max(1);
        }
        Self { words: vec![u64::MAX / 3; bytes.div_ceil(8)], width, shape: shape.to_vec(), strides, origin }
    }

    pub fn view(&mut self) -> Strided<'_> {
        let address = self.words.as_mut_ptr().cast::<u8>().wrapping_add(self.origin);
        Strided { address, shape: &self.shape, strides: &self.strides }
    }

    /// The item at `position` in C order.
    pub fn item(&mut self, mut position: usize) -> &mut [u8] {
        let mut offset = self.origin as isize;
        for (len, stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += (position % len) as isize * stride;
            position /= len;
        }
        &mut bytemuck::cast_slice_mut(&mut self.words)[offset as usize..][..self.width]
    }

    /// Sets the items to those that `fill` writes in C order.
    pub fn fill(&mut self, fill: impl FnOnce(&mut [u8])) {
        let mut bytes = vec![0; self.shape.iter().product::<usize>() * self.width];
        fill(&mut bytes);
        bytes.chunks(self.width.max(1)).enumerate().for_each(|(at, item)| self.item(at).copy_from_slice(item));
    }
}

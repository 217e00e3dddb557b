//! Ways to lay an array out in memory, and where its items then lie. It shares no code with core's walks.

use fastrand::Rng;
use ordina_core::Strided;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Row-major.
    Dense,
    /// With a gap after each line along the last axis.
    Padded,
    /// Column-major.
    Transposed,
    /// Every second or third item.
    Stepped,
    /// Every stride negative.
    Reversed,
    /// A stride of zero on one axis, unless the array is written.
    Broadcast,
    /// Any mix of those, with the axes in any order.
    Random,
}

impl Layout {
    pub const ALL: [Self; 7] =
        [Self::Dense, Self::Padded, Self::Transposed, Self::Stepped, Self::Reversed, Self::Broadcast, Self::Random];

    /// Any of them, and most often a mix.
    pub fn any(random: &mut Rng) -> Self {
        *Self::ALL.get(random.usize(..10)).unwrap_or(&Self::Random)
    }

    /// The strides, in bytes, of an array whose items are at least `pitch` apart.
    pub fn strides(self, shape: &[usize], pitch: usize, is_written: bool, random: &mut Rng) -> Vec<isize> {
        let mut fastest_first: Vec<_> = (0..shape.len()).rev().collect();
        match self {
            Self::Transposed => fastest_first.reverse(),
            Self::Random => random.shuffle(&mut fastest_first),
            _ => {}
        }
        let broadcast = random.usize(..shape.len().max(1));
        let mut strides = vec![0; shape.len()];
        // Gaps on every axis of many would multiply to a huge array.
        let (mut covered, mut gaps_left) = (1, 2);
        for (rank, axis) in fastest_first.into_iter().enumerate() {
            let mut has =
                |layout, here: bool| if self == Self::Random { random.u8(..5) == 0 } else { self == layout && here };
            let (is_stepped, is_padded) = (has(Self::Stepped, rank == 0), has(Self::Padded, rank == 1));
            let (is_reversed, is_broadcast) = (has(Self::Reversed, true), has(Self::Broadcast, axis == broadcast));
            if self == Self::Random && shape[axis] == 1 {
                // Array libraries leave anything here.
                strides[axis] = [0, 1, -7, isize::MAX][random.usize(..4)];
            } else if is_written || !is_broadcast {
                if (is_stepped || is_padded) && gaps_left > 0 {
                    covered = if is_stepped { covered * random.usize(2..=3) } else { covered + random.usize(1..=8) };
                    gaps_left -= 1;
                }
                strides[axis] = (covered * pitch) as isize * if is_reversed { -1 } else { 1 };
                covered *= shape[axis].max(1);
            }
        }
        strides
    }
}

/// An array within a stretch of bytes that it just fits.
#[derive(Clone, Debug)]
pub struct Placed {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub item_bytes: usize,
}

impl Placed {
    pub fn new(shape: &[usize], item_bytes: usize, layout: Layout, is_written: bool, random: &mut Rng) -> Self {
        Self { shape: shape.into(), strides: layout.strides(shape, item_bytes, is_written, random), item_bytes }
    }

    /// Whether it is row-major, with no gaps.
    pub fn is_dense(&self) -> bool {
        self.strides == Layout::Dense.strides(&self.shape, self.item_bytes, false, &mut Rng::with_seed(0))
    }

    /// How far the array reaches from the item whose indices are all zero, in one direction.
    fn reach(&self, sign: isize) -> usize {
        let along = |(&len, &stride): (&usize, &isize)| (len - 1) * (stride * sign).max(0) as usize;
        if self.is_empty() { 0 } else { self.shape.iter().zip(&self.strides).map(along).sum() }
    }

    fn is_empty(&self) -> bool {
        self.item_bytes == 0 || self.shape.contains(&0)
    }

    /// Where the item whose indices are all zero lies.
    pub fn origin(&self) -> usize {
        self.reach(-1)
    }

    /// The array, in the stretch that begins at `start`.
    pub fn strided(&self, start: *mut u8) -> Strided<'_> {
        Strided { address: start.wrapping_add(self.origin()), shape: &self.shape, strides: &self.strides }
    }

    pub fn bytes(&self) -> usize {
        if self.is_empty() { 0 } else { self.reach(-1) + self.reach(1) + self.item_bytes }
    }

    /// Where each item lies, in row-major order once `last_axis` has been moved to the end.
    pub fn positions(&self, last_axis: Option<usize>) -> Vec<usize> {
        let axes = (0..self.shape.len()).filter(|&axis| Some(axis) != last_axis).chain(last_axis);
        axes.fold(if self.is_empty() { vec![] } else { vec![self.origin()] }, |starts, axis| {
            let line = |start: usize| (0..self.shape[axis] as isize).map(move |index| (start, index));
            starts
                .into_iter()
                .flat_map(line)
                .map(|(start, index)| start.wrapping_add_signed(index * self.strides[axis]))
                .collect()
        })
    }
}

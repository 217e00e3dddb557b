//! The shapes to plan with. They lie close enough to meet every form of every kernel, which the suite checks on random
//! ones.

use std::collections::BTreeSet;

/// An input of `rows` rows of `len` items.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Shape {
    pub rows: usize,
    pub len: usize,
    /// The k of a top-k, or the number of ranks or of values to search for. It is `None` in the one shape of its rows and
    /// length that the other operations take.
    pub count: Option<usize>,
}

/// Plans depend on the rows for each multiprocessor, so a GPU with few and one with many stand for all.
const MULTIPROCESSORS: [u32; 2] = [8, 192];

/// Each power of two below `most`, some numbers between them, and `most`.
fn ladder(most: usize) -> impl Iterator<Item = usize> {
    let powers = (3..usize::BITS).map(|exponent| 1usize << exponent);
    let steps = powers.flat_map(|power| [power, power + 1, power + power / 4, power + power / 2]);
    (1..=6).chain(steps).take_while(move |&number| number < most).chain([most])
}

/// Each with a number of multiprocessors.
pub(crate) fn grid(max_items: usize) -> impl Iterator<Item = (Shape, u32)> {
    let max_items = max_items.min(1 << 40);
    // Two or more rows take a cluster only if they nearly fill it, which can happen between two steps of the ladder.
    let clustered = (6..16).chain((16..32).step_by(2)).map(|step| (max_items / 2).min(step << 12));
    let lengths: BTreeSet<_> = [0].into_iter().chain(clustered).chain(ladder(max_items)).collect();
    let shapes = lengths.into_iter().flat_map(move |len| {
        let most_rows = max_items / len.max(1);
        (0..16).map(|exponent| 1 << exponent).filter(move |&rows| rows < most_rows).chain([most_rows]).flat_map(
            move |rows| {
                let counts = [None]
                    .into_iter()
                    .chain(ladder(len).filter(move |&count| count <= 1 << 14 || count >= len / 64).map(Some));
                counts.map(move |count| Shape { rows, len, count })
            },
        )
    });
    shapes.flat_map(|shape| MULTIPROCESSORS.map(|count| (shape, count)))
}

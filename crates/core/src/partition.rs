//! The three-way partition with its types erased, and the checks on its arguments.

use crate::span::ByteRange;
use crate::{Error, IndexType, KeyType, MAX_BOUND_BYTES, RawPredicate, Result, Rows, Span, Strided};

/// Where a partition writes its items. Every array is contiguous, and has room for all of them.
#[derive(Clone, Copy, Debug)]
pub enum Parts<Array = Span> {
    /// One part after another, with each item's position in the input if that is wanted.
    #[allow(missing_docs)]
    Joined { values: Array, indices: Option<Array> },
    /// Each part at the start of its own array, whose other items are left alone.
    Separate([Array; 3]),
}

/// A partition as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct PartitionArguments<'a, 'layout> {
    /// The items, which are taken in row-major order.
    pub items: Strided<'layout>,
    /// The size of an item.
    pub item_bytes: usize,
    /// The type of the items, if a test compares them.
    pub key: Option<KeyType>,
    /// The first test and the second.
    pub tests: [RawPredicate<'a, Strided<'layout>>; 2],
    /// Receives the items.
    pub parts: Parts,
    /// Receives the three parts' lengths.
    pub counts: Span,
    /// The type of those, and of the indices.
    pub index: IndexType,
}

/// A partition whose arguments have passed every check. No output overlaps another array.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartitionJob<'a> {
    /// The number of items.
    pub len: usize,
    /// One row. So is each array of the tests.
    pub items: Rows,
    /// The type of the items, if a test compares them. They are then aligned to their size.
    pub key: Option<KeyType>,
    /// The first test and the second.
    pub tests: [RawPredicate<'a, Rows>; 2],
    /// Receives the items.
    pub parts: Parts<*mut u8>,
    /// Receives the three parts' lengths.
    pub counts: *mut u8,
    /// The type of those, and of the indices.
    pub index: IndexType,
}

impl<'a> PartitionArguments<'a, '_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<PartitionJob<'a>> {
        let Self { items, item_bytes, key, index, .. } = self;
        if item_bytes == 0 || key.is_some_and(|key| key.bytes() != item_bytes) {
            return Err(Error::ItemSize { argument: "items", bytes: item_bytes });
        }
        let (len, alignment) = (items.len("items", item_bytes)?, key.map_or(1, KeyType::bytes));
        index.check_len(len)?;
        let mut extents = vec![items.extent("items", item_bytes, alignment)?];
        let tests = [self.check_test("first", 0, &mut extents)?, self.check_test("second", 1, &mut extents)?];

        let mut output = |name, span: Span, len, item_bytes, alignment| {
            ByteRange::new(name, span, len, item_bytes, alignment)?.join(&mut extents).map(|()| span.address)
        };
        let counts = output("counts", self.counts, 3, index.bytes(), index.bytes())?;
        let parts = match self.parts {
            Parts::Joined { values, indices } => Parts::Joined {
                values: output("values", values, len, item_bytes, alignment)?,
                indices: indices.map(|span| output("indices", span, len, index.bytes(), index.bytes())).transpose()?,
            },
            Parts::Separate([first, second, rest]) => Parts::Separate([
                output("parts[0]", first, len, item_bytes, alignment)?,
                output("parts[1]", second, len, item_bytes, alignment)?,
                output("parts[2]", rest, len, item_bytes, alignment)?,
            ]),
        };
        Ok(PartitionJob { len, items: items.flattened(item_bytes), key, tests, parts, counts, index })
    }

    fn check_test(
        &self,
        argument: &'static str,
        which: usize,
        extents: &mut Vec<ByteRange>,
    ) -> Result<RawPredicate<'a, Rows>> {
        let test = &self.tests[which];
        let compares = matches!(test, RawPredicate::Within(_) | RawPredicate::Compare(..));
        if compares && self.key.is_none() {
            return Err(Error::Unsupported { what: "a comparison of items that have no key type" });
        } else if matches!(test, RawPredicate::Expression(expression, _) if expression.bound_bytes > MAX_BOUND_BYTES) {
            return Err(Error::Unsupported { what: "an expression whose bound has over 64 bytes" });
        }
        let item_bytes = if compares { self.item_bytes } else { 1 };
        if let Some(array) = test.array() {
            extents.push(array.extent(argument, item_bytes, item_bytes)?);
            match array.len(argument, item_bytes)? {
                _ if !compares => array.check_shape(argument, self.items.shape)?,
                1 => {}
                len => return Err(Error::LengthMismatch { argument, len, expected: 1 }),
            }
        }
        Ok(test.map(|array| array.flattened(item_bytes)))
    }
}

impl PartitionJob<'_> {
    /// The arrays that are read from start to end: the items and the masks.
    pub fn streams_mut(&mut self) -> impl Iterator<Item = &mut Rows> {
        let masks = self
            .tests
            .iter_mut()
            .filter_map(|test| if let RawPredicate::Mask(mask) = test { Some(mask) } else { None });
        std::iter::once(&mut self.items).chain(masks)
    }
}

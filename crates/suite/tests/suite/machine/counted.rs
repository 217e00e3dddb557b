//! The calls that count their results. The CPU returns the count, and a GPU writes it to an array.

use ordina::cuda::{self, Gpu, Stream, UniqueOutputs};
use ordina::{Array, Host, Index, Key, Predicate, Result, UniqueExtras, UniqueOptions};

use super::Cpu;
use super::vectors::{Item, Vectors};

/// A `unique` or a `unique_consecutive`, with the sizes that a GPU must be told.
#[derive(Clone, Copy)]
pub struct Request {
    pub options: UniqueOptions,
    pub is_consecutive: bool,
    /// The room for results, and the items in each.
    pub room: [usize; 2],
    /// The length of the inverse, if it is wanted.
    pub inverse: Option<usize>,
    pub wants_index_and_counts: bool,
}

impl Request {
    /// For the values alone.
    pub fn new(options: UniqueOptions, room: [usize; 2]) -> Self {
        Self { options, is_consecutive: false, room, inverse: None, wants_index_and_counts: false }
    }
}

/// A list that is not wanted is empty, and the others may have room to spare.
pub struct Found<Values, List> {
    pub length: usize,
    pub values: Values,
    pub index: List,
    pub inverse: List,
    pub counts: List,
}

pub trait Counted<M>: Vectors<M> {
    fn partition3<T: Item>(
        &self,
        items: &impl Array<M, Item = T>,
        predicates: [&Predicate<'_, T, M>; 2],
        values: &mut Self::Vector<T>,
    ) -> Result<[usize; 3]>;

    fn unique<K: Key + Default, I: Index + Into<i64>>(
        &self,
        items: &impl Array<M, Item = K>,
        request: Request,
    ) -> Result<Found<Self::Vector<K>, Self::Vector<I>>>;
}

impl Counted<Host> for Cpu {
    fn partition3<T: Item>(
        &self,
        items: &impl Array<Item = T>,
        predicates: [&Predicate<'_, T>; 2],
        values: &mut Vec<T>,
    ) -> Result<[usize; 3]> {
        ordina::partition3(items, predicates, values)
    }

    fn unique<K: Key + Default, I: Index + Into<i64>>(
        &self,
        items: &impl Array<Item = K>,
        request: Request,
    ) -> Result<Found<Vec<K>, Vec<I>>> {
        let mut extras = UniqueExtras::new().index_type();
        if request.inverse.is_some() {
            extras = extras.inverse();
        }
        if request.wants_index_and_counts {
            extras = extras.index().counts();
        }
        let function = if request.is_consecutive { ordina::unique_consecutive } else { ordina::unique };
        let found = function(items, extras, request.options)?;
        assert_eq!(found.values.len(), found.length * request.room[1]);
        let [index, inverse, counts] = [found.index, found.inverse, found.counts].map(Option::unwrap_or_default);
        Ok(Found { length: found.length, values: found.values, index, inverse, counts })
    }
}

impl Counted<Gpu> for Stream {
    fn partition3<T: Item>(
        &self,
        items: &impl Array<Gpu, Item = T>,
        predicates: [&Predicate<'_, T, Gpu>; 2],
        values: &mut Self::Vector<T>,
    ) -> Result<[usize; 3]> {
        let mut counts = self.put([-1i64; 3])?;
        cuda::partition3(self, items, predicates, values, &mut counts)?;
        let counts = counts.to_vec()?;
        Ok([0, 1, 2].map(|part| counts[part] as usize))
    }

    fn unique<K: Key + Default, I: Index + Into<i64>>(
        &self,
        items: &impl Array<Gpu, Item = K>,
        request: Request,
    ) -> Result<Found<Self::Vector<K>, Self::Vector<I>>> {
        let [size, width] = request.room;
        let list = || self.zeros(if request.wants_index_and_counts { size } else { 0 });
        let (mut values, mut length) = (self.zeros(size * width)?, self.zeros::<I>(1)?);
        let (mut index, mut inverse, mut counts) = (list()?, self.zeros(request.inverse.unwrap_or(0))?, list()?);
        let mut outputs = UniqueOutputs::new(&mut values, &mut length);
        if request.inverse.is_some() {
            outputs = outputs.inverse(&mut inverse);
        }
        if request.wants_index_and_counts {
            outputs = outputs.index(&mut index).counts(&mut counts);
        }
        let function = if request.is_consecutive { cuda::unique_consecutive } else { cuda::unique };
        function(self, items, outputs, request.options)?;
        Ok(Found { length: length.to_vec()?[0].into() as usize, values, index, inverse, counts })
    }
}

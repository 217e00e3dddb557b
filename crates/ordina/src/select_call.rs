//! The borrowed arguments of a selection or a search, with their types erased, so that each back end is compiled once.

use ordina_core::{ExtentArgument, Job, KeyType, KthArguments, ParameterArgument, QuantileArguments, SearchArguments};
use ordina_core::{SearchJob, SelectJob, TopPArguments, TopkArguments};

use crate::array::RawArray;
use crate::item::bits;
use crate::nucleus::PerRow;
use crate::sort_call::Offsets;
use crate::{Array, ArrayMut, ContiguousMut, Index, Key, KthOptions, Nucleus, QuantileOptions, Result};
use crate::{SearchOptions, TopkOptions};

/// A checked job, whose addresses are good for as long as it borrows its arrays.
pub(crate) struct Call<'a> {
    job: Checked,
    arrays: [(&'static str, Option<RawArray<'a>>); 4],
}

enum Checked {
    Select(SelectJob),
    Search(SearchJob),
}

/// Which keys take part in a top-k, and the key that pads its results.
pub(crate) enum Extent<'a, K> {
    Whole,
    Lengths(KeyType, RawArray<'a>, K),
    Segments(Offsets<'a>, K),
}

impl<'a, K> Extent<'a, K> {
    pub fn lengths<M, I: Index>(lengths: &'a (impl Array<M, Item = I> + ?Sized), fill: K) -> Result<Self> {
        Ok(Self::Lengths(I::TYPE.key(), lengths.raw_array()?, fill))
    }
}

const NONE: (&str, Option<RawArray<'_>>) = ("", None);

impl<'a> Call<'a> {
    pub fn job(&self) -> Job<'_> {
        match &self.job {
            Checked::Select(job) => Job::Select(job),
            Checked::Search(job) => Job::Search(job),
        }
    }

    /// Each array, under the name that errors give it.
    pub fn arrays(&self) -> impl Iterator<Item = (&'static str, &RawArray<'a>)> + Clone {
        self.arrays.iter().filter_map(|(name, raw)| Some((*name, raw.as_ref()?)))
    }

    pub fn topk<M, K: Key, I: Index>(
        keys: &'a (impl Array<M, Item = K> + ?Sized),
        extent: Extent<'a, K>,
        k: usize,
        values: &'a mut (impl ArrayMut<M, Item = K> + ?Sized),
        indices: &'a mut (impl ArrayMut<M, Item = I> + ?Sized),
        options: TopkOptions,
    ) -> Result<Self> {
        let raw = [keys.raw_array()?, values.raw_array_mut()?, indices.raw_array_mut()?];
        let [keys, values, indices] = raw.each_ref().map(RawArray::strided);
        let (argument, fill) = match &extent {
            Extent::Whole => (ExtentArgument::Whole, 0),
            Extent::Lengths(kind, lengths, fill) => (ExtentArgument::Lengths(*kind, lengths.strided()), bits(*fill)),
            Extent::Segments(offsets, fill) => (ExtentArgument::Segments(offsets.argument()), bits(*fill)),
        };
        let (key, index) = (K::TYPE, I::TYPE);
        let job = TopkArguments { key, keys, extent: argument, k, fill, values, indices, index, options }.check()?;
        let extent = match extent {
            Extent::Whole => NONE,
            Extent::Lengths(_, lengths, _) => ("lengths", Some(lengths)),
            Extent::Segments(offsets, _) => ("offsets", Some(offsets.raw)),
        };
        let [keys, values, indices] = raw.map(Some);
        let arrays = [("keys", keys), ("sorted keys", values), ("indices", indices), extent];
        Ok(Self { job: Checked::Select(job), arrays })
    }

    pub fn top_p<'n: 'a, M, K: Key>(
        weights: &'a (impl Array<M, Item = K> + ?Sized),
        nucleus: &Nucleus<'n, M>,
        mask: &'a mut (impl ContiguousMut<M, Item = bool> + ?Sized),
    ) -> Result<Self> {
        fn argument<'r>(setting: &'r PerRow<'_>, raw: Option<&'r RawArray<'_>>) -> ParameterArgument<'r> {
            match setting {
                PerRow::Same(value) => ParameterArgument::Known(std::slice::from_ref(value)),
                PerRow::Each(kind, _) => ParameterArgument::Array(*kind, raw.expect("it has an array").strided()),
            }
        }
        let (weights, mask) = (weights.raw_array()?, mask.raw_array_mut()?);
        let (raw_p, raw_k) = (nucleus.p.raw_array()?, nucleus.k.as_ref().map_or(Ok(None), PerRow::raw_array)?);
        let (p, k) = (argument(&nucleus.p, raw_p.as_ref()), nucleus.k.as_ref().map(|k| argument(k, raw_k.as_ref())));
        let job = TopPArguments { key: K::TYPE, weights: weights.strided(), p, k, mask: mask.span }.check()?;
        let arrays = [("weights", Some(weights)), ("p", raw_p), ("k", raw_k), ("mask", Some(mask))];
        Ok(Self { job: Checked::Select(job), arrays })
    }

    pub fn kth<M, K: Key, I: Index>(
        keys: &'a (impl Array<M, Item = K> + ?Sized),
        positions: &[usize],
        values: &'a mut (impl ContiguousMut<M, Item = K> + ?Sized),
        indices: &'a mut (impl ContiguousMut<M, Item = I> + ?Sized),
        options: KthOptions,
    ) -> Result<Self> {
        let (keys, values, indices) = (keys.raw_array()?, values.raw_array_mut()?, indices.raw_array_mut()?);
        let arguments = KthArguments {
            key: K::TYPE,
            keys: keys.strided(),
            positions: ParameterArgument::Known(&Vec::from_iter(positions.iter().map(|&position| position as f64))),
            values: values.span,
            indices: indices.span,
            index: I::TYPE,
            options,
        };
        let job = Checked::Select(arguments.check()?);
        Ok(Self { job, arrays: [("keys", Some(keys)), ("values", Some(values)), ("indices", Some(indices)), NONE] })
    }

    /// Without `q` it is the median.
    pub fn quantile<M, K: Key, V: Key>(
        keys: &'a (impl Array<M, Item = K> + ?Sized),
        q: Option<&[f64]>,
        values: &'a mut (impl ContiguousMut<M, Item = V> + ?Sized),
        options: QuantileOptions<'_>,
    ) -> Result<Self> {
        let (keys, values, q) = (keys.raw_array()?, values.raw_array_mut()?, q.map(ParameterArgument::Known));
        let (key, value) = (K::TYPE, V::TYPE);
        let arguments =
            QuantileArguments { key, keys: keys.strided(), q, values: values.span, value, indices: None, options };
        let job = Checked::Select(arguments.check()?);
        Ok(Self { job, arrays: [("keys", Some(keys)), ("values", Some(values)), NONE, NONE] })
    }

    pub fn searchsorted<M, K: Key, I: Index>(
        keys: &'a (impl Array<M, Item = K> + ?Sized),
        values: &'a (impl Array<M, Item = K> + ?Sized),
        indices: &'a mut (impl ContiguousMut<M, Item = I> + ?Sized),
        options: SearchOptions,
    ) -> Result<Self> {
        let raw = [keys.raw_array()?, values.raw_array()?, indices.raw_array_mut()?];
        let (keys, values, indices) = (raw[0].strided(), raw[1].strided(), raw[2].span);
        let job = SearchArguments { key: K::TYPE, keys, values, indices, index: I::TYPE, options }.check()?;
        let [keys, values, indices] = raw.map(Some);
        let arrays = [("sorted keys", keys), ("values", values), ("indices", indices), NONE];
        Ok(Self { job: Checked::Search(job), arrays })
    }
}

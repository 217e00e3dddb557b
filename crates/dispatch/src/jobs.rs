//! From an [`Operation`] and the layouts of its arrays to a checked job.

use ordina_core::{AxisArguments, ExtentArgument, IndexType, Job, KeyType, KthArguments, KthOptions, LazyJob, LexKey};
use ordina_core::{LexsortArguments, OffsetsArgument, ParameterArgument, PartitionArguments, Parts, Payload};
use ordina_core::{QuantileArguments, QuantileIndices, QuantileOptions, RandpermJob, RawPredicate, Result};
use ordina_core::{SearchArguments, SearchOptions, Seed, SegmentArguments, ShuffleJob, SortOptions, Span, Strided};
use ordina_core::{TopPArguments, TopkArguments, TopkOptions, UniqueArguments, UniqueLists, error};

use crate::layout::Layout;
use crate::operation::{Known, Operation, Test};

/// An array of a call, with the name that errors give it.
#[derive(Clone, Copy)]
struct Array<'a>(&'static str, &'a Layout);

/// The inputs or the outputs of a call.
#[derive(Clone, Copy)]
struct Arrays<'a>(&'a [Option<&'a Layout>]);

impl<'a> Arrays<'a> {
    fn optional(self, at: usize, name: &'static str) -> Option<Array<'a>> {
        self.0.get(at).copied().flatten().map(|layout| Array(name, layout))
    }

    fn get(self, at: usize, name: &'static str) -> Result<Array<'a>> {
        self.optional(at, name).ok_or_else(|| error::invalid_value(name, "absent".into(), "an array".into()))
    }

    fn parameter(self, at: usize, name: &'static str, known: &'a Known) -> Result<Option<ParameterArgument<'a>>> {
        let array = self.optional(at, name).map(|array| Ok(ParameterArgument::Array(array.key()?, array.strided())));
        array.or(known.as_deref().map(|known| Ok(ParameterArgument::Known(known)))).transpose()
    }

    fn required(self, at: usize, name: &'static str, known: &'a Known) -> Result<ParameterArgument<'a>> {
        self.parameter(at, name, known)?.ok_or_else(|| error::invalid_value(name, "absent".into(), "given".into()))
    }

    fn offsets(self, at: usize, are_checked: bool) -> Result<Option<OffsetsArgument<'a>>> {
        let offsets =
            |array: Array<'a>| Ok(OffsetsArgument { kind: array.index()?, array: array.strided(), are_checked });
        self.optional(at, "offsets").map(offsets).transpose()
    }

    fn seed(self, known: u64) -> Result<Seed<Strided<'a>>> {
        self.optional(0, "seed").map_or(Ok(Seed::Value(known)), |seed| seed.of(size_of::<u64>()).map(Seed::In))
    }

    /// A dense output that may be absent.
    fn span(self, at: usize, name: &'static str, item_bytes: usize) -> Result<Option<Span>> {
        self.optional(at, name).map(|array| array.span(item_bytes)).transpose()
    }
}

impl<'a> Array<'a> {
    fn strided(self) -> Strided<'a> {
        self.1.strided()
    }

    fn key(self) -> Result<KeyType> {
        self.1.key.ok_or_else(|| error::item_type(self.0, "bools, integers or floats of up to 64 bits"))
    }

    fn index(self) -> Result<IndexType> {
        self.1.index_type().ok_or_else(|| error::item_type(self.0, "int64, int32 or uint32"))
    }

    /// For a job that takes its items to have this size.
    fn of(self, item_bytes: usize) -> Result<Strided<'a>> {
        match self.1.item_bytes == item_bytes || self.1.shape.contains(&0) {
            true => Ok(self.strided()),
            false => Err(error::item_size(self.0, self.1.item_bytes)),
        }
    }

    /// The same for a job that takes it to be dense.
    fn span(self, item_bytes: usize) -> Result<Span> {
        match self.1.is_dense() {
            true => Ok(Span { address: self.of(item_bytes)?.address, len: self.1.len() }),
            false => Err(error::invalid_value(self.0, "strided".into(), "contiguous".into())),
        }
    }

    fn indices(self) -> Result<(Span, IndexType)> {
        Ok((self.span(self.1.item_bytes)?, self.index()?))
    }
}

impl Operation {
    /// Checks the job for these arrays, and calls `then` with it. The job refers to no other memory, and writes only
    /// the outputs.
    pub fn with_job<T>(
        &self,
        inputs: &[Option<&Layout>],
        outputs: &[Option<&Layout>],
        then: impl FnOnce(Job<'_>) -> T,
    ) -> Result<T> {
        let (inputs, outputs) = (Arrays(inputs), Arrays(outputs));
        Ok(match *self {
            Self::Sort { axis, descending, ref bits, check } => {
                let options = SortOptions::new().descending(descending);
                let options = axis.map_or(options.flatten(), |axis| options.axis(axis));
                let arrays = sort(inputs, outputs, bits.clone().map_or(options, |bits| options.bits(bits)))?;
                let segments = inputs.offsets(2, check)?.map(|offsets| SegmentArguments { arrays, offsets });
                match (segments, inputs.optional(3, "ends")) {
                    (None, _) => then(Job::Rows(&arrays.check()?)),
                    (Some(segments), None) => then(Job::Segments(&segments.check()?)),
                    (Some(segments), Some(Array(_, ends))) => {
                        then(Job::Segments(&segments.check_with_ends(ends.address)?))
                    }
                }
            }
            Self::Topk { k, axis, largest, sorted, fill, check } => {
                let options = TopkOptions::new().largest(largest).sorted(sorted);
                let options = axis.map_or(options.flatten(), |axis| options.axis(axis));
                let extent = match (inputs.offsets(2, check)?, inputs.optional(1, "lengths")) {
                    (Some(offsets), _) => ExtentArgument::Segments(offsets),
                    (_, Some(lengths)) => ExtentArgument::Lengths(lengths.key()?, lengths.strided()),
                    _ => ExtentArgument::Whole,
                };
                let (keys, indices) = (inputs.get(0, "keys")?, outputs.get(1, "indices")?);
                let (key, keys, index, indices) = (keys.key()?, keys.strided(), indices.index()?, indices.strided());
                let values = outputs.get(0, "sorted keys")?.of(key.bytes())?;
                then(Job::Select(
                    &TopkArguments { key, keys, extent, k, fill, values, indices, index, options }.check()?,
                ))
            }
            Self::TopP { ref p, ref k } => {
                let (weights, mask) = (inputs.get(0, "weights")?, outputs.get(0, "mask")?.span(size_of::<bool>())?);
                let (p, k) = (inputs.required(1, "p", p)?, inputs.parameter(2, "k", k)?);
                then(Job::Select(
                    &TopPArguments { key: weights.key()?, weights: weights.strided(), p, k, mask }.check()?,
                ))
            }
            Self::Kth { ref k, axis, descending } => {
                let options = KthOptions::new().descending(descending);
                let options = axis.map_or(options.flatten(), |axis| options.axis(axis));
                let (keys, (indices, index)) = (inputs.get(0, "keys")?, outputs.get(1, "indices")?.indices()?);
                let (key, keys, positions) = (keys.key()?, keys.strided(), inputs.required(1, "k", k)?);
                let values = outputs.get(0, "values")?.span(key.bytes())?;
                then(Job::Select(&KthArguments { key, keys, positions, values, indices, index, options }.check()?))
            }
            Self::Quantile { ref q, ref axes, method, ignore_nan } => {
                let options = QuantileOptions::new().method(method).ignore_nan(ignore_nan);
                let options = axes.as_ref().map_or(options, |axes| options.axes(axes));
                then(Job::Select(&quantile(inputs, outputs, q, options)?.check()?))
            }
            Self::Searchsorted { right, descending } => {
                let options = SearchOptions::new().right(right).descending(descending);
                let (keys, values) = (inputs.get(0, "sorted keys")?, inputs.get(1, "values")?);
                let (key, keys, (indices, index)) =
                    (keys.key()?, keys.strided(), outputs.get(0, "indices")?.indices()?);
                // A value may be the start of a wider integer, which more libraries can make.
                let values = values.of(values.1.item_bytes.max(key.bytes()))?;
                then(Job::Search(&SearchArguments { key, keys, values, indices, index, options }.check()?))
            }
            Self::Lexsort { ref descending } => {
                let (indices, index) = outputs.get(0, "indices")?.indices()?;
                then(Job::Lexsort(&LexsortArguments { keys: &lex_keys(inputs, descending)?, indices, index }.check()?))
            }
            Self::Partition { tests } => then(Job::Partition(&partition(inputs, outputs, tests)?.check()?)),
            Self::Unique { grouping, size, fill } => {
                let (items, names) = (inputs.get(0, "items")?, ["values", "index", "inverse", "counts", "length"]);
                let numbers = (1..names.len()).find_map(|at| outputs.optional(at, names[at]));
                let (key, kind) = (items.key()?, numbers.map_or(Ok(IndexType::I64), Array::index)?);
                let [index, inverse, counts, length] = [1, 2, 3, 4].map(|at| outputs.span(at, names[at], kind.bytes()));
                let values = outputs.get(0, names[0])?.span(key.bytes())?;
                let lists =
                    UniqueLists { size, values, index: index?, counts: counts?, length: length?, fill: Some(fill) };
                let arguments = UniqueArguments {
                    key,
                    items: items.strided(),
                    options: grouping.options(),
                    is_consecutive: grouping.consecutive,
                    index: kind,
                    wants_index: lists.index.is_some(),
                    wants_counts: lists.counts.is_some(),
                    inverse: inverse?,
                };
                let job = arguments.check()?;
                then(Job::Unique(&job, &job.check_lists(lists)?))
            }
            Self::Randperm { seed } => {
                let output = outputs.get(0, "output")?;
                then(Job::Randperm(&RandpermJob::new(output.strided(), output.key()?, inputs.seed(seed)?)?))
            }
            Self::LazyRandperm { n, ref positions, seed } => {
                let (output, seed) = (outputs.get(0, "output")?, inputs.seed(seed)?);
                then(Job::LazyRandperm(&LazyJob::new(n, positions.clone(), output.strided(), output.key()?, seed)?))
            }
            Self::Shuffle { seed } => {
                let Array(_, items) = inputs.get(1, "items")?;
                let shuffled = outputs.get(0, "shuffled items")?.of(items.item_bytes)?;
                then(Job::Shuffle(&ShuffleJob::new(items.strided(), shuffled, items.item_bytes, inputs.seed(seed)?)?))
            }
        })
    }
}

fn sort<'a>(inputs: Arrays<'a>, outputs: Arrays<'a>, options: SortOptions) -> Result<AxisArguments<'a>> {
    let payload = match (inputs.optional(1, "values"), outputs.optional(1, "indices")) {
        (Some(Array(_, values)), _) => {
            let bytes = values.item_bytes;
            Payload::Values { bytes, input: values.strided(), output: outputs.get(1, "sorted values")?.of(bytes)? }
        }
        (None, Some(indices)) => Payload::Indices { index: indices.index()?, output: indices.strided() },
        (None, None) => Payload::None,
    };
    let keys = inputs.get(0, "keys")?;
    let (key, keys) = (keys.key()?, keys.strided());
    let sorted_keys = outputs.optional(0, "sorted keys").map(|sorted| sorted.of(key.bytes())).transpose()?;
    Ok(AxisArguments { key, keys, sorted_keys, payload, options })
}

fn quantile<'a>(
    inputs: Arrays<'a>,
    outputs: Arrays<'a>,
    q: &'a Known,
    options: QuantileOptions<'a>,
) -> Result<QuantileArguments<'a>> {
    let (keys, values, wide) = (inputs.get(0, "keys")?, outputs.get(0, "values")?, size_of::<u64>());
    let pair = outputs.span(2, "upper indices", wide)?.zip(outputs.span(3, "fractions", wide)?);
    let upper_and_fractions = pair.map(Into::into);
    Ok(QuantileArguments {
        key: keys.key()?,
        keys: keys.strided(),
        q: inputs.parameter(1, "q", q)?,
        values: values.span(values.1.item_bytes)?,
        value: values.key()?,
        indices: outputs.span(1, "indices", wide)?.map(|lower| QuantileIndices { lower, upper_and_fractions }),
        options,
    })
}

fn lex_keys<'a>(inputs: Arrays<'a>, descending: &[bool]) -> Result<Vec<LexKey<'a>>> {
    let first = inputs.get(0, "keys")?;
    let Strided { address, shape, strides } = first.strided();
    let has_rows = inputs.0.len() == 1 && shape.len() == 2;
    let (count, mut keys) = (if has_rows { shape[0] } else { inputs.0.len() }, Vec::new());
    if ![1, count].contains(&descending.len()) {
        return Err(error::length_mismatch("descending", descending.len(), count));
    }
    // A broadcast array can have any number of rows.
    keys.try_reserve_exact(count).map_err(|_| error::too_long("keys", count))?;
    for (at, &descending) in (0..count).zip(descending.iter().cycle()) {
        let (key, items) = if has_rows {
            let address = address.wrapping_offset((at as isize).wrapping_mul(strides[0]));
            (first.key()?, Strided { address, shape: &shape[1..], strides: &strides[1..] })
        } else {
            inputs.get(at, "keys").and_then(|array| Ok((array.key()?, array.strided())))?
        };
        keys.push(LexKey { key, items, descending });
    }
    Ok(keys)
}

fn partition<'a>(inputs: Arrays<'a>, outputs: Arrays<'a>, tests: [Test; 2]) -> Result<PartitionArguments<'static, 'a>> {
    let (items, (counts, index)) = (inputs.get(0, "items")?, outputs.get(1, "counts")?.indices()?);
    let Layout { key, item_bytes, .. } = *items.1;
    let test = |at: usize, name| -> Result<_> {
        Ok(match tests[at] {
            Test::Mask => RawPredicate::Mask(inputs.get(1 + at, name)?.of(size_of::<bool>())?),
            Test::Compare(comparison) => RawPredicate::Compare(comparison, inputs.get(1 + at, name)?.of(item_bytes)?),
            Test::Within(interval) => RawPredicate::Within(interval),
        })
    };
    let (values, indices) = (outputs.get(0, "values")?.span(item_bytes)?, outputs.span(2, "indices", index.bytes())?);
    Ok(PartitionArguments {
        items: items.strided(),
        item_bytes,
        key,
        tests: [test(0, "first")?, test(1, "second")?],
        parts: Parts::Joined { values, indices },
        counts,
        index,
    })
}

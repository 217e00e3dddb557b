//! Seeded sorts of flat arrays, rows and segments, checked against the oracle.

use ordina_core::{AxisArguments, Error, IndexType, KeyType, Payload, PayloadType, Result};
use ordina_core::{SegmentArguments, SortOptions, Strided};
use ordina_suite::oracle;
use ordina_suite::patterns::{Pattern, mix};

use super::array::Array;
use super::racing::Rewriter;
use crate::base::InstructionSet;
use crate::sort::{Tuning, batch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Flat,
    /// A long flat array of wide keys alone.
    Alone,
    Rows,
    Segments,
}

pub struct Draws(pub u64);

impl Draws {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = mix(self.0);
        (self.0 % bound as u64) as usize
    }

    /// A number up to `most`, with every magnitude about as likely.
    pub fn up_to(&mut self, most: usize) -> usize {
        let shift = self.below(most.max(1).ilog2() as usize + 1);
        self.below((most >> shift) + 1)
    }
}

/// One sort, with everything about it drawn from a seed.
#[derive(Clone, Debug)]
pub struct Case {
    seed: u64,
    form: Form,
    key: KeyType,
    shape: Vec<usize>,
    axis: Option<usize>,
    source: Source,
    descending: bool,
    bits: Option<std::ops::Range<u32>>,
    payload: PayloadType,
    returns_keys: bool,
    in_place: [bool; 2],
    /// Of a top-k.
    k: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Pattern(Pattern),
    /// Every magnitude is equally likely, so each level of bins and of mending peels off only a few keys.
    Magnitudes,
    /// One key nearly everywhere, so a sample sees nothing else.
    Outliers,
    /// A few keys, and many near the end, after counting them has long seemed to work.
    LateVariety,
    /// One key in long runs, between stretches of others.
    Masked,
    /// Keys in a narrow range, whose density may fall steeply.
    Dense,
    /// A few dozen round floats, with zeros of both signs and perhaps NaNs.
    Rounded,
    /// From two to a few hundred scattered values, among them zeros of both signs and NaNs.
    Repeated,
    /// Keys far apart, of both signs, a quarter of which are copies of two. Floats have NaNs in some cases only.
    Far,
    /// Two stretches, each of which rises, falls or is random over the same range, often with ties.
    Runs,
    /// Rows of this length that rise by one or all fall by one, but for a rare tie or step back.
    Slopes(usize),
}

impl Case {
    pub fn new(seed: u64, form: Form, max_len: usize) -> Self {
        let mut draws = Draws(seed);
        let is_alone = form == Form::Alone;
        let keys: Vec<_> = KeyType::ALL.into_iter().filter(|key| !is_alone || key.bytes() >= 4).collect();
        let key = keys[draws.below(keys.len())];
        let hostile = [
            Source::Magnitudes,
            Source::Outliers,
            Source::LateVariety,
            Source::Masked,
            Source::Masked,
            Source::Rounded,
            Source::Repeated,
            Source::Repeated,
        ];
        let sources: Vec<_> = Pattern::ALL.map(Source::Pattern).into_iter().chain(hostile).collect();
        let ends = [(); 2].map(|()| draws.below(key.bits() as usize + 1) as u32);
        let payload = match draws.below(if is_alone { 1 } else { 3 }) {
            0 => PayloadType::None,
            1 => PayloadType::Values(1 << draws.below(5)),
            _ => PayloadType::Indices([IndexType::I32, IndexType::I64][draws.below(2)]),
        };
        let mut shape = vec![draws.below(max_len) >> (2 * draws.below(if is_alone { 1 } else { 4 }))];
        while form == Form::Rows && shape.len() < 4 && draws.below(shape.len()) == 0 {
            let along = draws.up_to(shape[0]).max(1);
            shape[0] /= along;
            shape.push(along);
        }
        Self {
            seed,
            form,
            key,
            axis: (form != Form::Rows || draws.below(6) > 0).then(|| draws.below(shape.len())),
            shape,
            source: if is_alone && draws.below(2) == 0 { Source::Dense } else { sources[draws.below(sources.len())] },
            descending: draws.below(3) == 0,
            bits: (draws.below(5) == 0).then(|| ends[0].min(ends[1])..ends[0].max(ends[1])),
            payload,
            returns_keys: payload == PayloadType::None || draws.below(3) > 0,
            in_place: [draws.below(2) == 0, draws.below(2) == 0],
            k: None,
        }
    }

    /// A top-k along the longest axis, with a k that is a small part of it.
    pub fn topk(seed: u64, max_len: usize) -> Self {
        let (case, mut draws) = (Self::new(seed, Form::Rows, max_len), Draws(seed ^ 1));
        let axis = case.axis.and((0..case.shape.len()).max_by_key(|&axis| case.shape[axis]));
        let len = axis.map_or(case.shape.iter().product(), |axis| case.shape[axis]);
        let k = [len / 100, draws.up_to(len / 100), draws.up_to(len / 4)][draws.below(3)];
        let payload = PayloadType::Indices([IndexType::I32, IndexType::I64][draws.below(2)]);
        Self { axis, payload, returns_keys: true, in_place: [false; 2], bits: None, k: Some(k), ..case }
    }

    /// The same shape, of floats alone that repeat.
    pub fn of_repeated_floats(self) -> Self {
        let key = if mix(self.seed).is_multiple_of(3) { KeyType::F32 } else { KeyType::F64 };
        Self { key, source: Source::Repeated, bits: None, payload: PayloadType::None, returns_keys: true, ..self }
    }

    /// The same shape, of keys that suit `whole`.
    pub fn of_far_keys(self) -> Self {
        use KeyType::*;
        let key = [I16, F16, Bf16, U32, I32, F32, F64][mix(self.seed) as usize % 7];
        Self { key, source: Source::Far, bits: None, ..self }
    }

    /// The same shape, of keys that mostly suit `merge`.
    pub fn of_runs(self) -> Self {
        Self { source: Source::Runs, ..self }
    }

    /// Enough clustered keys with indices that the first leaves need a second sort, and later ones count as crowded.
    pub fn of_clusters(self) -> Self {
        let (source, payload) = (Source::Pattern(Pattern::Clusters), PayloadType::Indices(IndexType::I32));
        Self { key: KeyType::U32, shape: vec![1_300_000], source, payload, bits: None, ..self }
    }

    /// About as many items, in rows that nearly all need only a copy or a reversal.
    pub fn of_ordered_rows(self) -> Self {
        let row = 2 + Draws(self.seed).up_to(120);
        let shape = vec![2 + self.shape.iter().product::<usize>() / row, row];
        Self { shape, axis: Some(1), source: Source::Slopes(row), bits: None, ..self }
    }

    fn fill(&self, keys: &mut [u8]) {
        let len = keys.len() / self.key.bytes();
        let draw = |at: usize, random: u64| match self.source {
            Source::Magnitudes => mix(random) >> (random % 64),
            Source::Outliers if !random.is_multiple_of(200) => mix(self.seed),
            Source::LateVariety if at + 30 < len => mix(random % 3),
            Source::Masked if mix(at as u64 >> (self.seed % 9)) % 16 > self.seed % 7 => mix(self.seed),
            Source::Dense => {
                mix(self.seed) ^ random >> (40 + self.seed % 7 + mix(random) % (1 + self.seed % 4)) << (self.seed % 3)
            }
            Source::Rounded if self.seed.is_multiple_of(2) && random.is_multiple_of(50) => u64::MAX ^ random >> 62,
            Source::Rounded => (random % 64) << (self.key.bits() - 6),
            Source::Repeated => match random % (2 + mix(self.seed) % (4 << (self.seed % 8))) {
                sign @ 0..2 => sign << (self.key.bits() - 1),
                nan @ 4..6 => u64::MAX - nan,
                value => mix(value ^ self.seed << 32),
            },
            Source::Runs => {
                let (draws, bits) = (&mut Draws(!self.seed), self.key.bits() as usize);
                let (range, short) = (1u128 << (1 + draws.below(bits - 1)), draws.up_to(len));
                let cut = [short, len - short][draws.below(2)];
                let (side, at, len) = if at < cut { (0, at, cut) } else { (1, at - cut, len - cut) };
                let place = [at, at, len - 1 - at, random as usize % len][[draws.below(4), draws.below(4)][side]];
                let magnitude = (place as u128 * range / len as u128) as u64;
                // As floats, the least are zeros of both signs.
                magnitude | (u64::from(magnitude == 0 && self.key.is_float()) & random >> 9) << (bits - 1)
            }
            Source::Far => {
                let top_of_exponent = u64::from(!self.seed.is_multiple_of(3)) << (self.key.bits() - 2);
                mix(if random % 8 < 2 { self.seed + random % 8 } else { random }) & !top_of_exponent
            }
            Source::Slopes(row) => {
                let (height, flaw) = (3 + at % row, if random.is_multiple_of(700) { 1 + mix(random) % 2 } else { 0 });
                let height = height as u64 - flaw;
                if self.seed.is_multiple_of(2) { height } else { 127 - height }
            }
            _ => random,
        };
        if let Source::Pattern(pattern) = self.source {
            return pattern.fill(self.key, self.seed, keys);
        }
        for (at, key) in keys.chunks_exact_mut(self.key.bytes()).enumerate() {
            key.copy_from_slice(&draw(at, mix(self.seed << 32 | at as u64)).to_le_bytes()[..key.len()]);
        }
    }

    /// Offsets whose segments are all short, all long or a mix, and may leave items out at both ends.
    fn offsets(&self, draws: &mut Draws) -> Vec<i64> {
        let len = self.shape[0];
        let [start, margin] = [(); 2].map(|()| draws.below(2) * draws.up_to(len / 2));
        let (mut offsets, longest) = (vec![start], draws.up_to(2 * len).max(3));
        while let Some(&last) = offsets.last().filter(|&&last| last < len - margin) {
            let most = if draws.below(50) == 0 { len } else { longest };
            offsets.push((last + draws.up_to(most)).min(len - margin));
        }
        offsets.into_iter().map(|offset| offset as i64).collect()
    }

    /// The positions in C order of the items of each sort in an array of `shape`, and the index of the first.
    fn sorts(&self, shape: &[usize], offsets: &[i64]) -> Vec<(Vec<usize>, usize)> {
        let items: usize = shape.iter().product();
        if self.form == Form::Segments {
            let (first, last) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
            let ends = (0..first).chain(offsets.iter().map(|&offset| offset as usize)).chain(last + 1..=items);
            return ends.clone().zip(ends.skip(1)).map(|(start, end)| ((start..end).collect(), start)).collect();
        }
        let (len, step) = self.axis.map_or((items, 1), |axis| (shape[axis], shape[axis + 1..].iter().product()));
        let firsts = (0..items).filter(|first| (first / step).is_multiple_of(len));
        firsts.map(|first| ((0..len).map(|at| first + at * step).collect(), 0)).collect()
    }

    fn output_shape(&self) -> Vec<usize> {
        let mut shape = if self.axis.is_some() { self.shape.clone() } else { vec![self.shape.iter().product()] };
        let along = &mut shape[self.axis.unwrap_or(0)];
        *along = self.k.unwrap_or(*along);
        shape
    }

    fn arguments(&self) -> Arguments {
        let (mut draws, output_shape) = (Draws(!self.seed), self.output_shape());
        let (key_bytes, payload_bytes) = (self.key.bytes(), self.payload.bytes());
        let is_written = [self.returns_keys, matches!(self.payload, PayloadType::Values(_))];
        let in_place = [0, 1].map(|column| self.in_place[column] && is_written[column] && self.axis.is_some());
        let mut arrays =
            [(key_bytes, 0), (payload_bytes, 1), (key_bytes, 2), (payload_bytes, 3)].map(|(width, role)| {
                let shape = if role < 2 { &self.shape } else { &output_shape };
                let is_strided = matches!(self.form, Form::Rows | Form::Segments) && draws.below(2) == 0;
                Array::new(shape, width, is_strided.then_some(&mut draws), role < 2 && !in_place[role])
            });
        arrays[0].fill(|keys| self.fill(keys));
        arrays[1].fill(|values| Pattern::RandomBits.fill(KeyType::U8, !self.seed, values));
        let offsets = if self.form == Form::Segments { self.offsets(&mut draws) } else { Vec::new() };
        Arguments { arrays, outputs: [0, 1].map(|column| if in_place[column] { column } else { column + 2 }), offsets }
    }

    pub fn check(&self, isa: InstructionSet, tuning: Option<Tuning>) {
        let mut arguments = self.arguments();
        let (Arguments { mut arrays, outputs, offsets }, mut expected) = (arguments.clone(), arguments.arrays.clone());
        let sorts = self.sorts(&self.shape, &offsets).into_iter().zip(self.sorts(&self.output_shape(), &offsets));
        for ((positions, first), (places, _)) in sorts {
            let mut keys = Vec::new();
            positions.iter().for_each(|&at| keys.extend_from_slice(arrays[0].item(at)));
            for (&to, from) in places.iter().zip(oracle::argsort(self.key, &keys, self.descending, self.bits.clone())) {
                if self.returns_keys {
                    expected[outputs[0]].item(to).copy_from_slice(arrays[0].item(positions[from]));
                }
                let index = ((first + from) as u64).to_le_bytes();
                let payload = match self.payload {
                    PayloadType::Values(_) => &*arrays[1].item(positions[from]),
                    other => &index[..other.bytes()],
                };
                expected[outputs[1]].item(to).copy_from_slice(payload);
            }
        }
        self.sort(&mut arguments, isa, tuning).unwrap_or_else(|error| panic!("{error}: {self:?}"));
        if self.form == Form::Segments {
            // Of two bad offsets the first is reported, and the outputs stay as they are.
            let (len, index) = (self.shape[0], mix(self.seed) as usize % offsets.len());
            arguments.offsets.push(-2);
            arguments.offsets[index] = [-1, len as i64 + 1][self.seed as usize / 2 % 2];
            let error = ordina_core::error::offset(index, arguments.offsets[index], len);
            assert_eq!(self.sort(&mut arguments, isa, tuning), Err(error), "{self:?}");
        }
        for (role, (array, expected)) in arguments.arrays.iter().zip(&expected).enumerate() {
            assert!(array.words == expected.words, "array {role} with strides {:?} of {self:?}", array.strides);
        }
    }

    /// Sorts while the keys or the offsets are being rewritten. The gaps in the arrays must stay as they are, and a
    /// call that succeeds must have written indices that point to items.
    pub fn check_racing(&self, isa: InstructionSet, tuning: Option<Tuning>) {
        let mut arguments = self.arguments();
        let (before, mut other) = (arguments.clone(), arguments.arrays[0].clone());
        let sources = [self.source, Source::Pattern(Pattern::RandomBits), Source::Magnitudes, Source::Rounded];
        let source = sources[mix(self.seed ^ 2) as usize % sources.len()];
        other.fill(|keys| Self { seed: self.seed + 1, source, ..self.clone() }.fill(keys));
        let rewriter = if self.form == Form::Segments && self.seed.is_multiple_of(3) {
            let mut others = self.offsets(&mut Draws(self.seed));
            others.resize(before.offsets.len(), [-5, self.shape[0] as i64, 1 << 40][self.seed as usize / 3 % 3]);
            Rewriter::new(
                self.seed,
                bytemuck::cast_slice_mut(&mut arguments.offsets),
                bytemuck::cast_slice(&others).to_vec(),
            )
        } else {
            Rewriter::new(self.seed, &mut arguments.arrays[0].words, other.words)
        };
        match rewriter.during(|| self.sort(&mut arguments, isa, tuning)) {
            Ok(()) => self.check_indices(&mut arguments.arrays[3]),
            Err(Error::InputChanged { .. } | Error::Offset { .. }) => {}
            Err(error) => panic!("{error} in {self:?}"),
        }
        for (role, (mut array, mut before)) in arguments.arrays.into_iter().zip(before.arrays).enumerate() {
            [&mut array, &mut before].into_iter().for_each(|array| array.fill(|_| ()));
            assert!(array.words == before.words, "the gaps of array {role} of {self:?}");
        }
    }

    fn check_indices(&self, indices: &mut Array) {
        let PayloadType::Indices(_) = self.payload else { return };
        let len = self.axis.map_or(self.shape.iter().product(), |axis| self.shape[axis]);
        let index = |at| indices.item(at).iter().rfold(0, |bits, &byte| bits << 8 | usize::from(byte));
        let mut all: Vec<_> = (0..self.output_shape().iter().product()).map(index).collect();
        assert!(all.iter().all(|&index| index < len), "{self:?}");
        all.sort_unstable();
        assert!(self.form != Form::Flat || all.into_iter().eq(0..len), "{self:?}");
    }

    fn sort(&self, arguments: &mut Arguments, isa: InstructionSet, tuning: Option<Tuning>) -> Result<()> {
        let views = arguments.arrays.each_mut().map(Array::view);
        let ([keys, input, ..], [sorted_keys, output]) = (views, arguments.outputs.map(|role| views[role]));
        let payload = match self.payload {
            PayloadType::None => Payload::None,
            PayloadType::Values(bytes) => Payload::Values { bytes, input, output },
            PayloadType::Indices(index) => Payload::Indices { index, output },
        };
        let options = SortOptions::new().descending(self.descending);
        let options = self.axis.map_or(options.flatten(), |axis| options.axis(axis as isize));
        let options = self.bits.clone().map_or(options, |bits| options.bits(bits));
        let sorted_keys = self.returns_keys.then_some(sorted_keys);
        let arrays = AxisArguments { key: self.key, keys, sorted_keys, payload, options };
        let job = match (self.k, payload) {
            (Some(k), Payload::Indices { index, output: indices }) => {
                let (options, values) =
                    (ordina_core::TopkOptions::new().largest(self.descending), views[arguments.outputs[0]]);
                let options = self.axis.map_or(options.flatten(), |axis| options.axis(axis as isize));
                let (key, extent) = (self.key, ordina_core::ExtentArgument::Whole);
                let job = ordina_core::TopkArguments { key, keys, extent, k, fill: 0, values, indices, index, options }
                    .check()?;
                // SAFETY: the arrays are alive, and nothing else uses the outputs.
                return unsafe {
                    crate::select::run(&job, isa, &|key, payload| tuning.unwrap_or(Tuning::new(key, payload)))
                };
            }
            _ => arrays.check()?,
        };
        let tuning = tuning.unwrap_or(crate::sort::tuning(&job.shape));
        if self.form != Form::Segments {
            // SAFETY: the arrays are alive, and nothing else uses the outputs.
            return unsafe { batch::sort_rows(&job, isa, tuning) };
        }
        // On a little-endian CPU, the low half of each offset is the same offset in 32 bits.
        let (offset_type, offsets) = ([IndexType::I32, IndexType::I64][self.seed as usize % 2], &arguments.offsets);
        let offsets = Strided { address: offsets.as_ptr().cast_mut().cast(), shape: &[offsets.len()], strides: &[8] };
        let job = SegmentArguments {
            arrays,
            offsets: ordina_core::OffsetsArgument { kind: offset_type, array: offsets, are_checked: false },
        }
        .check()?;
        // SAFETY: the arrays and the offsets are alive, and nothing else uses the outputs.
        unsafe { batch::sort_segments(&job, isa, tuning) }
    }
}

#[derive(Clone)]
struct Arguments {
    /// The keys and the values, then room for each.
    arrays: [Array; 4],
    /// Which of those take the sorted keys and the payload.
    outputs: [usize; 2],
    offsets: Vec<i64>,
}

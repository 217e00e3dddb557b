//! Seeded sorts of flat arrays, rows and segments, checked against the oracle.

use ordina_core::{AxisArguments, IndexType, KeyType, Payload, PayloadType, SegmentArguments, SortOptions, Strided};
use ordina_suite::oracle;
use ordina_suite::patterns::{Pattern, mix};

use crate::tuning::Tuning;
use crate::{InstructionSet, batch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Flat,
    /// A long flat array of wide keys alone.
    Alone,
    Rows,
    Segments,
}

struct Draws(u64);

impl Draws {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = mix(self.0);
        (self.0 % bound as u64) as usize
    }

    /// A number up to `most`, with every magnitude about as likely.
    fn up_to(&mut self, most: usize) -> usize {
        let shift = self.below(most.max(1).ilog2() as usize + 1);
        self.below((most >> shift) + 1)
    }
}

/// One sort, with everything about it drawn from a seed.
#[derive(Debug)]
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
        }
    }

    /// The same shape, of floats alone that repeat.
    pub fn of_repeated_floats(self) -> Self {
        let key = if mix(self.seed).is_multiple_of(3) { KeyType::F32 } else { KeyType::F64 };
        Self { key, source: Source::Repeated, bits: None, payload: PayloadType::None, returns_keys: true, ..self }
    }

    /// The same shape, of keys that suit `whole`.
    pub fn of_far_keys(self) -> Self {
        let key = [KeyType::U32, KeyType::I32, KeyType::F32, KeyType::F64][mix(self.seed) as usize % 4];
        Self { key, source: Source::Far, bits: None, ..self }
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

    /// The positions in C order of the items of each sort, and the index of the first.
    fn sorts(&self, offsets: &[i64]) -> Vec<(Vec<usize>, usize)> {
        let items: usize = self.shape.iter().product();
        if self.form == Form::Segments {
            let (first, last) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
            let ends = (0..first).chain(offsets.iter().map(|&offset| offset as usize)).chain(last + 1..=items);
            return ends.clone().zip(ends.skip(1)).map(|(start, end)| ((start..end).collect(), start)).collect();
        }
        let (len, step) =
            self.axis.map_or((items, 1), |axis| (self.shape[axis], self.shape[axis + 1..].iter().product()));
        let firsts = (0..items).filter(|first| (first / step).is_multiple_of(len));
        firsts.map(|first| ((0..len).map(|at| first + at * step).collect(), 0)).collect()
    }

    pub fn check(&self, isa: InstructionSet, tuning: Option<Tuning>) {
        let mut draws = Draws(!self.seed);
        let (items, key_bytes) = (self.shape.iter().product(), self.key.bytes());
        let (payload_bytes, has_values) = match self.payload {
            PayloadType::None => (0, false),
            PayloadType::Values(bytes) => (bytes, true),
            PayloadType::Indices(index) => (index.bytes(), false),
        };
        let is_flattened = self.axis.is_none();
        let in_place =
            [self.in_place[0] && self.returns_keys, self.in_place[1] && has_values].map(|it| it && !is_flattened);
        let output_shape = if is_flattened { &[items] } else { &self.shape[..] };
        // Inputs come first, then the outputs that are not in place.
        let mut arrays =
            [(key_bytes, 0), (payload_bytes, 1), (key_bytes, 2), (payload_bytes, 3)].map(|(width, role)| {
                let shape = if role < 2 { &self.shape } else { output_shape };
                let is_strided = matches!(self.form, Form::Rows | Form::Segments) && draws.below(2) == 0;
                Array::new(shape, width, is_strided.then_some(&mut draws), role < 2 && !in_place[role])
            });
        let outputs = [0, 1].map(|column| if in_place[column] { column } else { column + 2 });
        arrays[0].fill(|keys| self.fill(keys));
        arrays[1].fill(|values| Pattern::RandomBits.fill(KeyType::U8, !self.seed, values));
        let offsets = if self.form == Form::Segments { self.offsets(&mut draws) } else { Vec::new() };

        let mut expected = arrays.clone();
        for (positions, first) in self.sorts(&offsets) {
            let mut keys = Vec::new();
            positions.iter().for_each(|&at| keys.extend_from_slice(arrays[0].item(at)));
            for (&to, from) in
                positions.iter().zip(oracle::argsort(self.key, &keys, self.descending, self.bits.clone()))
            {
                if self.returns_keys {
                    expected[outputs[0]].item(to).copy_from_slice(arrays[0].item(positions[from]));
                }
                let index = ((first + from) as u64).to_le_bytes();
                let payload = if has_values { &*arrays[1].item(positions[from]) } else { &index[..payload_bytes] };
                expected[outputs[1]].item(to).copy_from_slice(payload);
            }
        }
        let views = arrays.each_mut().map(Array::view);
        self.sort([views[0], views[1], views[outputs[0]], views[outputs[1]]], &offsets, isa, tuning);
        for (role, (array, expected)) in arrays.iter().zip(&expected).enumerate() {
            assert!(array.words == expected.words, "array {role} with strides {:?} of {self:?}", array.strides);
        }
    }

    fn sort(
        &self,
        [keys, input, sorted_keys, output]: [Strided; 4],
        offsets: &[i64],
        isa: InstructionSet,
        tuning: Option<Tuning>,
    ) {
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
        let job = arrays.check().unwrap();
        let tuning = tuning.unwrap_or(crate::tuning(&job.shape));
        if self.form != Form::Segments {
            // SAFETY: the arrays are alive, and nothing else uses them.
            return unsafe { batch::sort_rows(&job, isa, tuning) }.unwrap();
        }
        // On a little-endian CPU, the low half of each offset is the same offset in 32 bits.
        let offset_type = [IndexType::I32, IndexType::I64][self.seed as usize % 2];
        let sort = |offsets: &[i64]| {
            let offsets =
                Strided { address: offsets.as_ptr().cast_mut().cast(), shape: &[offsets.len()], strides: &[8] };
            let job = SegmentArguments { arrays, offset_type, offsets, checks_offsets: false }.check().unwrap();
            // SAFETY: as above.
            (unsafe { batch::sort_segments(&job, isa, tuning) }, job)
        };
        sort(offsets).0.unwrap();
        // Of two bad offsets the first is reported, and the outputs stay as they are.
        let (index, bad) =
            (mix(self.seed) as usize % offsets.len(), [-1, self.shape[0] as i64 + 1][self.seed as usize / 2 % 2]);
        let mut damaged = [offsets, &[-2]].concat();
        damaged[index] = bad;
        let (result, job) = sort(&damaged);
        assert_eq!(result, Err(job.bad_offset(index, bad)), "{self:?}");
    }
}

/// Items that are aligned for any key, and the gaps between them.
#[derive(Clone)]
struct Array {
    words: Vec<u64>,
    width: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
    origin: usize,
}

impl Array {
    /// It is in C order without `draws`. With them its axes may be swapped, reversed, padded and, if allowed, repeated.
    fn new(shape: &[usize], width: usize, mut draws: Option<&mut Draws>, may_repeat: bool) -> Self {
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

    fn view(&mut self) -> Strided<'_> {
        let address = self.words.as_mut_ptr().cast::<u8>().wrapping_add(self.origin);
        Strided { address, shape: &self.shape, strides: &self.strides }
    }

    /// The item at `position` in C order.
    fn item(&mut self, mut position: usize) -> &mut [u8] {
        let mut offset = self.origin as isize;
        for (len, stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += (position % len) as isize * stride;
            position /= len;
        }
        &mut bytemuck::cast_slice_mut(&mut self.words)[offset as usize..][..self.width]
    }

    /// Sets the items to those that `fill` writes in C order.
    fn fill(&mut self, fill: impl FnOnce(&mut [u8])) {
        let mut bytes = vec![0; self.shape.iter().product::<usize>() * self.width];
        fill(&mut bytes);
        bytes.chunks(self.width.max(1)).enumerate().for_each(|(at, item)| self.item(at).copy_from_slice(item));
    }
}

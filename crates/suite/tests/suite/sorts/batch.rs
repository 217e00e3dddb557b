//! A sort of rows or of segments as plain data, with its arrays before and after.

use std::fmt::{self, Debug};
use std::ops::Range;

use fastrand::Rng;
use ordina_core::{AxisArguments, IndexType, OffsetsArgument, PayloadType, Result, SegmentArguments, Span, error};
use ordina_suite::oracle;
use ordina_suite::patterns::{Pattern, mix};

use super::case::{ARRAY_NAMES, Case, Place, Types, label};
use super::job::{Job, Sort};
use crate::guarded::{Arrays, Guarded, hex};
use crate::layout::{Layout, Placed};
use crate::subject::{Prepared, far_apart};

/// How the items are divided into lines, each of which is sorted on its own.
#[derive(Clone, Debug)]
pub enum Lines {
    Axis(isize),
    Flattened,
    Segments(Offsets),
}

#[derive(Clone)]
pub struct Offsets {
    pub values: Vec<i64>,
    pub index: IndexType,
    /// In items.
    pub stride: isize,
    pub checked: bool,
}

#[derive(Clone)]
pub struct Batch {
    /// Its length is that of all the lines together, and its pattern is not used.
    pub case: Case,
    pub lines: Lines,
    /// The lines take these in turn.
    pub patterns: Vec<Pattern>,
    /// The four arrays of `case`.
    placed: [Placed; 4],
}

impl Batch {
    /// Dense arrays, whose lines take every pattern in a random order.
    pub fn new(types: Types, shape: &[usize], lines: Lines, random: &mut Rng) -> Self {
        let case = Case::new(types, shape.iter().product(), Pattern::Corners, random);
        let mut patterns =
            [&Pattern::ALL[..], &[Pattern::Logits, Pattern::Logits, Pattern::Corners, Pattern::Strays]].concat();
        random.shuffle(&mut patterns);
        let placed = [(); 4].map(|()| Placed { shape: shape.into(), strides: vec![], item_bytes: 0 });
        Self { case, lines, patterns, placed }.laid_out([Layout::Dense; 4], random)
    }

    pub fn with_patterns(self, patterns: &[Pattern]) -> Self {
        Self { patterns: patterns.into(), ..self }
    }

    /// Lays the arrays out anew, which must follow any change to where the case puts its outputs.
    pub fn laid_out(mut self, layouts: [Layout; 4], random: &mut Rng) -> Self {
        let (is_flattened, shape) = (matches!(self.lines, Lines::Flattened), self.placed[0].shape.clone());
        if is_flattened && shape.len() != 1 {
            self.case.values_in_place = false;
            if self.case.sorted_keys == Place::Input {
                self.case.sorted_keys = Place::Separate;
            }
        }
        let (item_bytes, written) = (self.case.item_bytes(), self.written());
        let output_shape = if is_flattened { vec![self.case.len] } else { shape.clone() };
        self.placed = std::array::from_fn(|array| {
            let shape = if array % 2 == 1 { output_shape.clone() } else { shape.clone() };
            // Values that start at an odd address get odd strides too, as a field of packed records has.
            let is_packed = array >= 2 && layouts[array] != Layout::Dense;
            let pitch = item_bytes[array] + if is_packed { self.case.skipped_bytes[array - 2] } else { 0 };
            let strides = layouts[array].strides(&shape, pitch, written.contains(&array), random);
            Placed { shape, strides, item_bytes: item_bytes[array] }
        });
        self
    }

    /// Gives each array any layout, and values any address.
    pub fn scrambled(mut self, random: &mut Rng) -> Self {
        if matches!(self.case.types.1, PayloadType::Values(_)) && random.u8(..4) == 0 {
            self.case.skipped_bytes = [random.usize(..4), random.usize(..4)];
        }
        self.laid_out([(); 4].map(|()| Layout::any(random)), random)
    }

    /// The job on made-up addresses, for questions that need no memory.
    pub fn planned_job(&self) -> Result<Job> {
        self.job(&far_apart(ARRAY_NAMES.len()))
    }

    fn written(&self) -> Vec<usize> {
        let (keys, payload) = self.case.outputs();
        keys.into_iter().chain((self.case.types.1 != PayloadType::None).then_some(payload)).collect()
    }

    fn axis(&self) -> Option<usize> {
        let rank = self.placed[0].shape.len() as isize;
        if let Lines::Axis(axis) = self.lines { axis.checked_rem_euclid(rank).map(|axis| axis as usize) } else { None }
    }

    /// Where each array's items lie, line after line.
    fn positions(&self) -> [Vec<usize>; 4] {
        self.placed.each_ref().map(|placed| placed.positions(self.axis()))
    }

    /// The lines, as ranges of [`Self::positions`], or the error for the first bad offset.
    fn ranges(&self) -> Result<Vec<Range<usize>>> {
        let len = self.case.len;
        let Lines::Segments(offsets) = &self.lines else {
            let along = self.axis().map_or(len, |axis| self.placed[0].shape[axis]);
            return Ok((0..len).step_by(along.max(1)).map(|start| start..start + along).collect());
        };
        offsets.ranges(len)
    }

    fn pattern(&self, line: usize) -> Pattern {
        self.patterns[line % self.patterns.len()]
    }

    fn arrays(&self) -> Arrays {
        let (key, seed) = (self.case.types.0, self.case.seed);
        let mut arrays = self.case.noise(self.placed.each_ref().map(Placed::bytes));
        let mut keys = vec![0; self.case.len * key.bytes()];
        Rng::with_seed(!seed).fill(&mut keys);
        for (line, range) in self.ranges().unwrap_or_default().into_iter().enumerate() {
            let bytes = &mut keys[range.start * key.bytes()..range.end * key.bytes()];
            self.pattern(line).fill(key, mix(seed) ^ line as u64, bytes);
        }
        scatter(&mut arrays[0], &self.placed[0].positions(self.axis()), keys.chunks(key.bytes()));
        if let Lines::Segments(offsets) = &self.lines {
            let placed = offsets.placed();
            let mut array =
                Guarded::noise(placed.bytes(), self.case.guard, seed as usize % 2 * placed.item_bytes, seed);
            let items = offsets.values.iter().map(|offset| &bytemuck::bytes_of(offset)[..placed.item_bytes]);
            scatter(&mut array, &placed.positions(None), items);
            arrays.push(array);
        }
        arrays
    }

    /// What `before` must hold once `ranges` are sorted.
    fn expected(&self, before: &Arrays, positions: &[Vec<usize>; 4], ranges: &[Range<usize>]) -> Arrays {
        let Case { types: (key, payload), descending, ref bits, .. } = self.case;
        let read = |array: usize, item: usize| {
            &before[array].inside()[positions[array][item]..][..self.placed[array].item_bytes]
        };
        let mut order: Vec<_> = (0..self.case.len).collect();
        let mut indices = order.clone();
        for range in ranges {
            let mut keys = Vec::with_capacity(range.len() * key.bytes());
            range.clone().for_each(|item| keys.extend_from_slice(read(0, item)));
            for (item, position) in range.clone().zip(oracle::argsort(key, &keys, descending, bits.clone())) {
                order[item] = range.start + position;
                indices[item] = if matches!(self.lines, Lines::Segments(_)) { order[item] } else { position };
            }
        }
        let mut after = before.clone();
        for array in self.written() {
            let (output, width) = (after[array].inside_mut(), self.placed[array].item_bytes);
            for (item, &position) in positions[array].iter().enumerate() {
                let index = indices[item].to_le_bytes();
                let source = match payload {
                    PayloadType::Indices(_) if array >= 2 => &index[..width],
                    _ => read(array / 2 * 2, order[item]),
                };
                output[position..][..width].copy_from_slice(source);
            }
        }
        after
    }

    /// Says how many items of one array are wrong, and shows the first among its neighbours.
    fn wrong_items(&self, [found, expected]: [&[u8]; 2], positions: &[usize], width: usize) -> Option<String> {
        let item = |bytes: &[u8], item: usize| hex(&bytes[positions[item]..][..width]);
        let differs = |&item: &usize| found[positions[item]..][..width] != expected[positions[item]..][..width];
        let wrong: Vec<_> = (0..positions.len()).filter(differs).collect();
        let first = *wrong.first()?;
        let ranges = self.ranges().unwrap_or_default();
        let line_of = |item: &usize| {
            let line = ranges.partition_point(|range| range.end <= *item);
            ranges.get(line).filter(|range| range.contains(item)).map(|_| line)
        };
        let mut lines: Vec<_> = wrong.iter().filter_map(line_of).collect();
        lines.dedup();
        let place = line_of(&first).map_or(format!("item {first}, outside every line"), |line| {
            let (range, pattern) = (&ranges[line], self.pattern(line));
            let (at, inside) = (first - range.start, wrong.iter().filter(|item| range.contains(item)).count());
            format!("position {at} of line {line} ({pattern:?}, items {range:?}, {inside} of {} wrong)", range.len())
        });
        let show = |bytes: &[u8]| {
            let near = first.saturating_sub(2)..(first + 5).min(positions.len());
            let marked = |at| if at == first { format!("[{}]", item(bytes, at)) } else { item(bytes, at) };
            near.map(marked).collect::<Vec<_>>().join(" ")
        };
        let some_lines: Vec<_> = lines.iter().take(8).map(|&line| (line, ranges[line].len())).collect();
        Some(format!(
            "{} of {} items are wrong, in {} of {} lines, first (line, length) {some_lines:?}, last {:?}\n    \
             first at {place}\n    found    {}\n    expected {}",
            wrong.len(),
            positions.len(),
            lines.len(),
            ranges.len(),
            lines.last(),
            show(found),
            show(expected),
        ))
    }
}

impl Sort for Batch {
    fn case(&self) -> &Case {
        &self.case
    }

    fn job(&self, spans: &[Span]) -> Result<Job> {
        let strided = std::array::from_fn(|array| self.placed[array].strided(spans[array].address));
        let (sorted_keys, payload) = self.case.roles(strided);
        let options = self.case.options();
        let arrays = AxisArguments { key: self.case.types.0, keys: strided[0], sorted_keys, payload, options };
        match &self.lines {
            Lines::Axis(axis) => AxisArguments { options: options.axis(*axis), ..arrays }.check().map(Job::Rows),
            Lines::Flattened => AxisArguments { options: options.flatten(), ..arrays }.check().map(Job::Rows),
            Lines::Segments(given) => {
                let placed = given.placed();
                let offsets = placed.strided(spans[4].address);
                let offsets = OffsetsArgument { kind: given.index, array: offsets, are_checked: given.checked };
                SegmentArguments { arrays, offsets }.check().map(Job::Segments)
            }
        }
    }

    fn prepared(&self) -> Prepared<'_> {
        let (before, positions, ranges) = (self.arrays(), self.positions(), self.ranges());
        let expected =
            ranges.as_ref().map_or_else(|_| before.clone(), |ranges| self.expected(&before, &positions, ranges));
        let is_unspecified = ranges.is_err() && matches!(self.lines, Lines::Segments(Offsets { checked: false, .. }));
        let faults = move |after: &[Guarded]| {
            let mut faults = Vec::new();
            for (array, (found, expected)) in after.iter().zip(&expected).enumerate() {
                if found.whole() == expected.whole() {
                    continue;
                }
                // What remains once the items of an output are mended is damage to guards, gaps or inputs.
                let (name, mut mended) = (ARRAY_NAMES[array], found.clone());
                if self.written().contains(&array) {
                    let (positions, width) = (&positions[array], self.placed[array].item_bytes);
                    let wrong = self.wrong_items([found.inside(), expected.inside()], positions, width);
                    faults.extend(wrong.filter(|_| !is_unspecified).map(|wrong| format!("{name}: {wrong}")));
                    scatter(&mut mended, positions, positions.iter().map(|&at| &expected.inside()[at..][..width]));
                }
                let stray: Vec<_> =
                    (0..mended.whole().len()).filter(|&at| mended.whole()[at] != expected.whole()[at]).collect();
                if let (Some(first), Some(last)) = (stray.first(), stray.last()) {
                    let (count, inside) = (stray.len(), &found.inside);
                    faults
                        .push(format!("{name}, at bytes {inside:?}: {count} stray bytes written in {first}..={last}"));
                }
            }
            faults
        };
        Prepared { subject: self, before, refusal: ranges.err().filter(|_| !is_unspecified), faults: Box::new(faults) }
    }
}

impl Debug for Batch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Case { types, descending, bits, sorted_keys, values_in_place, scratch_skip, .. } = &self.case;
        write!(formatter, "{} {:?} {:?}", label(*types), self.placed[0].shape, self.lines)?;
        write!(formatter, ", descending {descending}")?;
        write!(formatter, ", bits {bits:?}, sorted keys {sorted_keys:?}, values in place {values_in_place}")?;
        for ((placed, name), skipped) in self.placed.iter().zip(ARRAY_NAMES).zip(self.case.skipped_items) {
            if placed.item_bytes > 0 {
                write!(formatter, ", {name} from item {skipped} by {:?}", placed.strides)?;
            }
        }
        write!(formatter, ", odd bytes {:?}, own scratch from {scratch_skip:?}", self.case.skipped_bytes)
    }
}

impl Offsets {
    /// The segments among `len` items, or the error for the first bad offset.
    pub fn ranges(&self, len: usize) -> Result<Vec<Range<usize>>> {
        let values = &self.values;
        let least = |index: usize| if index == 0 { 0 } else { values[index - 1] };
        match (0..values.len()).find(|&index| !(least(index)..=len as i64).contains(&values[index])) {
            Some(index) => Err(error::offset(index, values[index], len)),
            None => Ok(values.windows(2).map(|ends| ends[0] as usize..ends[1] as usize).collect()),
        }
    }

    pub fn placed(&self) -> Placed {
        let item_bytes = self.index.bytes();
        Placed { shape: vec![self.values.len()], strides: vec![self.stride * item_bytes as isize], item_bytes }
    }
}

impl Debug for Offsets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { values, index, stride, checked } = self;
        let (count, first, last) = (values.len(), &values[..values.len().min(8)], values[values.len() - 1]);
        write!(formatter, "{count} {index:?} offsets {first:?} to {last}, stride {stride}, checked {checked}")
    }
}

fn scatter<'a>(array: &mut Guarded, positions: &[usize], items: impl Iterator<Item = &'a [u8]>) {
    let bytes = array.inside_mut();
    positions.iter().zip(items).for_each(|(&at, item)| bytes[at..][..item.len()].copy_from_slice(item));
}

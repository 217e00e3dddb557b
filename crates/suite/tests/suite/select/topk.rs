//! Top-k of rows, of their first items, and of segments, as the head of the oracle's sort.

use fastrand::Rng;
use ordina_core::{ExtentArgument, ExtentQuery, OffsetsArgument, Operation, ParameterArgument, Result, Span};
use ordina_core::{TopkArguments, TopkOptions};

use super::case::{Answer, Call, Checked, Items, Output};
use super::keys::{Keys, Lines, argsort};
use super::parameter::Parameter;
use super::{any_k, pick};
use crate::layout::{Layout, Placed};
use crate::sorts::batch::Offsets;

#[derive(Debug)]
pub enum Extent {
    Whole,
    Lengths(Parameter),
    /// With where the offsets lie.
    Segments(Offsets, Placed),
}

#[derive(Debug)]
pub struct TopK {
    k: usize,
    is_sorted: bool,
    largest: bool,
    extent: Extent,
    fill: u64,
    /// The values and the indices.
    outputs: [Placed; 2],
}

impl Extent {
    pub fn segments(offsets: Offsets) -> Self {
        let placed = offsets.placed();
        Self::Segments(offsets, placed)
    }
}

impl TopK {
    pub fn new(keys: &Keys, extent: Extent, k: usize, is_sorted: bool, layouts: [Layout; 2], random: &mut Rng) -> Self {
        let mut shape = keys.placed.shape.clone();
        match (&extent, keys.axis()) {
            (Extent::Segments(offsets, _), _) => shape = vec![offsets.values.len() - 1, k],
            (_, Some(axis)) => shape[axis] = k,
            _ if keys.axes.is_some() && k == 1 => {}
            _ => shape = vec![k],
        }
        let widths = [keys.key.bytes(), keys.index.bytes()];
        let outputs = [0, 1].map(|output| Placed::new(&shape, widths[output], layouts[output], true, random));
        let (largest, fill) = (random.u8(..3) > 0, random.u64(..) >> (64 - keys.key.bits()));
        Self { k, is_sorted, largest, extent, fill, outputs }
    }

    fn options(&self, keys: &Keys) -> TopkOptions {
        let options = TopkOptions::new().largest(self.largest).sorted(self.is_sorted);
        keys.axes.as_ref().map_or(options.flatten(), |axes| options.axis(axes[0]))
    }

    /// Appends one row of each output, from the positions in `line` that take part, best first.
    fn push(&self, line: &[u64], sorted: impl Iterator<Item = usize>, [values, indices]: &mut [Vec<u64>; 2]) {
        let mut best: Vec<_> = sorted.take(self.k).collect();
        if !self.is_sorted {
            best.sort_unstable();
        }
        values.extend((0..self.k).map(|rank| best.get(rank).map_or(self.fill, |&at| line[at])));
        indices.extend((0..self.k).map(|rank| best.get(rank).map_or(u64::MAX, |&at| at as u64)));
    }
}

/// Often beside 0, k or the row's own length, and sometimes far out of range.
fn any_length(len: usize, k: usize, random: &mut Rng) -> f64 {
    match random.u8(..8) {
        0..3 => pick(&[0, k, len, len], random) as f64 + f64::from(random.i8(-1..=1)),
        3 => pick(&[-7.0, -4_294_967_291.0, 4_294_967_301.0, 1e18, -1e18], random),
        4 => any_k(len, random) as f64,
        _ => random.usize(..=len) as f64,
    }
}

impl Call for TopK {
    fn cuts(&self, keys: &Keys) -> Vec<usize> {
        let Extent::Segments(offsets, _) = &self.extent else { return Vec::new() };
        offsets.ranges(keys.len()).unwrap_or_default().into_iter().map(|range| range.end).collect()
    }

    fn answer(&self, keys: &Keys, lines: &Lines, is_for_gpu: bool) -> Answer {
        let (len, sort) = (keys.len(), |line: &[u64]| argsort(keys.key, line, self.largest));
        let (mut columns, mut axis) = ([Vec::new(), Vec::new()], keys.axis());
        let (input, refusal) = match &self.extent {
            Extent::Whole => {
                lines.each(sort, |_, line, order| self.push(line, order.iter().copied(), &mut columns));
                (keys.margins.slot("nothing", 1, 1), None)
            }
            Extent::Lengths(lengths) => {
                let (slot, lengths) = lengths.draw("lengths", keys, |random| any_length(len, self.k, random));
                lines.each(sort, |row, line, order| {
                    let taking_part = order.iter().copied().filter(|&at| (at as f64) < lengths[row % lengths.len()]);
                    self.push(line, taking_part, &mut columns);
                });
                (slot, None)
            }
            Extent::Segments(offsets, placed) => {
                let (line, ranges) = (&lines.distinct[0], offsets.ranges(len));
                for range in ranges.iter().flatten() {
                    self.push(line, sort(&line[range.clone()]).into_iter().map(|at| range.start + at), &mut columns);
                }
                let mut cells: Vec<_> = offsets.values.iter().map(|&offset| offset as u64).collect();
                axis = None;
                (keys.margins.input("offsets", placed, &mut cells, 0..offsets.values.len()), ranges.err())
            }
        };
        let is_unchecked = is_for_gpu && matches!(self.extent, Extent::Segments(Offsets { checked: false, .. }, _));
        let items = match refusal {
            None => Ok(columns.map(Items::Exactly).into()),
            Some(_) if is_unchecked => Ok(vec![Items::AtMost(u64::MAX), Items::AtMost(u64::MAX)]),
            Some(error) => Err(error),
        };
        let outputs = ["values", "indices"].into_iter().zip(self.outputs.clone());
        Answer {
            inputs: vec![input],
            outputs: outputs.map(|(name, placed)| Output { name, placed, axis }).collect(),
            items,
        }
    }

    fn job(&self, keys: &Keys, arrays: &[Span]) -> Result<Checked> {
        let extent = match &self.extent {
            Extent::Whole => ExtentArgument::Whole,
            Extent::Lengths(lengths) => match lengths.argument(arrays[1]) {
                ParameterArgument::Array(kind, array) => ExtentArgument::Lengths(kind, array),
                ParameterArgument::Known(_) => unreachable!("lengths are always an array"),
            },
            Extent::Segments(offsets, placed) => ExtentArgument::Segments(OffsetsArgument {
                kind: offsets.index,
                array: placed.strided(arrays[1].address),
                are_checked: offsets.checked,
            }),
        };
        let [values, indices] = [0, 1].map(|output| self.outputs[output].strided(arrays[2 + output].address));
        let (&Keys { key, index, .. }, &Self { k, fill, .. }, options) = (keys, self, self.options(keys));
        let keys = keys.placed.strided(arrays[0].address);
        TopkArguments { key, keys, extent, k, fill, values, indices, index, options }.check().map(Checked::Select)
    }

    fn query(&self, keys: &Keys) -> (Operation, bool) {
        let (extent, is_dense) = match &self.extent {
            Extent::Whole => (ExtentQuery::Whole, true),
            Extent::Lengths(lengths) => (ExtentQuery::Lengths, lengths.is_dense()),
            Extent::Segments(offsets, placed) => (ExtentQuery::Segments(offsets.values.len() - 1), placed.is_dense()),
        };
        let (&Keys { key, index, .. }, k, options) = (keys, self.k, self.options(keys));
        (Operation::TopK { key, index, k, options, extent }, is_dense && self.outputs.iter().all(Placed::is_dense))
    }
}

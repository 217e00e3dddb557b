//! `kth` and the quantiles, read off the oracle's sort.

use fastrand::Rng;
use ordina_core::QuantileMethod::{self, *};
use ordina_core::{KeyClass, KeyType, KthArguments, KthOptions, Operation, QuantileArguments, QuantileIndices};
use ordina_core::{QuantileOptions, Result, Span};
use ordina_suite::oracle;

use super::case::{Answer, Call, Checked, Items, Output};
use super::keys::{Keys, Lines, argsort};
use super::parameter::{Parameter, Rule, any_share};
use super::{any_k, pick};
use crate::layout::{Layout, Placed};

pub const METHODS: [QuantileMethod; 5] = [Linear, Lower, Higher, Nearest, Midpoint];

#[derive(Debug)]
pub struct Kth {
    pub descending: bool,
    pub positions: Parameter,
}

#[derive(Debug)]
pub struct Quantiles {
    pub method: QuantileMethod,
    pub ignores_nan: bool,
    pub value: KeyType,
    /// How many of the values, the lower indices, the upper indices and the fractions it writes: 1, 2 or 4.
    pub outputs: usize,
    /// It is `None` for the median.
    pub q: Option<Parameter>,
}

/// Often the middle, an end, or close to an end.
pub fn any_position(len: usize, random: &mut Rng) -> f64 {
    let (last, near) = (len - 1, any_k(len, random) - 1);
    pick(&[0, last, last / 2, near, last - near, random.usize(..len), random.usize(..len)], random) as f64
}

/// An output with `count` results for each row, in which the rows' first results come first.
fn output(name: &'static str, item_bytes: usize, count: usize, keys: &Keys) -> Output {
    let placed = Placed::new(&[count, keys.rows()], item_bytes, Layout::Dense, true, &mut Rng::with_seed(0));
    Output { name, placed, axis: Some(0) }
}

fn query(keys: &Keys, count: usize) -> Operation {
    Operation::Ranks { key: keys.key, count, axes: keys.axes.clone().map(Into::into) }
}

impl Call for Kth {
    fn answer(&self, keys: &Keys, lines: &Lines, is_for_gpu: bool) -> Answer {
        let (len, count) = (keys.len(), self.positions.len());
        let (slot, positions) = self.positions.draw("positions", keys, |random| any_position(len, random));
        let items = Rule("k", 0.0, len as f64 - 1.0).apply(positions, is_for_gpu).map(|positions| {
            let (mut values, mut indices) = (Vec::new(), Vec::new());
            let sort = |line: &[u64]| argsort(keys.key, line, self.descending);
            lines.each(sort, |_, line, order| {
                values.extend(positions.iter().map(|&position| line[order[position as usize]]));
                indices.extend(positions.iter().map(|&position| order[position as usize] as u64));
            });
            vec![Items::Exactly(values), Items::Exactly(indices)]
        });
        let outputs = [("values", keys.key.bytes()), ("indices", keys.index.bytes())];
        Answer {
            inputs: vec![slot],
            outputs: outputs.map(|(name, bytes)| output(name, bytes, count, keys)).into(),
            items,
        }
    }

    fn job(&self, keys: &Keys, arrays: &[Span]) -> Result<Checked> {
        let [values, indices] = [2, 3].map(|array| Span { len: self.positions.len() * keys.rows(), ..arrays[array] });
        let options = KthOptions::new().descending(self.descending);
        let options = keys.axes.as_ref().map_or(options.flatten(), |axes| options.axis(axes[0]));
        let (&Keys { key, index, .. }, positions) = (keys, self.positions.argument(arrays[1]));
        let keys = keys.placed.strided(arrays[0].address);
        KthArguments { key, keys, positions, values, indices, index, options }.check().map(Checked::Select)
    }

    fn query(&self, keys: &Keys) -> (Operation, bool) {
        (query(keys, self.positions.len()), self.positions.is_dense())
    }
}

impl Quantiles {
    fn count(&self) -> usize {
        self.q.as_ref().map_or(1, Parameter::len)
    }

    /// The four results for one `q`, from a line's sorted `order`, of which the first `numbers` are not NaN.
    fn results(&self, key: KeyType, line: &[u64], order: &[usize], numbers: usize, q: f64) -> [u64; 4] {
        if numbers == 0 || (numbers < line.len() && !self.ignores_nan) {
            let first_nan = order.get(numbers).map_or(0, |&at| at as u64);
            return [rounded(self.value, f64::NAN), first_nan, first_nan, 0];
        }
        let exact = q * (numbers - 1) as f64;
        let position = match self.method {
            Lower => exact.floor(),
            Higher => exact.ceil(),
            Nearest => exact.round_ties_even(),
            Midpoint => exact.floor().midpoint(exact.ceil()),
            _ => exact,
        };
        let ([lower, upper], t) = ([position.floor(), position.ceil()].map(|it| order[it as usize]), position.fract());
        let [a, b] = [lower, upper].map(|at| oracle::value(key, line[at]));
        // NumPy's formulas, but for the weighted mean where those would overflow.
        let between = match self.q {
            _ if a == b => a,
            None if (a + b).is_finite() => (a + b) / 2.0,
            Some(_) if (b - a).is_finite() && t < 0.5 => a + (b - a) * t,
            Some(_) if (b - a).is_finite() => b - (b - a) * (1.0 - t),
            _ => a * (1.0 - t) + b * t,
        };
        let value = if self.value.is_float() { rounded(self.value, between) } else { line[lower] };
        [value, lower as u64, upper as u64, t.to_bits()]
    }
}

/// The bits of the float of type `kind` that is nearest to `number`, or of the even one of two, found by bisection.
fn rounded(kind: KeyType, number: f64) -> u64 {
    let KeyClass::Float { infinity } = kind.class() else { unreachable!("only floats are rounded to") };
    if number.is_nan() {
        return infinity | infinity >> 1;
    } else if kind == KeyType::F64 {
        return number.to_bits();
    }
    let (value, mut below, mut above) = (|bits| oracle::value(kind, bits), 0, infinity);
    while above - below > 1 {
        let middle = below.midpoint(above);
        *if value(middle) <= number.abs() { &mut below } else { &mut above } = middle;
    }
    let gap = if above == infinity { value(below) - value(below - 1) } else { value(above) - value(below) };
    let halfway = value(below) + gap / 2.0;
    let goes_up = number.abs() > halfway || (number.abs() == halfway && above % 2 == 0);
    u64::from(number.is_sign_negative()) << (kind.bits() - 1) | if goes_up { above } else { below }
}

impl Call for Quantiles {
    fn answer(&self, keys: &Keys, lines: &Lines, is_for_gpu: bool) -> Answer {
        let (key, (slot, q)) =
            (keys.key, self.q.as_ref().unwrap_or(&Parameter::Known(vec![0.5])).draw("q", keys, any_share));
        let items = Rule("q", 0.0, 1.0).apply(q, is_for_gpu).map(|q| {
            let mut columns = vec![Vec::new(); self.outputs];
            let numbers = |line: &[u64]| line.iter().filter(|&&bits| !oracle::value(key, bits).is_nan()).count();
            let work = |line: &[u64]| {
                let (order, numbers) = (argsort(key, line, false), numbers(line));
                Vec::from_iter(q.iter().map(|&q| self.results(key, line, &order, numbers, q)))
            };
            lines.each(work, |_, _, results| {
                for (which, column) in columns.iter_mut().enumerate() {
                    column.extend(results.iter().map(|results| results[which]));
                }
            });
            columns.into_iter().map(Items::Exactly).collect()
        });
        let outputs = [("values", self.value.bytes()), ("lower indices", 8), ("upper indices", 8), ("fractions", 8)];
        let outputs = outputs[..self.outputs].iter().map(|&(name, bytes)| output(name, bytes, self.count(), keys));
        Answer { inputs: vec![slot], outputs: outputs.collect(), items }
    }

    fn job(&self, keys: &Keys, arrays: &[Span]) -> Result<Checked> {
        let output = |which: usize| Span { len: self.count() * keys.rows(), ..arrays[2 + which] };
        let upper_and_fractions = (self.outputs > 2).then(|| [2, 3].map(output));
        let options = QuantileOptions::new().method(self.method).ignore_nan(self.ignores_nan);
        let arguments = QuantileArguments {
            key: keys.key,
            keys: keys.placed.strided(arrays[0].address),
            q: self.q.as_ref().map(|q| q.argument(arrays[1])),
            values: output(0),
            value: self.value,
            indices: (self.outputs > 1).then(|| QuantileIndices { lower: output(1), upper_and_fractions }),
            options: keys.axes.as_ref().map_or(options, |axes| options.axes(axes)),
        };
        arguments.check().map(Checked::Select)
    }

    fn query(&self, keys: &Keys) -> (Operation, bool) {
        (query(keys, self.count()), self.q.as_ref().is_none_or(Parameter::is_dense))
    }
}

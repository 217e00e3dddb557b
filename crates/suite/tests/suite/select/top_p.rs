//! Top-p, by a sort and exact sums of whole units.

use fastrand::Rng;
use ordina_core::{KeyType, Operation, Result, Span, TopPArguments};
use ordina_suite::oracle;

use super::any_k;
use super::case::{Answer, Call, Checked, Items, Output};
use super::keys::{Keys, Lines};
use super::parameter::{Parameter, Rule, any_share};
use crate::layout::{Layout, Placed};

#[derive(Debug)]
pub struct TopP {
    pub p: Parameter,
    pub k: Option<Parameter>,
}

/// A positive finite number as a whole one with 53 bits, and the power of two that it is multiplied by.
fn split(number: f64) -> (u64, i32) {
    let (exponent, fraction) = ((number.to_bits() >> 52) as i32, number.to_bits() % (1 << 52));
    let (whole, power) = if exponent == 0 { (fraction, -1074) } else { (fraction + (1 << 52), exponent - 1075) };
    let missing = whole.leading_zeros() - 11;
    (whole << missing, power - missing as i32)
}

/// The positions of a line's weights, largest first, and the units in each prefix of those.
fn sums(key: KeyType, line: &[u64]) -> (Vec<usize>, Vec<u128>) {
    let weight = |&bits| Some(oracle::value(key, bits)).filter(|&value| value > 0.0).unwrap_or(0.0);
    let mut weights: Vec<_> = line.iter().map(weight).zip(0..).collect();
    weights.sort_by(|a, b| b.0.total_cmp(&a.0));
    // The largest weight has a highest bit that is worth so many doublings of the unit.
    let doublings = (0..=42).rfind(|doublings| (line.len() as u128) << doublings <= 1 << 62).expect("lines are short");
    let units = |weight: f64| match weights[0].0 {
        _ if weight == 0.0 => 0,
        f64::INFINITY => u64::from(weight.is_infinite()) << doublings,
        largest => split(weight).0.unbounded_shr((split(largest).1 - split(weight).1 + 52 - doublings) as u32),
    };
    let mut sum = 0;
    let add = |&(weight, at): &(f64, usize)| {
        sum += u128::from(units(weight));
        (at, sum)
    };
    weights.iter().map(add).unzip()
}

impl Call for TopP {
    fn answer(&self, keys: &Keys, lines: &Lines, is_for_gpu: bool) -> Answer {
        let (len, all) = (keys.len(), Parameter::Known(vec![f64::INFINITY]));
        let (p_slot, p) = self.p.draw("p", keys, any_share);
        let (k_slot, k) = self.k.as_ref().unwrap_or(&all).draw("cut", keys, |random| any_k(2 * len + 1, random) as f64);
        let items = Rule("p", 0.0, 1.0).apply(p, is_for_gpu).and_then(|p| {
            let (k, mut mask) = (Rule("k", 1.0, f64::INFINITY).apply(k, is_for_gpu)?, vec![0; lines.count * len]);
            let work = |line: &[u64]| sums(keys.key, line);
            lines.each(work, |row, _, (order, sums)| {
                let (p, cut) = (p[row % p.len()], &sums[..len.min(k[row % k.len()] as usize)]);
                let Some(&total) = cut.last() else { return };
                let goal = total.min((p * total as f64).ceil() as u128);
                let count = if p == 1.0 { cut.len() } else { 1 + cut.partition_point(|&sum| sum < goal) };
                order[..count].iter().for_each(|at| mask[row * len + at] = 1);
            });
            Ok(vec![Items::Exactly(mask)])
        });
        let placed = Placed::new(&keys.placed.shape, 1, Layout::Dense, true, &mut Rng::with_seed(0));
        Answer { inputs: vec![p_slot, k_slot], outputs: vec![Output { name: "mask", placed, axis: None }], items }
    }

    fn job(&self, keys: &Keys, arrays: &[Span]) -> Result<Checked> {
        let (p, k) = (self.p.argument(arrays[1]), self.k.as_ref().map(|k| k.argument(arrays[2])));
        let (weights, mask) =
            (keys.placed.strided(arrays[0].address), Span { len: keys.rows() * keys.len(), ..arrays[3] });
        TopPArguments { key: keys.key, weights, p, k, mask }.check().map(Checked::Select)
    }

    fn query(&self, keys: &Keys) -> (Operation, bool) {
        (Operation::TopP { key: keys.key }, self.p.is_dense() && self.k.as_ref().is_none_or(Parameter::is_dense))
    }
}

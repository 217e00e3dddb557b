//! The right answer, from a stable comparison sort of the numbers themselves. It shares no code with the order rule.

use std::cmp::Ordering;
use std::ops::Range;

use half::{bf16, f16};
use ordina_core::{Comparison, Grouping, KeyType};
use rayon::prelude::*;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Number {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

/// The input position of each sorted key. `keys` holds their little-endian bytes.
pub fn argsort(key: KeyType, keys: &[u8], descending: bool, bits: Option<Range<u32>>) -> Vec<usize> {
    let compared = |bytes: &[u8]| {
        let raw = self::bits(bytes);
        match &bits {
            None => number(key, raw),
            Some(bits) => Number::Unsigned(((u128::from(image(key, raw)) % (1 << bits.end)) >> bits.start) as u64),
        }
    };
    // A sort of plain numbers is much faster than one that asks each for its kind, and the tests spend their time here.
    let numbers = keys.chunks(key.bytes()).map(compared);
    match compared(&[]) {
        Number::Signed(_) => positions(numbers, descending, |bits| Number::Signed(bits as i64)),
        Number::Unsigned(_) => positions(numbers, descending, Number::Unsigned),
        Number::Float(_) => positions(numbers, descending, |bits| Number::Float(f64::from_bits(bits))),
    }
}

/// Sorts `numbers`, which are all of the kind that `restore` makes from their bits.
fn positions(
    numbers: impl Iterator<Item = Number>,
    descending: bool,
    restore: impl Fn(u64) -> Number + Sync,
) -> Vec<usize> {
    let bits = numbers.map(|number| match number {
        Number::Signed(value) => value as u64,
        Number::Unsigned(value) => value,
        Number::Float(value) => value.to_bits(),
    });
    let mut items: Vec<(u64, usize)> = bits.zip(0..).collect();
    let by = |a: &(u64, usize), b: &(u64, usize)| {
        let (a, b) = if descending { (b, a) } else { (a, b) };
        compare(restore(a.0), restore(b.0))
    };
    // Tests run side by side, so only the longest gain from threads.
    if items.len() < 1 << 24 {
        items.sort_by(by)
    } else {
        items.par_sort_by(by)
    }
    items.into_iter().map(|(_, position)| position).collect()
}

/// The input position of each sorted row. `cells` has the bits of the rows' items, and `columns` each one's type and
/// whether it descends, with the primary column first.
pub fn lexsort(cells: &[u64], len: usize, columns: &[(KeyType, bool)]) -> Vec<usize> {
    let mut order: Vec<_> = (0..len).collect();
    let numbers: Vec<_> = cells.iter().zip(columns.iter().cycle()).map(|(&raw, &(key, _))| number(key, raw)).collect();
    let row = |position: usize| &numbers[position * columns.len()..][..columns.len()];
    order.par_sort_by(|&a, &b| {
        let pairs = row(a).iter().zip(row(b)).zip(columns);
        let mut each = pairs.map(|((&a, &b), &(_, descending))| if descending { compare(b, a) } else { compare(a, b) });
        each.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    });
    order
}

/// The distinct rows of a table.
pub struct Distinct {
    /// Where each first occurs.
    pub index: Vec<usize>,
    /// Which of them each row is.
    pub inverse: Vec<usize>,
    /// How often each occurs.
    pub counts: Vec<usize>,
}

/// Groups the `len` rows of `width` items whose bits are in `cells`.
pub fn unique(key: KeyType, cells: &[u64], [len, width]: [usize; 2], grouping: Grouping, equal_nan: bool) -> Distinct {
    let order = match grouping {
        Grouping::Consecutive => (0..len).collect(),
        Grouping::Sorted | Grouping::FirstSeen => lexsort(cells, len, &vec![(key, false); width]),
    };
    let row = |position: usize| cells[position * width..][..width].iter().map(|&raw| number(key, raw));
    let are_equal = |(a, b)| if equal_nan { compare(a, b).is_eq() } else { a == b };
    let mut groups: Vec<_> = order.chunk_by(|&a, &b| row(a).zip(row(b)).all(are_equal)).collect();
    if grouping == Grouping::FirstSeen {
        groups.sort_by_key(|group| group[0]);
    }
    let mut inverse = vec![0; len];
    for (rank, group) in groups.iter().enumerate() {
        group.iter().for_each(|&position| inverse[position] = rank);
    }
    let (index, counts) = groups.iter().map(|group| (group[0], group.len())).unzip();
    Distinct { index, inverse, counts }
}

/// The bits of the key with these little-endian bytes.
pub fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |raw, &byte| raw << 8 | u64::from(byte))
}

/// What Rust's own operator says of the keys with these bits.
pub fn passes(key: KeyType, item: u64, comparison: Comparison, bound: u64) -> bool {
    let (item, bound) = (number(key, item), number(key, bound));
    match comparison {
        Comparison::Less => item < bound,
        Comparison::LessOrEqual => item <= bound,
        Comparison::Greater => item > bound,
        Comparison::GreaterOrEqual => item >= bound,
        Comparison::Equal => item == bound,
        Comparison::NotEqual => item != bound,
        _ => unreachable!("the oracle knows every comparison"),
    }
}

/// How the keys with these bits compare in an ascending sort.
pub fn ordering(key: KeyType, a: u64, b: u64) -> Ordering {
    compare(number(key, a), number(key, b))
}

/// The nearest `f64` to the key with these bits.
pub fn value(key: KeyType, raw: u64) -> f64 {
    match number(key, raw) {
        Number::Signed(value) => value as f64,
        Number::Unsigned(value) => value as f64,
        Number::Float(value) => value,
    }
}

fn compare(a: Number, b: Number) -> Ordering {
    match (a, b) {
        (Number::Signed(a), Number::Signed(b)) => a.cmp(&b),
        (Number::Unsigned(a), Number::Unsigned(b)) => a.cmp(&b),
        (Number::Float(a), Number::Float(b)) => a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
        _ => unreachable!("the keys of one sort have one type"),
    }
}

fn number(key: KeyType, raw: u64) -> Number {
    match key {
        KeyType::Bool => Number::Unsigned((raw != 0).into()),
        KeyType::U8 | KeyType::U16 | KeyType::U32 | KeyType::U64 => Number::Unsigned(raw),
        KeyType::I8 => Number::Signed((raw as i8).into()),
        KeyType::I16 => Number::Signed((raw as i16).into()),
        KeyType::I32 => Number::Signed((raw as i32).into()),
        KeyType::I64 => Number::Signed(raw as i64),
        KeyType::F16 => Number::Float(f16::from_bits(raw as u16).into()),
        KeyType::Bf16 => Number::Float(bf16::from_bits(raw as u16).into()),
        KeyType::F32 => Number::Float(f32::from_bits(raw as u32).into()),
        KeyType::F64 => Number::Float(f64::from_bits(raw)),
    }
}

/// The unsigned image that a bit range selects from, as `SortOptions::bits` words it.
fn image(key: KeyType, raw: u64) -> u64 {
    let (top, ones) = (1 << (key.bits() - 1), u64::MAX >> (64 - key.bits()));
    match number(key, raw) {
        Number::Unsigned(value) => value,
        Number::Signed(_) => raw ^ top,
        Number::Float(value) if value.is_nan() => ones,
        Number::Float(value) if value > 0.0 => raw ^ top,
        Number::Float(value) if value < 0.0 => raw ^ ones,
        Number::Float(_zero) => top,
    }
}

//! What is timed: the scoreboard's rows, and the text form of a case.

use std::fmt;
use std::str::FromStr;

use ordina_core::KeyType;
use ordina_suite::patterns::Pattern;

/// One sort. Its text form is `u64+4,Splats,2^24,bits=45`: types, pattern, length, then `bits=` or `in-place`.
#[derive(Clone, Copy)]
pub struct Case {
    pub key: KeyType,
    /// 0 for keys alone.
    pub value_bytes: usize,
    pub pattern: Pattern,
    pub len: usize,
    /// Both sides compare only the bits below this one.
    pub end_bit: u32,
    /// Ours sorts in place, and CUB gets a double buffer.
    pub in_place: bool,
}

/// Each row's name, its case, and the least that CUB's time over ours may be.
pub const SCOREBOARD: &[(&str, &str, f64)] = &[
    ("A1", "u32,Uniform,2^28", 1.6),
    ("A2", "u32+4,Uniform,2^28", 1.3),
    ("A3", "f32+4,Normal,2^28", 1.3),
    ("A4", "u32+4,SparseBits,2^28", 1.05),
    ("A5", "u64,Uniform,2^28", 2.3),
    ("A6", "u64+4,Uniform,2^28", 2.4),
    ("A7", "i64+8,Below(16777216),2^28", 2.5),
    ("A8", "u32+4,Uniform,2^13", 1.3),
    ("A8", "u32+4,Uniform,2^16", 1.3),
    ("A8", "u32+4,Uniform,2^20", 1.3),
    ("A8", "u32+4,Uniform,2^24", 1.3),
    ("A9", "u64+4,Splats,2^24,bits=45", 1.4),
    ("A12", "u64+4,Uniform,2^30", 1.8),
    ("A13", "u8,Uniform,2^26", 1.1),
    ("A13", "bf16,Normal,2^26", 1.1),
    ("A13", "f32,Normal,2^26", 1.1),
    ("A13", "u32+1,Uniform,2^26", 1.1),
    ("A13", "u32+2,Uniform,2^26", 1.1),
    ("A13", "u32+16,Uniform,2^26", 1.1),
    ("A13", "u32+4,Uniform,2^26,in-place", 1.1),
];

/// The sweep times each of these at every length up to its own, and in every pattern at `SWEPT_LENGTHS`.
pub const SWEEP: &[&str] = &[
    "u32,Uniform,2^30",
    "u32+4,Uniform,2^30",
    "f32,Normal,2^26",
    "f32+4,Normal,2^26",
    "f64,Normal,2^26",
    "u64+4,Uniform,2^26",
    "bf16,Normal,2^26",
    "bf16+4,Normal,2^26",
    "u8+4,Uniform,2^26",
];
pub const SWEPT_LENGTHS: [usize; 4] = [4_000, 300_000, 3_000_000, 50_000_000];

impl Case {
    pub fn key_column_bytes(&self) -> usize {
        self.len * self.key.bytes()
    }

    pub fn value_column_bytes(&self) -> usize {
        self.len * self.value_bytes
    }
}

fn named<T: fmt::Debug>(choices: impl IntoIterator<Item = T>, name: &str) -> Option<T> {
    choices.into_iter().find(|choice| format!("{choice:?}").eq_ignore_ascii_case(name))
}

fn parse(text: &str) -> Option<Case> {
    let mut fields = text.split(',');
    let types = fields.next()?;
    let (key, value_bytes) = types.split_once('+').unwrap_or((types, "0"));
    let key = named(KeyType::ALL, key)?;
    let pattern = fields.next()?;
    let number = pattern.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(1);
    let pattern = named(Pattern::ALL.into_iter().chain([Pattern::Below(number), Pattern::FewValues(number)]), pattern)?;
    let len = fields.next()?;
    let len = match len.strip_prefix("2^") {
        Some(exponent) => 1usize.checked_shl(exponent.parse().ok()?)?,
        None => len.parse().ok()?,
    };
    let mut case =
        Case { key, value_bytes: value_bytes.parse().ok()?, pattern, len, end_bit: key.bits(), in_place: false };
    for option in fields {
        match option {
            "in-place" => case.in_place = true,
            _ => case.end_bit = option.strip_prefix("bits=")?.parse().ok()?,
        }
    }
    Some(case)
}

impl FromStr for Case {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| format!("`{text}` is not a case; one looks like u64+4,Splats,2^24,bits=45"))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{:?}", self.key).to_lowercase();
        if self.value_bytes > 0 {
            text += &format!("+{}", self.value_bytes);
        }
        let len = if self.len.is_power_of_two() { format!("2^{}", self.len.ilog2()) } else { self.len.to_string() };
        text += &format!(",{:?},{len}", self.pattern);
        if self.end_bit < self.key.bits() {
            text += &format!(",bits={}", self.end_bit);
        }
        if self.in_place {
            text += ",in-place";
        }
        formatter.pad(&text)
    }
}

//! What is timed: the scoreboard's rows, and the text form of a case.

use std::fmt;
use std::str::FromStr;

use ordina_core::KeyType;
use ordina_suite::patterns::Pattern;

/// The parts of the input that are sorted each on its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Split {
    None,
    /// Rows of this length.
    Rows(usize),
    /// Segments of any length up to this one, each as likely as another.
    Segments(usize),
    /// Segments of 4 to a million items, whose lengths follow a Pareto distribution with an exponent of 1.1.
    Pareto,
}

/// One sort. Its text form is `u64+4,Splats,2^24,bits=45`: types, pattern, length, then options.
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
    /// Ours makes int64 indices, which CUB is given as values.
    pub has_indices: bool,
    pub split: Split,
    /// Ours waits for the check of its offsets. CUB's segmented sort checks none, but always waits.
    pub checks_offsets: bool,
    /// It is no sort, but a three-way partition of the keys.
    pub is_partition: bool,
}

/// Each row's name, its case, and the least that CUB's time over ours may be.
pub const SCOREBOARD: &[(&str, &str, f64)] = &[
    ("A1", "u32,Uniform,2^28", 2.3),
    ("A2", "u32+4,Uniform,2^28", 1.9),
    ("A3", "f32+4,Normal,2^28", 1.8),
    ("A4", "u32+4,SparseBits,2^28", 1.5),
    ("A5", "u64,Uniform,2^28", 2.3),
    ("A6", "u64+4,Uniform,2^28", 2.4),
    ("A7", "i64+8,Below(16777216),2^28", 3.1),
    ("A8", "u32+4,Uniform,2^13", 1.3),
    ("A8", "u32+4,Uniform,2^16", 1.3),
    ("A8", "u32+4,Uniform,2^20", 1.3),
    ("A8", "u32+4,Uniform,2^24", 1.9),
    ("A9", "u64+4,Splats,2^24,bits=45", 1.4),
    ("A10", "u32+4,Uniform,2^26,segments=pareto", 6.0),
    ("A11", "u32,Uniform,2^28,partition", 1.35),
    ("A12", "u64+4,Uniform,2^30", 1.8),
    ("A13", "u8,Uniform,2^26", 1.1),
    ("A13", "bf16,Normal,2^26", 1.1),
    ("A13", "f32,Normal,2^26", 1.1),
    ("A13", "u32+1,Uniform,2^26", 1.1),
    ("A13", "u32+2,Uniform,2^26", 1.1),
    ("A13", "u32+16,Uniform,2^26", 1.1),
    ("A13", "u32+4,Uniform,2^26,in-place", 1.1),
    ("A14", "bf16+4,Normal,2^26", 1.4),
    ("A14", "u8+4,Uniform,2^26", 1.4),
];

/// Where CUB is at its strongest.
pub const CLOSE: &[&str] = &[
    "f32,SparseBits,3000000",
    "u32+4,Uniform,2^26,bits=16",
    "u8+4,Uniform,2^26,in-place",
    "u8,Uniform,4096,in-place",
    "u32+4,Corners,16000053,rows=97",
    "u32+4,Uniform,2^16,segments=1000",
    "u32+4,Uniform,4096,segments=4096",
    "u32+4,Uniform,4096,segments=64,checked",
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
    /// The same case with `len` items, less those that would not fill a row.
    pub fn with_len(self, len: usize) -> Self {
        Self { len: if let Split::Rows(row) = self.split { len - len % row } else { len }, ..self }
    }

    /// Where each part starts, and then the length.
    pub fn offsets(&self) -> Vec<i32> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut next_len = || match self.split {
            Split::None => self.len,
            Split::Rows(len) => len,
            Split::Segments(longest) => random.usize(..=longest),
            Split::Pareto => (4.0 / (random.f64() + 1e-12).powf(1.0 / 1.1)).min(1e6) as usize,
        };
        let starts = std::iter::successors(Some(0), |start| Some(start + next_len()));
        starts.take_while(|&start| start < self.len).chain([self.len]).map(|offset| offset as i32).collect()
    }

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

fn parse_len(text: &str) -> Option<usize> {
    let len = match text.strip_prefix("2^") {
        Some(exponent) => 1usize.checked_shl(exponent.parse().ok()?)?,
        None => text.parse().ok()?,
    };
    (len > 0).then_some(len)
}

fn parse(text: &str) -> Option<Case> {
    let mut fields = text.split(',');
    let types = fields.next()?;
    let (key, value_bytes) = types.split_once('+').unwrap_or((types, "0"));
    let key = named(KeyType::ALL, key)?;
    let pattern = fields.next()?;
    let number = pattern.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(1);
    let pattern = named(Pattern::ALL.into_iter().chain([Pattern::Below(number), Pattern::FewValues(number)]), pattern)?;
    let (len, has_indices) = (parse_len(fields.next()?)?, value_bytes == "i");
    let value_bytes = if has_indices { size_of::<i64>() } else { value_bytes.parse().ok()? };
    let (end_bit, split) = (key.bits(), Split::None);
    let mut case = Case {
        key,
        value_bytes,
        pattern,
        len,
        end_bit,
        in_place: false,
        has_indices,
        split,
        checks_offsets: false,
        is_partition: false,
    };
    for option in fields {
        match option.split_once('=').unwrap_or((option, "")) {
            ("in-place", "") => case.in_place = true,
            ("partition", "") => case.is_partition = true,
            ("checked", "") => case.checks_offsets = true,
            ("bits", bit) => case.end_bit = bit.parse().ok()?,
            ("rows", len) => case.split = Split::Rows(parse_len(len)?),
            ("segments", "pareto") => case.split = Split::Pareto,
            ("segments", longest) => case.split = Split::Segments(parse_len(longest)?),
            _ => return None,
        }
    }
    // CUB's segmented sort takes no bit range.
    Some(case.with_len(len)).filter(|case| case.len > 0 && (case.split == Split::None || case.end_bit == end_bit))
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
        if self.has_indices {
            text += "+i";
        } else if self.value_bytes > 0 {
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
        match self.split {
            Split::None => {}
            Split::Rows(len) => text += &format!(",rows={len}"),
            Split::Segments(longest) => text += &format!(",segments={longest}"),
            Split::Pareto => text += ",segments=pareto",
        }
        if self.is_partition {
            text += ",partition";
        }
        if self.checks_offsets {
            text += ",checked";
        }
        formatter.pad(&text)
    }
}

//! Times Ordina's CPU sort beside vqsort and the fastest Rust sorts, after checking every output.

mod ours;
mod partition;
mod peers;
mod row;
mod unique;
mod vqsort;

use std::process::ExitCode;
use std::time::Duration;

use ordina_suite::patterns::Pattern;

use crate::peers::{Pair, Peer};
use crate::row::Row;

const USAGE: &str = "\
usage: cpu-scoreboard [MODE] [OPTION=A,B,..]..
modes:
  table      a few common rows beside the peers (the default)
  sweep      every pattern at many lengths beside the peers
  alone      the table without the peers, for profiling
  new        our sort and argsort into new arrays, to compare with numpy_peer.py
  partition  our three-way partition of u32 beside a copy
  unique     our unique by the method that it chooses, and by each method
options:
  types=     u8 u16 u32 f32 u64 i64 f64 u32+u32 f32+u32 u64+u32
  patterns=  all, or names such as Uniform, Below(256) and FewValues(1e4)
  lens=      numbers such as 1000 and 1e7
  peers=     std rayon rdst voracious vqsort
  threads=   the sizes of the rayon pools
  ms=        the least time to spend on a row";

/// A peer wins a row if it is faster by more than this share.
const NOISE: f64 = 0.05;

/// A row that we do not clearly win is measured again for this long, and the second result stands.
const CLOSE_ROW_TIME: Duration = Duration::from_millis(500);

type Measure = fn(Row) -> Vec<f64>;

/// Each type's name, its usual pattern, and how to time it in place, into new arrays and in `unique`.
const TYPES: [(&str, Pattern, Measure, Measure, Measure); 10] = {
    macro_rules! entry {
        ($name:literal, $pattern:ident, $record:ty) => {
            ($name, Pattern::$pattern, Row::in_place::<$record>, Row::new_arrays::<$record>, unique::time::<$record>)
        };
    }
    [
        entry!("u8", Uniform, u8),
        entry!("u16", Uniform, u16),
        entry!("u32", Uniform, u32),
        entry!("f32", Normal, f32),
        entry!("u64", Uniform, u64),
        entry!("i64", Uniform, i64),
        entry!("f64", Normal, f64),
        entry!("u32+u32", Uniform, Pair<u32>),
        entry!("f32+u32", Normal, Pair<f32>),
        entry!("u64+u32", Uniform, Pair<u64>),
    ]
};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Peers,
    Alone,
    New,
    Partition,
    Unique,
}

struct Settings {
    mode: Mode,
    /// Indices into [`TYPES`].
    types: Vec<usize>,
    /// Empty for each type's usual pattern.
    patterns: Vec<Pattern>,
    lens: Vec<usize>,
    peers: &'static [Peer],
    threads: Vec<usize>,
    time: Duration,
}

impl Settings {
    fn new() -> Self {
        let mut threads = vec![1, rayon::current_num_threads()];
        threads.dedup();
        Self {
            mode: Mode::Peers,
            types: (0..TYPES.len()).collect(),
            patterns: Vec::new(),
            lens: vec![1000, 100_000, 10_000_000],
            peers: &Peer::ALL,
            threads,
            time: Duration::from_millis(100),
        }
    }

    /// Fails if `argument` is not understood.
    fn apply(&mut self, argument: &str) -> Option<()> {
        let (name, list) = argument.split_once('=').unwrap_or((argument, ""));
        let each = list.split(',');
        let number =
            |text: &str| text.parse::<f64>().ok().filter(|&number| number >= 1.0).map(|number| number as usize);
        let pattern = |name: &str| match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
            Some(("Below", bound)) => Some(Pattern::Below(number(bound)? as u64)),
            Some(("FewValues", count)) => Some(Pattern::FewValues(number(count)? as u64)),
            _ => Pattern::ALL.into_iter().find(|pattern| format!("{pattern:?}") == name),
        };
        match name {
            "table" => {}
            "sweep" => {
                self.patterns = Pattern::ALL.to_vec();
                self.lens = vec![1000, 5000, 30_000, 200_000, 1_500_000];
                self.time = Duration::ZERO;
            }
            "alone" => self.mode = Mode::Alone,
            "new" => (self.mode, self.types, self.lens) = (Mode::New, vec![2, 3, 5], vec![10_000_000]),
            "partition" => (self.mode, self.types) = (Mode::Partition, vec![2]),
            "unique" => (self.mode, self.types) = (Mode::Unique, vec![5]),
            "types" => self.types = each.map(|name| TYPES.iter().position(|it| it.0 == name)).collect::<Option<_>>()?,
            "patterns" if list == "all" => self.patterns = Pattern::ALL.to_vec(),
            "patterns" => self.patterns = each.map(pattern).collect::<Option<_>>()?,
            "lens" => self.lens = each.map(number).collect::<Option<_>>()?,
            "peers" => {
                let peer = |name: &str| Peer::ALL.into_iter().find(|peer| peer.name() == name);
                self.peers = each.map(peer).collect::<Option<Vec<_>>>()?.leak();
            }
            "threads" => self.threads = each.map(number).collect::<Option<_>>()?,
            "ms" => self.time = Duration::from_millis(number(list)? as u64),
            _ => return None,
        }
        Some(())
    }

    /// Prints the rows of one pool, and returns the best peer's time over ours for each.
    fn run(&self, threads: usize) -> Vec<f64> {
        let (mut ratios, peers) = (Vec::new(), if self.mode == Mode::Peers { self.peers } else { &[] });
        for (name, usual, in_place, new_arrays, unique) in self.types.iter().map(|&index| TYPES[index]) {
            for &pattern in if self.patterns.is_empty() { std::slice::from_ref(&usual) } else { &self.patterns } {
                for &len in &self.lens {
                    let row = Row { pattern, len, threads, peers, time: self.time };
                    let mut times = match self.mode {
                        Mode::New => new_arrays(row),
                        Mode::Unique => unique(row),
                        Mode::Partition => partition::time(pattern, len, row.time),
                        Mode::Peers | Mode::Alone => in_place(row),
                    };
                    if !peers.is_empty() && ratio(&times) < 1.0 + NOISE {
                        times = in_place(Row { time: row.time.max(CLOSE_ROW_TIME), ..row });
                    }
                    print!("{name:<8} {:<17} {len:>10} {threads:>7}", format!("{pattern:?}"));
                    times.iter().for_each(|time| print!(" {time:>9.2}"));
                    if !peers.is_empty() {
                        let ratio = ratio(&times);
                        print!(" {ratio:>8.2}x{}", if is_loss(ratio) { "  loss" } else { "" });
                        ratios.push(ratio);
                    }
                    println!();
                }
            }
        }
        ratios
    }
}

/// The best peer's time over ours.
fn ratio(times: &[f64]) -> f64 {
    times[1..].iter().copied().fold(f64::INFINITY, f64::min) / times[0]
}

fn is_loss(ratio: f64) -> bool {
    ratio * (1.0 + NOISE) < 1.0
}

fn main() -> ExitCode {
    let mut settings = Settings::new();
    if let Some(argument) = std::env::args().skip(1).find(|argument| settings.apply(argument).is_none()) {
        eprintln!("cannot understand `{argument}`\n{USAGE}");
        return ExitCode::FAILURE;
    }
    if settings.mode == Mode::Peers
        && settings.peers.contains(&Peer::Vqsort)
        && let Err(error) = &*vqsort::LIBRARY
    {
        eprintln!("cannot load vqsort ({error}): run `scripts/bench-cpu`, or leave it out of `peers=`");
        return ExitCode::FAILURE;
    }
    println!("Median ns per item, {:?}", ordina_cpu::InstructionSet::best());
    print!("{:<8} {:<17} {:>10} {:>7}", "type", "pattern", "items", "threads");
    let names: Vec<String> = settings.peers.iter().map(|peer| peer.name()).collect();
    let columns = match settings.mode {
        Mode::Peers => ["ordina"].into_iter().chain(names.iter().map(String::as_str)).chain(["best/ours"]).collect(),
        Mode::Alone => vec!["ordina"],
        Mode::New => vec!["sort", "argsort"],
        Mode::Partition => partition::COLUMNS.into(),
        Mode::Unique => unique::COLUMNS.into(),
    };
    columns.iter().for_each(|column| print!(" {column:>9}"));
    println!();

    let mut ratios = Vec::new();
    for &threads in &settings.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("the threads can be started");
        ratios.extend(pool.install(|| settings.run(threads)));
    }
    if !ratios.is_empty() {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let losses = ratios.iter().filter(|&&ratio| is_loss(ratio)).count();
        println!("Geometric mean {mean:.2}x; a peer wins {losses} of {} rows", ratios.len());
    }
    ExitCode::SUCCESS
}

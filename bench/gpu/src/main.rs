//! The GPU scoreboard: Ordina's sort beside CUB's, on the same input, with the results compared.

mod case;
mod job;
mod partition;
mod peer;
mod trial;

use std::process::ExitCode;

use ordina_core::KeyClass;
use ordina_cuda::Tile;
use ordina_cuda::runtime::{Device, Stream};
use ordina_cuda::sort::Tuning;
use ordina_suite::patterns::Pattern;

use case::{CLOSE, Case, SCOREBOARD, SWEEP, SWEPT_LENGTHS, Split};
use trial::{Bench, Outcome, Trial};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: gpu-scoreboard [WORD...]
Runs its words in order; with none, `rows`.
  rows             the scoreboard
  close            the cases in which CUB is at its strongest
  sweep            several types over all lengths and patterns, then a summary of each
  CASE             one case, such as u64+4,Splats,2^24,bits=45 or f32,Normal,1000,in-place; `f32+i` makes
                   indices, and `rows=256`, `segments=LONGEST` or `segments=pareto` (with `checked`) split the input;
                   `partition` times the three-way partition of u8, u32 or u64 instead
  sizes=CASE       its types and pattern at lengths from 2^8 up to its own, on and between powers of two
  splits=CASE      its rows or segments at each length up to their own, likewise
  patterns=CASE    its types and length in every pattern
  tiles=CASE/TILES/TILES...
                   that case under each choice of tiles: `default`, or such as p512x18x2:f384x14x3, which gives the
                   threads, items and blocks per multiprocessor of the partition (p), finish (f), scatter (s),
                   network (n), resident sort (r) or the smallest plan (l); m65536 merges runs up to that length
  header           from here on, the peer is Ordina itself through ordina.hpp, in place of CUB
  kernels          from here on, print each kernel's time in microseconds too
`copy` is the share of copy bandwidth that one trip through memory in our time would use, and `scratch` is in
copies of the keys and values.";

/// A ratio from here to 1 is within the noise of a tie.
const NOISE_FLOOR: f64 = 0.95;

struct Report<'a> {
    bench: Bench<'a>,
    shows_kernels: bool,
    all_agree: bool,
    /// The bars are for CUB alone.
    has_bars: bool,
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let mut words: Vec<String> = std::env::args().skip(1).collect();
    if words.iter().any(|word| word == "--help") {
        println!("{USAGE}");
        return Ok(ExitCode::SUCCESS);
    }
    if words.is_empty() {
        words.push("rows".into());
    }
    let stream = Stream::new(&Device::new(0)?)?;
    let mut report =
        Report { bench: Bench::new(stream.enter()?)?, shows_kernels: false, all_agree: true, has_bars: true };
    println!("{}", stream.device().name());
    println!("{:44} {:>8} {:>8} {:>6} {:>5} {:>7}", "", "ours ms", "CUB ms", "ratio", "copy", "scratch");
    for word in &words {
        match word.split_once('=').unwrap_or((word, "")) {
            ("rows", "") => report.rows()?,
            ("close", "") => CLOSE.iter().try_for_each(|case| report.case("", case.parse()?, None).map(drop))?,
            ("sweep", "") => report.sweep()?,
            ("header", "") => (report.bench.peer, report.has_bars) = (peer::Peer::header()?, false),
            ("kernels", "") => report.shows_kernels = true,
            ("sizes", case) => drop(report.cases(sizes(case.parse()?))?),
            ("splits", case) => drop(report.cases(splits(case.parse()?))?),
            ("patterns", case) => drop(report.cases(patterns(case.parse()?))?),
            ("tiles", list) => report.tiles(list)?,
            _ => drop(report.case("", word.parse()?, None)?),
        }
    }
    Ok(if report.all_agree { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Report<'_> {
    /// Returns CUB's time over ours.
    fn case(&mut self, name: &str, case: Case, bar: Option<f64>) -> Result<f64> {
        if case.is_partition {
            let partition::Outcome { ms, peer_ms, joined_ms, copy_ms, agrees } =
                partition::time(&mut self.bench, case)?;
            let (line, verdict) = describe(&format!("{name:4}{case}"), [ms, peer_ms, copy_ms], bar);
            println!("{line} {:7}{verdict} | one output {joined_ms:.4}{}", "", if agrees { "" } else { "  DIFFERENT" });
            self.all_agree &= agrees;
            return Ok(peer_ms / ms);
        }
        let trial = self.bench.trial(case)?;
        let outcome = trial.time_ours(None)?;
        self.all_agree &= print_line(&format!("{name:4}{case}"), &trial, &outcome, bar, self.shows_kernels);
        Ok(trial.peer_ms / outcome.ms)
    }

    fn cases(&mut self, cases: impl Iterator<Item = Case>) -> Result<Vec<(f64, Case)>> {
        cases.map(|case| Ok((self.case("", case, None)?, case))).collect()
    }

    fn rows(&mut self) -> Result<()> {
        let ratios =
            SCOREBOARD.iter().map(|&(name, case, bar)| self.case(name, case.parse()?, self.has_bars.then_some(bar)));
        println!("geometric mean {:.2}", geometric_mean(&ratios.collect::<Result<Vec<_>>>()?));
        Ok(())
    }

    fn sweep(&mut self) -> Result<()> {
        let mut summaries = Vec::new();
        for text in SWEEP {
            let case: Case = text.parse()?;
            let patterned = SWEPT_LENGTHS.into_iter().flat_map(|len| patterns(Case { len, ..case }));
            let mut points = self.cases(sizes(case).chain(patterned))?;
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let ratios: Vec<_> = points.iter().map(|point| point.0).collect();
            let (count, mean, (worst, at)) = (points.len(), geometric_mean(&ratios), points[0]);
            let slower = ratios.partition_point(|&ratio| ratio < NOISE_FLOOR);
            summaries.push(format!("{count} points, mean {mean:.2}, {slower} slower, worst {worst:.2} at {at}"));
        }
        println!("{}", summaries.join("\n"));
        Ok(())
    }

    fn tiles(&mut self, list: &str) -> Result<()> {
        let mut fields = list.split('/');
        let case: Case = fields.next().unwrap_or_default().parse()?;
        let (properties, stream) = (self.bench.properties(), self.bench.queue.stream().clone());
        let trial = self.bench.trial(case)?;
        let job = trial.job()?;
        let shape = job.whole();
        let choices = fields.map(|text| {
            let asked = with_tiles(Tuning::new(&properties, &shape), text)?;
            let tuning = asked.fitted(&properties, &shape);
            let tiles =
                |tuning: Tuning| [tuning.partition, tuning.finish, tuning.scatter, tuning.network, tuning.plans[0]];
            Ok((format!("  {text}{}", if tiles(tuning) == tiles(asked) { "" } else { " (shrunk to fit)" }), tuning))
        });
        let choices = choices.collect::<Result<Vec<_>>>()?;
        // Loading them together compiles them in parallel.
        let sources: Vec<_> = choices.iter().flat_map(|(_, tuning)| job.kernels(tuning)).collect();
        stream.enter()?.load(&sources)?;
        println!("{case}");
        for (name, tuning) in choices {
            self.all_agree &= print_line(&name, &trial, &trial.time_ours(Some(&tuning))?, None, true);
        }
        Ok(())
    }
}

/// The lengths on and between the powers of two, from 2^`first` up to `last`.
fn lengths(first: u32, last: usize) -> impl Iterator<Item = usize> {
    (first..)
        .flat_map(|exponent| [1 << exponent, (10usize << exponent).div_ceil(7)])
        .take_while(move |&len| len <= last)
}

fn sizes(case: Case) -> impl Iterator<Item = Case> {
    lengths(8, case.len).map(move |len| case.with_len(len)).filter(|case| case.len > 0)
}

fn splits(case: Case) -> impl Iterator<Item = Case> {
    let (split, last): (fn(usize) -> Split, _) = match case.split {
        Split::Rows(len) => (Split::Rows, len),
        Split::Segments(longest) => (Split::Segments, longest),
        Split::None | Split::Pareto => (Split::Rows, case.len),
    };
    lengths(1, last).map(move |len| Case { split: split(len), ..case }.with_len(case.len))
}

fn patterns(case: Case) -> impl Iterator<Item = Case> {
    Pattern::ALL.into_iter().map(move |pattern| Case { pattern, ..case })
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// `tuning`, but with the tiles that `text` names.
fn with_tiles(mut tuning: Tuning, text: &str) -> Result<Tuning> {
    for part in text.split(':').filter(|&part| part != "default") {
        let (kernel, sizes) = part.split_at_checked(1).unwrap_or_default();
        let sizes: Vec<usize> = sizes.split('x').map_while(|size| size.parse().ok().filter(|&size| size > 0)).collect();
        if let ("m", &[len]) = (kernel, sizes.as_slice()) {
            tuning.merge_up_to = len;
            continue;
        }
        let (tile, threads, items, blocks) = match (kernel, sizes.as_slice()) {
            ("p", &[threads, items, blocks]) => (&mut tuning.partition, threads, items, blocks),
            ("f", &[threads, items, blocks]) => (&mut tuning.finish, threads, items, blocks),
            ("r", &[threads, items, blocks]) => (&mut tuning.resident, threads, items, blocks),
            ("s", &[threads, items, blocks]) => (&mut tuning.scatter, threads, items, blocks),
            ("n", &[threads, items, blocks]) => (&mut tuning.network, threads, items, blocks),
            ("l", &[threads, items, blocks]) => (&mut tuning.plans[0], threads, items, blocks),
            _ => return Err(format!("`{part}` is not a tile; one looks like p512x18x2").into()),
        };
        *tile = Tile::new(threads, items, blocks);
    }
    Ok(tuning)
}

/// The start of a line, and what it has to say of the ratio.
fn describe(name: &str, [ms, peer_ms, copy_ms]: [f64; 3], bar: Option<f64>) -> (String, String) {
    let (ratio, share) = (peer_ms / ms, 100.0 * copy_ms / ms);
    let verdict = match bar {
        Some(bar) => format!("  {} {bar}", if ratio >= bar { "meets" } else { "MISSES" }),
        None => if ratio < NOISE_FLOOR { "  SLOWER" } else { "" }.into(),
    };
    (format!("{name:44} {ms:8.4} {peer_ms:8.4} {ratio:6.2} {share:4.0}%"), verdict)
}

/// Returns whether the result is acceptable. CUB orders NaNs by their bits, so it is no judge of inputs that have them.
fn print_line(name: &str, trial: &Trial<'_>, outcome: &Outcome, bar: Option<f64>, shows_kernels: bool) -> bool {
    let Trial { case, peer_ms, copy_ms, .. } = *trial;
    let is_float = matches!(case.key.class(), KeyClass::Float { .. });
    let may_have_nan = is_float
        && matches!(
            case.pattern,
            Pattern::RandomBits | Pattern::SparseBits | Pattern::Corners | Pattern::Splats | Pattern::Edges
        );
    let copies = outcome.scratch_bytes as f64 / (case.key_column_bytes() + case.value_column_bytes()) as f64;
    let (line, verdict) = describe(name, [outcome.ms, peer_ms, copy_ms], bar);
    let mut line = format!("{line} {copies:6.2}x{verdict}");
    if !outcome.agrees {
        line += if may_have_nan { "  unchecked: NaNs" } else { "  DIFFERENT" };
    }
    if shows_kernels {
        line += " |";
        line.extend(outcome.kernels.iter().map(|(kernel, ms)| format!(" {kernel} {:.0}", ms * 1e3)));
    }
    println!("{line}");
    outcome.agrees || may_have_nan
}

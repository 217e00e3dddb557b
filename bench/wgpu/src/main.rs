//! Times the wgpu back end, checks each result against the CPU's, and times a peer beside it.

mod case;
mod gpu;
mod peer;

use case::{Case, ROWS};
use gpu::{Gpu, median};
use ordina_core::{Backend, Job};
use ordina_dispatch::{Executor, Layout};
use ordina_suite::patterns::Pattern;
use ordina_wgpu::{Context, Plan, Region, Tuning, Wgpu};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: wgpu-scoreboard [WORD...]
Runs its words in order; with none, `rows`. Times are in milliseconds, from recording to completion.
  rows                 the scoreboard
  KIND,LOG[,PATTERN]   one case of 2^LOG items, such as pairs,24 or topk,25,Constant
  portable             from here on, no subgroups, and default limits but for the size of a buffer
  alone                from here on, leave out the peers
  shaders              from here on, print what each dispatch adds, in microseconds
  tunings=T/T...       from here on, time each of these: `default`, or such as 256x16x8x1024x1, which gives the scatter's
                       threads and their items, the items in the sort of short lines, the most chunks, and 1 for subgroups
The peer is lampshade for `pairs`, and otherwise Ordina's CUDA back end, timed between events on the GPU.";

struct Bench {
    gpu: Gpu,
    tunings: Vec<String>,
    has_peer: bool,
    shows_shaders: bool,
}

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    if words.iter().any(|word| word == "--help") {
        println!("{USAGE}");
        return Ok(());
    }
    let mut bench =
        Bench { gpu: Gpu::new(false)?, tunings: vec!["default".into()], has_peer: true, shows_shaders: false };
    for word in words.iter().map(String::as_str).chain(words.is_empty().then_some("rows")) {
        match word.split_once('=').unwrap_or((word, "")) {
            ("rows", "") => ROWS.into_iter().try_for_each(|name| bench.case(name))?,
            ("portable", "") => bench.gpu = Gpu::new(true)?,
            ("alone", "") => bench.has_peer = false,
            ("shaders", "") => bench.shows_shaders = true,
            ("tunings", list) => bench.tunings = list.split('/').map(Into::into).collect(),
            _ => bench.case(word)?,
        }
    }
    Ok(())
}

impl Bench {
    fn case(&self, name: &str) -> Result<()> {
        let case = Case::parse(name).ok_or_else(|| format!("`{name}` is not a case\n{USAGE}"))?;
        // The arrays' addresses on the host also stand for them on the GPU.
        let (mut arrays, mut layouts) = (Vec::new(), Vec::new());
        for (number, array) in case.inputs.iter().chain(&case.outputs).enumerate() {
            layouts.push(array.as_ref().map(|(key, shape)| {
                let layout = Layout::planned(0, shape, key.bytes(), Some(*key));
                let mut bytes = vec![0u8; layout.len() * key.bytes()];
                if number < case.inputs.len() {
                    if number == 0 { case.pattern } else { Pattern::RandomBits }.fill(*key, number as u64, &mut bytes);
                }
                let address = bytes.as_mut_ptr();
                arrays.push(bytes);
                Layout { address, ..layout }
            }));
        }
        let buffers = Vec::from_iter(arrays.iter().map(|bytes| self.gpu.upload(bytes)));
        let region = |(buffer, bytes): (usize, &Vec<u8>)| Region {
            name: "array",
            address: bytes.as_ptr().addr(),
            buffer,
            bytes: 0..bytes.len(),
        };
        let (regions, layouts) =
            (Vec::from_iter(arrays.iter().enumerate().map(region)), Vec::from_iter(layouts.iter().map(Option::as_ref)));
        let (inputs, outputs) = layouts.split_at(case.inputs.len());
        let lines = case.operation.with_job(inputs, outputs, |job| -> Result<Vec<_>> {
            // SAFETY: the job's arrays are the vectors above, which nothing else uses meanwhile.
            unsafe { Executor::on_cpu(job.items()).run(job, None) }?;
            let time = |tuning: &String| {
                let timed = self.time(job, tuning, &regions, &Vec::from_iter(&buffers))?;
                let mut outputs = buffers.iter().zip(&arrays).skip(case.inputs.len());
                outputs.try_for_each(|(buffer, expected)| -> Result<()> {
                    if self.gpu.holds(buffer, expected)? {
                        Ok(())
                    } else {
                        Err(format!("{name} differs from the CPU's result").into())
                    }
                })?;
                Ok(timed)
            };
            self.tunings.iter().map(time).collect()
        })??;
        let peer = match self.has_peer {
            false => None,
            true if name.starts_with("pairs") => {
                Some(("lampshade", peer::lampshade(&self.gpu, [&arrays[0], &arrays[1]], [&arrays[2], &arrays[3]])?))
            }
            true => peer::cuda(&case.operation, [inputs, outputs], &arrays)?.map(|ms| ("CUDA", ms)),
        };
        for (tuning, (ms, shaders)) in self.tunings.iter().zip(lines) {
            let ratio =
                peer.map_or(String::new(), |(name, peer)| format!(" | {name:9} {peer:7.3} | {:5.2}x", peer / ms));
            println!("{name:24} {tuning:16} {ms:7.3}{ratio}{shaders}");
        }
        Ok(())
    }

    /// Returns the time, and what there is to say of the dispatches.
    fn time(&self, job: Job<'_>, tuning: &str, regions: &[Region], buffers: &[&wgpu::Buffer]) -> Result<(f64, String)> {
        let default = *Context::new(&self.gpu.device)?.tuning();
        let tuning = match tuning.split('x').map_while(|number| number.parse().ok()).collect::<Vec<u32>>()[..] {
            [scatter_threads, scatter_items, short_items, chunks, subgroups] => Tuning {
                scatter_threads,
                scatter_items,
                short_items,
                max_chunks: chunks as usize,
                has_subgroups: default.has_subgroups && subgroups == 1,
                ..default
            },
            _ => default,
        };
        let context = Context::with_tuning(&self.gpu.device, tuning);
        let time_first = |dispatches| {
            median(|| {
                self.gpu.run(|encoder| {
                    let plan = Plan::of(job, &tuning, regions)?.truncated(dispatches);
                    Ok(Wgpu::new(&context, encoder, regions, buffers).record_plan(&plan)?)
                })
            })
        };
        let (mut shaders, mut before) = (String::new(), 0.0);
        for (number, shader) in Plan::of(job, &tuning, regions)?.shaders().enumerate().filter(|_| self.shows_shaders) {
            let (ms, name) = (time_first(number + 1)?, shader.label().rsplit(['/', ' ']).next().unwrap_or_default());
            shaders += &format!(" {name} {:.0}", 1e3 * (ms - std::mem::replace(&mut before, ms)));
        }
        Ok((time_first(usize::MAX)?, shaders))
    }
}

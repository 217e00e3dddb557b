//! Random cases of every operation: CUDA, the CPU and wgpu against the oracle, and so against each other.

use std::sync::LazyLock;

use fastrand::Rng;
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::Method;
use ordina_cuda::runtime::{Properties, Stream};

use super::draws::Recipe;
use super::operations::{OPERATIONS, Operation, recipe};
use crate::backend::{Backend, POOLS, add_wgpu_test};
use crate::harness::{Need, Outcome, Suite, generator, is_set, number_in};
use crate::on_gpu::{OnGpu, raw_stream};
use crate::on_wgpu::DEVICES;
use crate::subject::{Gpu, Subject};

/// compute-sanitizer gets one case in this many, from each operation's first two recipes, and none longer than this.
const SANITIZED: usize = 12;
const MAX_SANITIZED_LEN: usize = 30_000;

pub fn register(suite: &mut Suite) {
    let default = if is_set("ORDINA_LARGE") { 150_000 } else { 7_500 };
    let total = number_in("ORDINA_DIFFERENTIAL").unwrap_or(default) as usize;
    for operation in &OPERATIONS {
        for rank in 0..operation.recipes {
            let (name, recipe) = (format!("differential/{}/{rank}", operation.name), recipe(rank));
            let count = total.div_ceil(OPERATIONS.len() * operation.recipes);
            let shard = Shard { operation, name, recipe, count, longest: usize::MAX };
            shard.clone().register(suite, "cpu", &[]);
            shard.clone().register(suite, "gpu", &[Need::Gpu]);
            if operation.is_on_wgpu() {
                (0..DEVICES.len()).for_each(|device| shard.clone().register_on_wgpu(suite, device));
            }
            if rank < 2 {
                // There are no guards, so that a stray read leaves its allocation.
                let recipe = Recipe { guard: 0, ..recipe };
                let count = total.div_ceil(OPERATIONS.len() * 2 * SANITIZED);
                let shard = Shard { recipe, count, longest: MAX_SANITIZED_LEN, ..shard };
                shard.register(suite, "gpu/sanitize", &[Need::Gpu]);
            }
        }
    }
}

/// The cases of one operation and one recipe.
#[derive(Clone)]
struct Shard {
    operation: &'static Operation,
    name: String,
    recipe: Recipe,
    count: usize,
    longest: usize,
}

impl Shard {
    /// With a GPU among its needs, the test runs each case there too.
    fn register(self, suite: &mut Suite, prefix: &str, needs: &[Need]) {
        let stream = needs.contains(&Need::Gpu).then(|| LazyLock::new(|| raw_stream().expect("the test needs a GPU")));
        let name = format!("{prefix}/{}", self.name);
        suite.cases(name, needs, move |_| self.trials(), move |trial| trial.check(stream.as_deref()));
    }

    fn register_on_wgpu(self, suite: &mut Suite, device: usize) {
        let name = format!("{}/{}", Backend::Wgpu(device).name(), self.name);
        add_wgpu_test(suite, name, device, move |_| self.trials().into_iter().map(|trial| trial.subject).collect());
    }

    /// They do not depend on the back end, and a greater count only adds to them.
    fn trials(&self) -> Vec<Trial> {
        let random = &mut generator(&self.name);
        let sets: Vec<_> = InstructionSet::all().into_iter().filter_map(|(_, set)| set).collect();
        let trial = |_| Trial {
            subject: (self.operation.draw)(&self.recipe, length(random).min(self.longest), random),
            variant: self.operation.variants[random.usize(..self.operation.variants.len())],
            older: self.recipe.older,
            set: sets[random.u8(..) as usize % sets.len()],
            pool: random.usize(..POOLS.len()),
            forced: Method::ALL.get(random.usize(..2 * Method::ALL.len())).copied(),
        };
        (0..self.count).map(trial).collect()
    }
}

/// Mostly short, with a tail to 400,000. One in four is beside a power of two, where plans change.
fn length(random: &mut Rng) -> usize {
    let (least, most) = match random.u8(..100) {
        0..2 => (15.0, 18.6),
        2..22 => (11.0, 15.0),
        _ => (0.0, 11.0),
    };
    let power = least + (most - least) * random.f64();
    if random.u8(..4) == 0 { (1 << power as u32) + random.usize(..3) - 1 } else { power.exp2() as usize }
}

#[derive(Debug)]
struct Trial {
    subject: Box<dyn Subject>,
    /// The GPU's tuning, and the older GPU that it is made for.
    variant: &'static str,
    older: Option<Properties>,
    set: InstructionSet,
    /// Among [`POOLS`].
    pool: usize,
    forced: Option<Method>,
}

impl Trial {
    fn check(&self, stream: Option<&Stream>) -> Outcome {
        let Self { ref subject, variant, older, .. } = *self;
        let prepared = subject.prepare();
        prepared.check_on_cpu(self.set, &POOLS[self.pool], self.forced.filter(|_| subject.has_methods()))?;
        let Some(stream) = stream else { return Ok(()) };
        let own = *stream.device().properties();
        let fits = |older: &Properties| {
            older.architecture <= own.architecture && older.shared_bytes_per_block <= own.shared_bytes_per_block
        };
        let gpu = Gpu { device: older.filter(fits).unwrap_or(own), variant };
        // Never the pool, so that the scratch starts as noise.
        OnGpu::with_scratch(stream, &prepared, gpu, subject.margins().scratch_skip.or(Some(0)))?.check()
    }
}

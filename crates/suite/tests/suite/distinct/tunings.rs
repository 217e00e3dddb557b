//! Registering the tests of `unique` and `lexsort`, which share their GPU tunings.

use std::collections::HashSet;

use fastrand::Rng;
use ordina_cuda::slices::Tuning;

use crate::backend::{Backend, this_gpu};
use crate::harness::{Need, Suite};
use crate::kernels::{H100, compile};
use crate::subject::{Gpu, Subject, named};

pub fn backends() -> Vec<Backend> {
    Backend::with_tunings(Tuning::variants(&H100))
}

/// The numbers of rows on both sides of each change of plan, up to `longest`.
pub fn around_thresholds(backend: Backend, longest: usize) -> Vec<usize> {
    let thresholds = match backend {
        Backend::Cpu(..) | Backend::Wgpu(_) => (4..18).map(|power| 1 << power).collect(),
        Backend::Gpu(name, _) => named(name, Tuning::variants(&this_gpu())).thresholds(),
    };
    thresholds.into_iter().filter(|&len| len <= longest).flat_map(|len| [len, len + 1]).collect()
}

/// Registers a test that the kernels of some calls compile, but for those of their sorts, which have tests of their
/// own.
pub fn add_compiling<S: Subject>(
    suite: &mut Suite,
    gpu: Gpu,
    name: &str,
    draw: impl FnOnce(&mut Rng) -> Vec<S> + Send + 'static,
) {
    suite.test(format!("compile/sm_{}/{name}/{}", gpu.device.architecture, gpu.variant), &[Need::Nvrtc], move || {
        let mut sources = HashSet::new();
        for call in draw(&mut Rng::with_seed(0)) {
            sources.extend(call.prepare().kernels(gpu)?);
        }
        sources.retain(|source| source.defines.iter().any(|define| define.0 == "IS_MIXED"));
        assert!(!sources.is_empty(), "no kernel to compile");
        compile(&gpu.device, sources)
    });
}

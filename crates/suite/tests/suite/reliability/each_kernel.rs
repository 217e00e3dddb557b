//! The random calls, and calls on rows too long for those, reach every kernel, and one form of each compiles. That is few
//! enough for the oldest NVRTC, which has no light optimiser.

use std::collections::HashSet;
use std::fs;

use fastrand::Rng;
use ordina_core::{IndexType, KeyType, PayloadType};

use super::draws::Recipe;
use super::operations::OPERATIONS;
use crate::harness::{Need, Outcome, Suite};
use crate::kernels::{H100, compile};
use crate::select::plans::spread_of_kernels;
use crate::sorts::rows::dense;
use crate::subject::{Gpu, Subject};

pub fn register(suite: &mut Suite) {
    suite.test("compile/each_kernel", &[Need::Nvrtc], each_kernel);
}

fn each_kernel() -> Outcome {
    let (random, index, mut sources) = (&mut Rng::with_seed(0), IndexType::I64, Vec::new());
    let types = [
        (KeyType::F32, PayloadType::Values(4)),
        (KeyType::U64, PayloadType::Indices(index)),
        (KeyType::F16, PayloadType::None),
    ];
    for (key, payload) in types {
        let recipe = Recipe { key, payload, index, is_unaligned: false, older: None, guard: 0 };
        for (operation, len) in
            OPERATIONS.iter().flat_map(|operation| [100_000, 9_000, 9_000, 300, 300].map(|len| (operation, len)))
        {
            let call = (operation.draw)(&recipe, len, random);
            let prepared = call.prepare();
            for &variant in operation.variants {
                sources.extend(prepared.kernels(Gpu { device: H100, variant })?);
            }
        }
    }
    sources.extend(spread_of_kernels(&H100, (KeyType::F32, index))?);
    let resident = dense((KeyType::I16, PayloadType::Indices(index)), 2, 30_000, random);
    sources.extend(resident.prepare().kernels(Gpu { device: H100, variant: "default" })?);
    // A form stays if it is its kernel's first, or the first in which some macro is 0, is 1, or is more.
    let (mut kernels, mut macros) = (HashSet::new(), HashSet::new());
    sources.retain(|source| {
        let new_macros = source.defines.iter().filter(|&&(name, value)| macros.insert((name, value.min(2)))).count();
        kernels.insert((source.name, source.source.clone())) || new_macros > 0
    });
    let files =
        glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/../cuda/kernels/**/*.cu"))?.collect::<Result<Vec<_>, _>>()?;
    assert!(!files.is_empty(), "the kernels have moved");
    for file in files {
        let text = fs::read_to_string(&file)?;
        assert!(sources.iter().any(|source| source.source.contains(&text)), "no call reaches {}", file.display());
    }
    compile(&H100, sources)
}

//! Every kernel compiles for every supported architecture. This needs NVRTC, but no GPU.

use std::collections::HashSet;

use ordina_core::{IndexType, Job, KeyType, Payload, PayloadType, SortArguments, SortOptions, Span};
use ordina_cuda::Planner;
use ordina_cuda::runtime::{KernelSource, Properties, cache_folder, compile_into};
use ordina_cuda::sort::{self, Tuning};

use crate::harness::{Need, Outcome, Suite};
use crate::sorts::case::{Types, label, shape};
use crate::sorts::flat::PAYLOADS;
use crate::subject::far_apart;

pub const T4: Properties = gpu(75);
pub const A100: Properties = gpu(80);
pub const RTX_4090: Properties = gpu(89);
pub const H100: Properties = gpu(90);

pub const ARCHITECTURES: [Properties; 7] = [T4, A100, gpu(86), RTX_4090, H100, gpu(100), gpu(120)];

const fn gpu(architecture: u32) -> Properties {
    Properties::published(architecture).unwrap()
}

pub fn register(suite: &mut Suite) {
    let mut seen = HashSet::new();
    let mut add = |device: Properties, name: String, mut sources: Vec<KernelSource>| {
        sources.retain(|source| seen.insert((device.architecture, source.clone())));
        if sources.is_empty() {
            return;
        }
        let name = format!("compile/sm_{}/{name}", device.architecture);
        suite.test(name, &[Need::Nvrtc], move || compile(&device, sources));
    };

    // The whole product would take hours. Every architecture gets the usual pair, the widest, and narrow keys with and
    // without values, but sm_86, whose kernels are those of sm_89. The other keys and payloads are scattered among all.
    let (usual, widest) = ((KeyType::F32, PayloadType::Values(4)), (KeyType::U64, PayloadType::Values(16)));
    let core = [usual, widest, (KeyType::F16, PayloadType::None), (KeyType::F16, PayloadType::Values(4))];
    let distinct = ARCHITECTURES.into_iter().filter(|device| device.architecture != 86);
    let everywhere = distinct.flat_map(|device| core.map(|types| (device, types)));
    let scattered = ARCHITECTURES.into_iter().cycle().zip(KeyType::ALL.into_iter().zip(PAYLOADS.into_iter().cycle()));
    for (device, types) in everywhere.chain(scattered) {
        add(device, label(types), at_every_depth(types, &Tuning::new(&device, &shape(types, 0))));
    }

    let argsort = (KeyType::I64, PayloadType::Indices(IndexType::I64));
    for (name, tuning) in Tuning::variants(&H100, &shape(argsort, 0)) {
        add(H100, format!("{name}/{}", label(argsort)), at_every_depth(argsort, &tuning));
    }

    // Alignment is known only from a call's addresses, so no shape asks for these.
    let mut unaligned = at_every_depth(widest, &Tuning::new(&H100, &shape(widest, 0)));
    for define in unaligned.iter_mut().flat_map(|source| &mut source.defines) {
        if *define == ("VALUE_ALIGNMENT", 16) {
            define.1 = 1;
        }
    }
    add(H100, "odd_addresses".into(), unaligned);
    suite.test("compile/each_kernel_checks_its_argument", &[Need::Nvrtc], arguments_are_checked);
}

/// A field that only the CUDA struct has must fail the compilation.
fn arguments_are_checked() -> Outcome {
    let types = (KeyType::F32, PayloadType::None);
    let sources = at_every_depth(types, &Tuning::new(&H100, &shape(types, 0)));
    let kernel = sources.into_iter().find(|kernel| kernel.source.contains("Order order;")).expect("one has that field");
    let source = kernel.source.replacen("Order order;", "u64 extra; Order order;", 1).into();
    let error = compile(&H100, [KernelSource { source, ..kernel }]).expect_err("the layouts differ");
    assert!(error.message().is_some_and(|log| log.contains("::order has another place or size in Rust")), "{error:?}");
    Ok(())
}

pub fn compile(device: &Properties, sources: impl IntoIterator<Item = KernelSource>) -> Outcome {
    let folder = cache_folder().ok_or("set ORDINA_CACHE_DIR")?;
    for source in sources {
        assert!(source.shared_bytes <= device.shared_bytes_per_block, "{} wants too much", source.name);
        compile_into(&folder, &source, device.architecture)
            .map_err(|error| format!("{error}\n{:?}", source.defines))??;
    }
    Ok(())
}

fn at_every_depth(types: Types, tuning: &Tuning) -> Vec<KernelSource> {
    let thresholds = sort::thresholds(&shape(types, 0), tuning);
    let lengths = thresholds.into_iter().filter(|&len| len < 1 << 30).flat_map(|len| [len, len + 1]);
    lengths.flat_map(|len| in_place(types, len, tuning)).collect()
}

/// The kernels of a sort in place, which are those of any other and more.
fn in_place((key, payload): Types, len: usize, tuning: &Tuning) -> Vec<KernelSource> {
    let [keys, output] = [0, 1].map(|array| Span { len, ..far_apart(2)[array] });
    let payload = match payload {
        PayloadType::None => Payload::None,
        PayloadType::Values(bytes) => Payload::Values { bytes, input: output, output },
        PayloadType::Indices(index) => Payload::Indices { index, output },
    };
    let job = SortArguments { key, keys, sorted_keys: Some(keys), payload, options: SortOptions::new() }.check();
    job.and_then(|job| Planner::Sort(*tuning).kernels(Job::Sort(&job))).expect("the job can be planned")
}

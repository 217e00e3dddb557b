//! `ordina-precompile` lists every kernel that a call may need. Only the last test needs NVRTC, and a GPU.

use std::collections::HashSet;
use std::env;

use fastrand::Rng;
use ordina_core::{KeyType, PayloadType};
use ordina_cuda::advice::Call;
use ordina_cuda::runtime::{Device, KernelSource, Properties};
use ordina_cuda::{KernelList, Planner};
use ordina_precompile::{Request, Shape};
use tempfile::tempdir;

use crate::harness::{Need, Outcome, Suite, generator, run_child, verdict};
use crate::kernels::{ARCHITECTURES, H100};
use crate::on_gpu::{OnGpu, raw_stream};
use crate::reliability::draws::Recipe;
use crate::reliability::operations::{OPERATIONS, Operation, recipe};
use crate::select::any_k;
use crate::subject::{Gpu, Subject};

pub fn register(suite: &mut Suite) {
    for (turn, (name, _)) in ordina_precompile::OPERATIONS.into_iter().enumerate() {
        suite.test(format!("precompiled/any_shape/{name}"), &[], move || covers_any_shape(name, turn, " --contiguous"));
        suite.test(format!("precompiled/any_shape_and_layout/{name}"), &[Need::Large], move || {
            covers_any_shape(name, turn, "")
        });
    }
    for operation in &OPERATIONS {
        suite.test(format!("precompiled/any_call/{}", operation.name), &[], move || covers_any_call(operation));
    }
    suite.child("runs_without_nvrtc", runs_without_nvrtc);
    suite.test("gpu/precompiled/without_nvrtc", &[Need::Gpu, Need::Nvrtc], without_nvrtc);
}

fn request(options: &str) -> Outcome<Request> {
    Ok(Request::parse(["folder"].into_iter().chain(options.split(' ')).map(Into::into))?.ok_or("it asks for help")?)
}

type Form = (&'static str, Vec<(&'static str, u64)>);

fn forms(kernels: Vec<KernelSource>) -> HashSet<Form> {
    kernels.into_iter().map(|kernel| (kernel.name, kernel.defines)).collect()
}

/// On any number of multiprocessors. The advice in an error asks for the same operation.
fn covers_any_shape(name: &str, turn: usize, layouts: &str) -> Outcome {
    let random = &mut generator(name);
    let (device, key) =
        (ARCHITECTURES[random.usize(..ARCHITECTURES.len())], [KeyType::F32, KeyType::Bf16, KeyType::F64][turn % 3]);
    let options = format!("--arch {} --operation {name} --dtype ", device.architecture);
    let request = request(&format!("{options}{} --index-dtype int32 --value-bytes 4{layouts}", key.name()))?;
    let (listed, mut faults, mut jobs) = (forms(request.kernels(&device)), Vec::new(), 0);
    for _ in 0..3000 {
        let items = any_k(1 << 31, random);
        let rows = if random.bool() { 1 } else { any_k(items, random) };
        let shape = Shape { rows, len: items / rows, count: random.bool().then(|| any_k(items / rows, random)) };
        let planner = Planner::Default(Properties { multiprocessors: random.u32(8..=192), ..device });
        let needed = KernelList::default();
        request.for_each_job(shape, &mut |job| {
            jobs += 1;
            let advice = Call::of(job).options(device.architecture);
            faults.extend((!advice.starts_with(&options)).then_some(advice));
            let _too_large = planner.list_kernels(job, &needed);
        });
        faults.extend(forms(needed.into_sources()).difference(&listed).map(|form| format!("{shape:?} needs {form:?}")));
    }
    assert!(jobs > 100, "only {jobs} calls were valid");
    faults.truncate(5);
    verdict(faults, &format!("{options}{key:?}"))
}

/// The command's options for the suite's own calls of an operation.
fn options_for(operation: &Operation, recipe: &Recipe, architecture: u32, max_items: usize) -> String {
    let payload = |[keys, indices, pairs]: [&'static str; 3]| match recipe.payload {
        PayloadType::None => keys,
        PayloadType::Indices(_) => indices,
        PayloadType::Values(_) => pairs,
    };
    let name = match operation.name {
        "sort" | "rows" => payload(["sort", "argsort", "sort_pairs"]),
        "segments" => payload(["segmented_sort", "segmented_argsort", "segmented_sort_pairs"]),
        "unique_slices" => "unique",
        name => name,
    };
    // The draws replace a type that does not suit the operation, and make their own items to move.
    let keys = match name {
        "top_p" => "float16,bfloat16,float32,float64".into(),
        "randperm" | "lazy_randperm" => KeyType::ALL.map(KeyType::name).join(","),
        _ => recipe.key.name().to_owned(),
    };
    let bytes = match name {
        "partition3" | "shuffle" => [1, 2, 3, 5].map(|count| (count * recipe.key.bytes()).to_string()).join(","),
        _ => recipe.payload.bytes().max(1).to_string(),
    };
    let index = recipe.index.key().name();
    format!(
        "--arch {architecture} --operation {name} --dtype {keys} --index-dtype {index} --value-bytes {bytes} --max-items {max_items}"
    )
}

fn draw(operation: &Operation, recipe: &Recipe, random: &mut Rng) -> Box<dyn Subject> {
    (operation.draw)(recipe, any_k(40_000, random), random)
}

/// These calls have layouts and options that the command's own were not derived from.
fn covers_any_call(operation: &Operation) -> Outcome {
    let (random, mut faults) = (&mut generator(operation.name), Vec::new());
    // `--max-items` counts every key of a lexsort and every item of a slice, so those need more room.
    let max_items = if matches!(operation.name, "lexsort" | "unique_slices") { 1 << 19 } else { 1 << 16 };
    for recipe in [0, 2].map(|rank| Recipe { older: None, ..recipe(rank) }) {
        let listed = forms(request(&options_for(operation, &recipe, 90, max_items))?.kernels(&H100));
        for _ in 0..60 {
            let call = draw(operation, &recipe, random);
            let kernels = forms(call.prepare().kernels(Gpu::default_on(H100)).unwrap_or_default());
            faults.extend(kernels.difference(&listed).map(|form| format!("{call:?} needs {form:?}")));
        }
    }
    faults.truncate(5);
    verdict(faults, operation.name)
}

/// Those that may wait for the device, and go on by its answer.
fn waiting_operations() -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.iter().filter(|operation| ["segments", "unique", "unique_slices"].contains(&operation.name))
}

fn without_nvrtc() -> Outcome {
    let (folder, architecture) = (tempdir()?, Device::new(0)?.properties().architecture);
    for operation in waiting_operations() {
        let options = options_for(operation, &recipe(0), architecture, 1 << 22);
        let arguments = [folder.path().into()].into_iter().chain(options.split(' ').map(Into::into));
        assert_eq!(ordina_precompile::main("precompile", arguments), 0);
    }
    run_child(
        "runs_without_nvrtc",
        &[("ORDINA_CACHE_DIR", folder.path().as_ref()), ("ORDINA_NVRTC", "/absent".as_ref())],
    )
}

fn runs_without_nvrtc() -> Outcome {
    let (stream, random) = (raw_stream()?, &mut generator("without NVRTC"));
    for (operation, len) in waiting_operations().flat_map(|operation| (0..21).map(move |bits| (operation, 1 << bits))) {
        let call = (operation.draw)(&recipe(0), len + random.usize(..len), random);
        let prepared = call.prepare();
        let on_gpu = OnGpu::new(&stream, &prepared, "default")?;
        prepared.judge(on_gpu.enqueue(), &on_gpu.download()?, operation.name)?;
    }
    let absent = OPERATIONS.iter().find(|operation| operation.name == "kth").ok_or("it is listed")?;
    let call = (absent.draw)(&recipe(0), 3000, random);
    let prepared = call.prepare();
    let on_gpu = OnGpu::new(&stream, &prepared, "default")?;
    let advice = format!("ordina-precompile {} --arch", env::var("ORDINA_CACHE_DIR")?);
    prepared.judge_failure(on_gpu.enqueue(), &on_gpu.download()?, &advice)
}

//! A missing driver or NVRTC is an error that says what to install, and the kernel cache survives misuse.

use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use ordina::Error;
use ordina::cuda::Device;
use ordina_core::error;
use ordina_cuda::runtime::{self, KernelSource, Properties, compile, find_or_compile};
use tempfile::tempdir;

use crate::harness::{Need, Outcome, Suite, run_child};
use crate::on_gpu::{OnGpu, raw_stream};
use crate::reliability::operations;

/// The kernels that processes race to write.
const RACED: u64 = 8;
/// The major version of a driver that loads the cubins of any NVRTC.
const NEW_DRIVER: u32 = 20;

pub fn register(suite: &mut Suite) {
    suite.child("finds_no_nvrtc", finds_no_nvrtc);
    suite.child("compiles", || uses_the_cache(0..1, false));
    suite.child("hits", || uses_the_cache(0..1, true));
    suite.child("has_an_old_driver", has_an_old_driver);
    suite.child("reaches_the_driver", reaches_the_driver);
    suite.child("races", || compile_each(0..RACED));
    suite.child("hits_after_the_race", || uses_the_cache(0..RACED, true));
    suite.isolated("toolchain/no_gpu", &[], &[("CUDA_VISIBLE_DEVICES", "")], finds_no_gpu);
    suite.isolated(
        "gpu/toolchain/no_nvrtc",
        &[Need::Gpu],
        &[("ORDINA_NVRTC", "/absent"), ("ORDINA_CACHE_DIR", "/dev/null")],
        calls_find_no_nvrtc,
    );
    suite.test("toolchain/no_nvrtc", &[], no_nvrtc);
    suite.test("toolchain/errors_carry_the_log", &[Need::Nvrtc], errors_carry_the_log);
    suite.test("toolchain/newer_gpu_asks_for_a_newer_nvrtc", &[Need::Nvrtc], newer_gpu_asks_for_a_newer_nvrtc);
    suite.test("toolchain/cache_survives_damage", &[Need::Nvrtc], cache_survives_damage);
    suite.test("toolchain/cache_may_be_read_only", &[Need::Nvrtc], cache_may_be_read_only);
    suite.test("toolchain/cache_is_shared_by_processes", &[Need::Nvrtc], cache_is_shared_by_processes);
    suite.test("toolchain/cache_tells_kernels_apart", &[Need::Nvrtc], cache_tells_kernels_apart);
    suite.test("toolchain/cache_is_deployable", &[Need::Nvrtc], cache_is_deployable);
    suite.test("toolchain/stub_does_not_hide_the_driver", &[], stub_does_not_hide_the_driver);
    suite.test("gpu/toolchain/published_limits_are_the_devices", &[Need::Gpu], published_limits_are_the_devices);
}

fn kernel() -> KernelSource {
    KernelSource {
        name: "store",
        source: "#include \"first.cuh\"\nextern \"C\" __global__ void store(long long* to) { *to = first + SECOND; }"
            .into(),
        headers: &[("first.cuh", "constexpr int first = 1;")],
        defines: vec![("SECOND", 2)],
        shared_bytes: 0,
    }
}

fn finds_no_gpu() -> Outcome {
    match Device::new(0) {
        Err(error @ Error::NoDriver { .. }) => assert!(error.to_string().contains("install NVIDIA's driver")),
        other => assert_eq!(other, Err(error::no_device(0, 0))),
    }
    the_cpu_sorts()
}

fn the_cpu_sorts() -> Outcome {
    let mut keys = [3, 1, 2];
    ordina::sort(&mut keys, ordina::SortOptions::new())?;
    assert_eq!(keys, [1, 2, 3]);
    Ok(())
}

fn calls_find_no_nvrtc() -> Outcome {
    let stream = raw_stream()?;
    for call in operations::sample(&[3_000]) {
        let prepared = call.prepare();
        let on_gpu = OnGpu::new(&stream, &prepared, "default")?;
        prepared.judge_failure(on_gpu.enqueue(), &on_gpu.download()?, "no usable NVRTC")?;
    }
    the_cpu_sorts()
}

fn no_nvrtc() -> Outcome {
    let (empty, broken) = (tempdir()?, tempdir()?);
    let not_a_library = broken.path().join("libnvrtc.so.12");
    fs::write(&not_a_library, "text")?;
    for path in [&empty.path().join("absent"), empty.path(), &not_a_library, broken.path()] {
        run_child("finds_no_nvrtc", &[("ORDINA_NVRTC", path.as_ref())])?;
    }
    Ok(())
}

fn finds_no_nvrtc() -> Outcome {
    let message = compile(&kernel(), 90).expect_err("there is no compiler").to_string();
    assert!(message.contains("pip install nvidia-cuda-nvrtc"), "{message}");
    assert!(message.contains(&env::var("ORDINA_NVRTC")?), "{message}");
    Ok(())
}

fn errors_carry_the_log() -> Outcome {
    let error = compile(&KernelSource { defines: vec![], ..kernel() }, 90).expect_err("a macro is missing");
    assert!(matches!(&error, Error::Compile { kernel: "store", log, .. } if log.contains("SECOND")), "{error}");
    Ok(())
}

fn newer_gpu_asks_for_a_newer_nvrtc() -> Outcome {
    let error = compile(&kernel(), 990).expect_err("no NVRTC knows it");
    assert!(matches!(&error, Error::NoCompiler { reason, .. } if reason.contains("too old for sm_990")), "{error}");
    Ok(())
}

fn compile_each(numbers: Range<u64>) -> Outcome {
    for number in numbers {
        let cubin = find_or_compile(&KernelSource { defines: vec![("SECOND", number)], ..kernel() }, 90, NEW_DRIVER)?;
        assert!(cubin.starts_with(b"\x7fELF"));
    }
    Ok(())
}

fn uses_the_cache(numbers: Range<u64>, hits: bool) -> Outcome {
    compile_each(numbers)?;
    assert_eq!(fs::read_to_string("/proc/self/maps")?.contains("libnvrtc"), !hits, "whether NVRTC was loaded");
    Ok(())
}

fn run(step: &str, cache: &Path) -> Outcome {
    run_child(step, &[("ORDINA_CACHE_DIR", cache.as_ref())])
}

fn files_in(folder: &Path) -> Outcome<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// Caches one kernel, and returns its file.
fn fill(cache: &Path) -> Outcome<PathBuf> {
    run("compiles", cache)?;
    run("hits", cache)?;
    let [file] = <[_; 1]>::try_from(files_in(cache)?).map_err(|files| format!("one kernel left {files:?}"))?;
    Ok(file)
}

fn cache_survives_damage() -> Outcome {
    let folder = tempdir()?;
    let cache = folder.path().join("new/cache");
    let file = &fill(&cache)?;
    let whole = fs::read(file)?;
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() - 1], &[]] {
        fs::write(file, damaged)?;
        run("compiles", &cache)?;
        run("hits", &cache)?;
    }
    Ok(())
}

fn cache_may_be_read_only() -> Outcome {
    let folder = tempdir()?;
    let (cache, file) = (folder.path(), fill(folder.path())?);
    let writable = fs::metadata(cache)?.permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(cache, read_only)?;
    let outcome = run("hits", cache).and_then(|()| run("races", cache));
    fs::set_permissions(cache, writable)?;
    outcome?;

    // Permissions do not stop root. But nobody can make a folder inside a file, or rename a file onto a folder.
    run("compiles", &file.join("unwritable"))?;
    fs::remove_file(&file)?;
    fs::create_dir(&file)?;
    let count = files_in(cache)?.len();
    run("compiles", cache)?;
    assert_eq!(files_in(cache)?.len(), count, "a failed write left a file");
    Ok(())
}

fn cache_is_deployable() -> Outcome {
    let folder = tempdir()?;
    let [filled, moved, plain] = ["filled", "moved", "plain"].map(|name| folder.path().join(name));
    let file = fill(&filled)?;
    fs::write(&plain, "")?;
    let [mode, usual] = [&file, &plain].map(|path| fs::metadata(path).map(|file| file.permissions().mode()).ok());
    assert_eq!(mode, usual, "other users can read it, as they can any new file");
    fs::rename(&filled, &moved)?;
    let without_nvrtc = [("ORDINA_CACHE_DIR", moved.as_ref()), ("ORDINA_NVRTC", "/absent".as_ref())];
    run_child("hits", &without_nvrtc)?;
    run_child("has_an_old_driver", &without_nvrtc)
}

fn has_an_old_driver() -> Outcome {
    let outcome = find_or_compile(&KernelSource { defines: vec![("SECOND", 0)], ..kernel() }, 90, 11);
    assert!(matches!(outcome, Err(Error::NoCompiler { .. })), "it was given a cubin that it cannot load");
    Ok(())
}

/// The toolkit's stub is named `libcuda.so`. This one ends any process that loads it.
fn stub_does_not_hide_the_driver() -> Outcome {
    let folder = tempdir()?;
    let (source, stub) = (folder.path().join("stub.c"), folder.path().join("libcuda.so"));
    fs::write(&source, "#include <stdlib.h>\n__attribute__((constructor)) void loaded(void) { exit(1); }")?;
    assert!(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&stub, &source]).status()?.success());
    let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let path = env::join_paths([folder.path().into()].into_iter().chain(env::split_paths(&others)))?;
    let expected = format!("{:?}", Device::new(0));
    run_child("reaches_the_driver", &[("LD_LIBRARY_PATH", &path), ("EXPECTED", expected.as_ref())])
}

fn reaches_the_driver() -> Outcome {
    assert_eq!(format!("{:?}", Device::new(0)), env::var("EXPECTED")?);
    Ok(())
}

fn published_limits_are_the_devices() -> Outcome {
    let own = *runtime::Device::new(0)?.properties();
    let published = Properties::published(own.architecture).ok_or("the architecture is not listed")?;
    assert_eq!(own, Properties { multiprocessors: own.multiprocessors, ..published });
    Ok(())
}

fn cache_is_shared_by_processes() -> Outcome {
    let folder = tempdir()?;
    let cache = &folder.path().join("new/cache");
    thread::scope(|scope| {
        let racers = [(); 3].map(|()| scope.spawn(|| run("races", cache)));
        racers.into_iter().try_for_each(|racer| racer.join().expect("it only starts a process"))
    })?;
    assert_eq!(files_in(cache)?.len() as u64, RACED);
    run("hits_after_the_race", cache)
}

fn cache_tells_kernels_apart() -> Outcome {
    let original = find_or_compile(&kernel(), 90, NEW_DRIVER)?;
    let others = [
        (kernel(), 80),
        (KernelSource { defines: vec![("SECOND", u64::MAX)], ..kernel() }, 90),
        (KernelSource { headers: &[("first.cuh", "constexpr int first = 5;")], ..kernel() }, 90),
        (KernelSource { source: "extern \"C\" __global__ void store() {}".into(), ..kernel() }, 90),
    ];
    for (source, architecture) in others {
        assert!(find_or_compile(&source, architecture, NEW_DRIVER)? != original, "{source:?} for sm_{architecture}");
    }
    Ok(())
}

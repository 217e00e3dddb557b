//! A missing driver or NVRTC is an error that says what to install, and the kernel cache survives damage.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ordina::Error;
use ordina::cuda::Device;
use ordina_cuda::runtime::{KernelSource, compile, compile_cached};
use tempfile::tempdir;

use crate::harness::{Need, Outcome, Suite, run_child};

pub fn register(suite: &mut Suite) {
    suite.child("finds_no_gpu", finds_no_gpu);
    suite.child("finds_no_nvrtc", finds_no_nvrtc);
    suite.child("compiles", || uses_the_cache(false));
    suite.child("hits", || uses_the_cache(true));
    suite.test("toolchain/no_gpu", &[], || run_child("finds_no_gpu", &[("CUDA_VISIBLE_DEVICES", "".as_ref())]));
    suite.test("toolchain/no_nvrtc", &[], no_nvrtc);
    suite.test("toolchain/errors_carry_the_log", &[Need::Nvrtc], errors_carry_the_log);
    suite.test("toolchain/newer_gpu_asks_for_a_newer_nvrtc", &[Need::Nvrtc], newer_gpu_asks_for_a_newer_nvrtc);
    suite.test("toolchain/cache_survives_damage", &[Need::Nvrtc], cache_survives_damage);
    suite.test("toolchain/cache_tells_kernels_apart", &[Need::Nvrtc], cache_tells_kernels_apart);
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
        other => assert_eq!(other, Err(Error::NoDevice { ordinal: 0, count: 0 })),
    }
    Ok(())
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
    assert!(matches!(&error, Error::NoCompiler { reason } if reason.contains("too old for sm_990")), "{error}");
    Ok(())
}

fn uses_the_cache(hits: bool) -> Outcome {
    let cubin = compile_cached(&kernel(), 90)?;
    assert_eq!(fs::read_to_string("/proc/self/maps")?.contains("libnvrtc"), !hits, "whether NVRTC was loaded");
    assert!(cubin.starts_with(b"\x7fELF"));
    Ok(())
}

fn cache_survives_damage() -> Outcome {
    let folder = tempdir()?;
    let cache = folder.path().join("new/cache");
    let run = |step, cache: &Path| run_child(step, &[("ORDINA_CACHE_DIR", cache.as_ref())]);
    run("compiles", &cache)?;
    run("hits", &cache)?;

    let files = fs::read_dir(&cache)?.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<PathBuf>>>()?;
    let [file] = &files[..] else { panic!("one kernel left {files:?}") };
    let whole = fs::read(file)?;
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() - 1], &[]] {
        fs::write(file, damaged)?;
        run("compiles", &cache)?;
        run("hits", &cache)?;
    }
    // Not even root can make a folder inside a file.
    run("compiles", &file.join("unwritable"))
}

fn cache_tells_kernels_apart() -> Outcome {
    let original = compile_cached(&kernel(), 90)?;
    let others = [
        (kernel(), 80),
        (KernelSource { defines: vec![("SECOND", u64::MAX)], ..kernel() }, 90),
        (KernelSource { headers: &[("first.cuh", "constexpr int first = 5;")], ..kernel() }, 90),
        (KernelSource { source: "extern \"C\" __global__ void store() {}".into(), ..kernel() }, 90),
    ];
    for (source, architecture) in others {
        assert!(compile_cached(&source, architecture)? != original, "{source:?} for sm_{architecture}");
    }
    Ok(())
}

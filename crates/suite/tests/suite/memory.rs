//! Scratch stays within its limit, and running out of memory is an error that leaves the input as it was.

use std::fs;

use cudarc::driver::result;
use ordina::Error;
use ordina::cuda::{self, Buffer};
use ordina_core::{IndexType, KeyType, PayloadType, SortShape};
use ordina_cuda::runtime;
use ordina_cuda::sort::{Tuning, scratch_bytes};
use ordina_suite::patterns::Pattern;
use rlimit::Resource;

use crate::api::{ASCENDING, draw, new_stream};
use crate::case::{label, payload_bytes};
use crate::harness::{Need, Outcome, Suite, run_child};
use crate::kernels::ARCHITECTURES;
use crate::sorts::PAYLOADS;

/// Long enough that a second copy of the keys would break the limit.
const LEN: usize = 1 << 24;

pub fn register(suite: &mut Suite) {
    suite.test("memory/gpu_scratch_is_limited_and_never_shrinks", &[], gpu_scratch_is_limited_and_never_shrinks);
    suite.test("gpu/memory/running_out", &[Need::Gpu, Need::Solitude], gpu_running_out);
    let needs: &[_] = if cfg!(target_os = "linux") { &[] } else { &[Need::Lacking("Linux")] };
    for (name, body) in [
        ("cpu/memory/scratch_is_limited", cpu_scratch_is_limited as fn() -> _),
        ("cpu/memory/running_out", cpu_running_out),
    ] {
        suite.child(name, body);
        // More arenas would hold address space that the limit cannot take away.
        suite.test(name, needs, move || run_child(name, &[("MALLOC_ARENA_MAX", "1".as_ref())]));
    }
}

/// One copy of the items, plus 10%, plus 16 MiB, and another copy of keys that are declined.
pub fn limit(key: KeyType, payload: PayloadType, len: usize, returns_keys: bool) -> usize {
    let copy = len * (key.bytes() + payload_bytes(payload));
    copy + copy / 10 + (16 << 20) + if returns_keys { 0 } else { len * key.bytes() }
}

fn gpu_scratch_is_limited_and_never_shrinks() -> Outcome {
    let lengths = (0..=33).flat_map(|power| [8usize, 9, 11, 13, 15].map(|eighths| (eighths << power) / 8));
    let keys = [KeyType::U8, KeyType::Bf16, KeyType::F32, KeyType::U64];
    let types = keys.into_iter().flat_map(|key| PAYLOADS.map(|payload| (key, payload)));
    let mut faults = Vec::new();
    for (key, payload) in types {
        for (device, returns_keys) in ARCHITECTURES.iter().flat_map(|device| [(device, true), (device, false)]) {
            let mut before = 0;
            for len in lengths.clone().filter(|&len| payload != PayloadType::Indices(IndexType::I32) || len < 1 << 31) {
                let shape = SortShape::new(len, key, payload, returns_keys, ASCENDING)?;
                let bytes = scratch_bytes(&shape, &Tuning::new(device, &shape))?;
                let allowed = before..=limit(key, payload, len, returns_keys);
                if !allowed.contains(&bytes) {
                    let (types, sm) = (label((key, payload)), device.architecture);
                    faults.push(format!(
                        "{types} on sm_{sm}, returns_keys {returns_keys}, {len} items: {bytes} is outside {allowed:?}"
                    ));
                    break;
                }
                before = bytes;
            }
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

fn gpu_running_out() -> Outcome {
    let stream = new_stream()?;
    let input = draw(Pattern::Uniform, 4 * LEN, 0);
    let mut keys = Buffer::from_slice(&stream, &input)?;
    // Loading the kernels takes memory too, and that is not the failure under test.
    cuda::sort(&stream, &mut keys, ASCENDING)?;
    keys.copy_from_slice(&input)?;
    stream.device().trim()?;

    let raw = runtime::Stream::new(&runtime::Device::new(0)?)?;
    let _context = raw.enter()?;
    let mut hoard = Vec::new();
    for power in (24..36).rev() {
        // SAFETY: a context is current, and the memory is never read.
        hoard.extend(std::iter::from_fn(|| unsafe { result::malloc_sync(1 << power) }.ok()));
    }
    let starved = cuda::sort(&stream, &mut keys, ASCENDING);
    // SAFETY: each address was allocated above, and is freed once.
    hoard.into_iter().try_for_each(|address| unsafe { result::free_sync(address) })?;

    assert!(matches!(starved, Err(Error::OutOfMemory { .. })), "{starved:?}");
    assert!(keys.to_vec()? == input);
    cuda::sort(&stream, &mut keys, ASCENDING)?;
    assert!(keys.to_vec()?.is_sorted());
    Ok(())
}

/// Runs `work` while the process can map only `bytes` more.
pub fn with_room<T>(bytes: usize, work: impl FnOnce() -> T) -> Outcome<T> {
    let status = fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.strip_suffix("kB"));
    let mapped = size.ok_or("no VmSize")?.trim().parse::<u64>()? << 10;
    let (soft, hard) = Resource::AS.get()?;
    Resource::AS.set(mapped + bytes as u64, hard)?;
    let outcome = work();
    Resource::AS.set(soft, hard)?;
    Ok(outcome)
}

fn cpu_scratch_is_limited() -> Outcome {
    let (mut keys, mut values) = (draw(Pattern::Uniform, LEN, 0), draw(Pattern::Normal, LEN, 1));
    let room = |payload, returns_keys| limit(KeyType::U32, payload, LEN, returns_keys);
    with_room(room(PayloadType::Values(4), false), || ordina::sort_pairs(&keys, &mut values, ASCENDING))??;
    with_room(room(PayloadType::Values(4), true), || ordina::sort_pairs(&mut keys, &mut values, ASCENDING))??;
    with_room(room(PayloadType::None, true), || ordina::sort(&mut values, ASCENDING))??;
    assert!(keys.is_sorted() && values.is_sorted());
    Ok(())
}

fn cpu_running_out() -> Outcome {
    let input = draw(Pattern::Uniform, LEN, 0);
    let (mut keys, mut values) = (input.clone(), input.clone());
    let starved = with_room(1 << 20, || ordina::sort_pairs(&mut keys, &mut values, ASCENDING))?;
    assert!(matches!(starved, Err(Error::OutOfMemory { .. })), "{starved:?}");
    assert!(keys == input && values == input);
    Ok(())
}

//! Scratch stays within its limit.

use std::fs;

use ordina_core::{IndexType, KeyType, PayloadType, SortShape};
use ordina_cuda::sort::{Tuning, max_scratch_bytes};
use ordina_suite::patterns::Pattern;
use rlimit::Resource;

use crate::api::{ASCENDING, draw};
use crate::harness::{LINUX, Outcome, Suite, verdict};
use crate::kernels::ARCHITECTURES;
use crate::sorts::case::label;
use crate::sorts::flat::PAYLOADS;

/// Makes the allocator map each large block anew. Spare arenas and blocks would hold room that no limit can take away.
pub const TIGHT_HEAP: &[(&str, &str)] = &[("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "65536")];

/// Long enough that a second copy of the keys would break the limit.
const LEN: usize = 1 << 24;

pub fn register(suite: &mut Suite) {
    suite.test("memory/gpu_scratch_is_limited_and_never_shrinks", &[], gpu_scratch_is_limited_and_never_shrinks);
    suite.isolated("cpu/memory/scratch_is_limited", LINUX, TIGHT_HEAP, cpu_scratch_is_limited);
}

/// One copy of the items, plus 10%, plus 16 MiB, and another copy of keys that are declined.
pub fn limit(key: KeyType, payload: PayloadType, len: usize, returns_keys: bool) -> usize {
    let copy = len * (key.bytes() + payload.bytes());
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
                let bytes = max_scratch_bytes(&shape, &Tuning::new(device, &shape))?;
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
    verdict(faults, "over the types and the GPUs")
}

/// One of the sizes that Linux keeps of this process, in bytes.
pub fn process_bytes(field: &str) -> Outcome<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"));
    Ok(size.ok_or_else(|| format!("no {field}"))?.trim().parse::<usize>()? << 10)
}

/// Runs `work` while the process can map only `bytes` more.
pub fn with_room<T>(bytes: usize, work: impl FnOnce() -> T) -> Outcome<T> {
    let (soft, hard) = Resource::AS.get()?;
    Resource::AS.set((process_bytes("VmSize")? + bytes) as u64, hard)?;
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

//! The tour's sorts on any GPU.

use ordina::SortOptions;
use ordina::wgpu::{Context, View};

use crate::any_gpu::AnyGpu;
use crate::{Number, Result, compare, report, time};

pub fn show<K: Number>(gpu: &AnyGpu, keys: &[K]) -> Result<()> {
    let (context, len, options) = (Context::new(&gpu.device)?, keys.len(), SortOptions::new());
    let mut expected = Vec::from_iter(0..len as u32);
    expected.sort_by(|&a, &b| compare(&keys[a as usize], &keys[b as usize]));
    let expected_keys = Vec::from_iter(expected.iter().map(|&at| keys[at as usize]));

    let buffers = [gpu.upload(keys), gpu.upload(keys), gpu.upload(&vec![0u32; len])];
    let (input, mut sorted) = (View::<K>::new(&buffers[0], 0, len), View::new(&buffers[1], 0, len));
    let elapsed = time(|| gpu.run(|encoder| ordina::wgpu::sort(context.on(encoder), (&input, &mut sorted), options)))?;
    if !gpu.download::<u8>(&buffers[1])?.starts_with(bytemuck::cast_slice(&expected_keys)) {
        return Err("the sorted keys differ from the standard library's".into());
    }
    report("sort", len, elapsed);

    let mut order = View::<u32>::whole(&buffers[2]);
    let elapsed = time(|| gpu.run(|encoder| ordina::wgpu::argsort(context.on(encoder), &input, &mut order, options)))?;
    if !gpu.download(&buffers[2])?.starts_with(&expected) {
        return Err("the order differs from the standard library's".into());
    }
    report("argsort", len, elapsed);
    Ok(())
}

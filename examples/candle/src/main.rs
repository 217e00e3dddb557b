//! Argsorts the vocabulary-sized rows of a candle tensor, as a sampler does with its logits. candle's own GPU sort holds
//! a row in shared memory, so it cannot take rows this long.
//!
//! Run it with `cargo run --release`, and add `--features cuda` for a GPU.

use std::time::Instant;

use candle_core::{CpuStorage, CustomOp1, Device, Error, Layout, Result, Shape, Tensor};
use ordina::{SortOptions, Strided, StridedMut};

/// Sorts `f32` along the last axis, from the largest. It gives `u32` indices, as `Tensor::arg_sort_last_dim` does.
struct Argsort;

const OPTIONS: SortOptions = SortOptions::new().descending(true);

fn strides(layout: &Layout) -> Vec<isize> {
    layout.stride().iter().map(|&stride| stride as isize).collect()
}

impl CustomOp1 for Argsort {
    fn name(&self) -> &'static str {
        "ordina-argsort"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (keys, shape) = (&storage.as_slice::<f32>()?[layout.start_offset()..], layout.dims());
        let mut indices = vec![0u32; layout.shape().elem_count()];
        let mut sort = || {
            let keys = Strided::with_strides(keys, shape, &strides(layout))?;
            ordina::argsort(&keys, &mut StridedMut::new(&mut indices, shape)?, OPTIONS)
        };
        sort().map_err(Error::wrap)?;
        Ok((CpuStorage::U32(indices), layout.shape().clone()))
    }

    /// candle works on the per-thread default stream, which no safe conversion can share, so this borrows addresses.
    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        storage: &candle_core::CudaStorage,
        layout: &Layout,
    ) -> Result<(candle_core::CudaStorage, Shape)> {
        use candle_core::cuda::cudarc::driver::{DevicePtr, DevicePtrMut};
        use ordina::cuda::{self, Stream, View, ViewMut};

        let (device, shape, len) = (&storage.device, layout.dims(), layout.shape().elem_count());
        let (theirs, keys) = (device.cuda_stream(), storage.as_cuda_slice::<f32>()?.slice(layout.start_offset()..));
        // SAFETY: the sort writes every index before anything reads one.
        let mut indices = unsafe { device.alloc::<u32>(len) }?;
        let mut sort = || {
            // The guards order the arrays' other users around the sort.
            let ((keys_at, _reads), (indices_at, _writes)) =
                (keys.device_ptr(&theirs), indices.device_ptr_mut(&theirs));
            let gpu = cuda::Device::new(theirs.context().ordinal())?;
            // SAFETY: candle uses the primary context, and the stream stays on this thread.
            let stream = unsafe { Stream::from_raw(&gpu, theirs.cu_stream().cast()) };
            // SAFETY: both arrays have these lengths, and are used and freed in that stream's order.
            let (keys, mut indices) = unsafe {
                (
                    View::<f32>::from_raw(&stream, keys_at, keys.len()),
                    ViewMut::<u32>::from_raw(&stream, indices_at, len),
                )
            };
            let keys = Strided::with_strides(&keys, shape, &strides(layout))?;
            cuda::argsort(&stream, &keys, &mut StridedMut::new(&mut indices, shape)?, OPTIONS)
        };
        sort().map_err(Error::wrap)?;
        Ok((candle_core::CudaStorage::wrap_cuda_slice(indices, device.clone()), layout.shape().clone()))
    }
}

fn main() -> Result<()> {
    let device = if cfg!(feature = "cuda") { Device::new_cuda(0)? } else { Device::Cpu };
    let logits = Tensor::randn(0f32, 3.0, (16, 151_936), &device)?;
    // The first call on a GPU may compile its kernels.
    logits.apply_op1_no_bwd(&Argsort)?;
    device.synchronize()?;

    let start = Instant::now();
    let order = logits.apply_op1_no_bwd(&Argsort)?;
    device.synchronize()?;
    println!("argsorted {:?} on {:?} in {:.2?}", logits.dims(), device.location(), start.elapsed());

    // candle's sort on the CPU is stable too.
    let expected = logits.to_device(&Device::Cpu)?.arg_sort_last_dim(false)?;
    assert!(order.to_vec2::<u32>()? == expected.to_vec2::<u32>()?, "the orders differ");
    println!("the order is the same as candle's on the CPU");
    Ok(())
}

//! Permutations and shuffles.

use ordina_core::{KeyType, Result, error};
use ordina_dispatch::{Layout, Operation};

use crate::call::ExecutionPointer;
use crate::status::{Status, invalid, report};
use crate::tensor::{Tensor, TensorPointer, WithSize, one_of, same_dtype, sized};

/// `ordina_random_options`, whose only field is the seed's tensor.
type Options = WithSize<TensorPointer>;

/// # Safety
///
/// The options are null or the caller's.
unsafe fn seed_tensor(options: *const Options) -> Result<Option<Tensor>> {
    // SAFETY: their tensor is null or the caller's too.
    let seed = unsafe { sized("options", options) }?.optional("seed_tensor")?;
    one_of(&seed, &[KeyType::U64, KeyType::I64], "64-bit integers").map(|()| seed)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_randperm(
    seed: u64,
    output: TensorPointer,
    options: *const Options,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        // SAFETY: the options are the caller's.
        let inputs = &mut [unsafe { seed_tensor(options) }?];
        execution.run(&Operation::Randperm { seed }, inputs, &mut [output.required("output")?])
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_lazy_randperm(
    n: u64,
    start: u64,
    seed: u64,
    output: TensorPointer,
    options: *const Options,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        // SAFETY: the options are the caller's.
        let (inputs, output) = (&mut [unsafe { seed_tensor(options) }?], output.required("output")?);
        let stop = start.saturating_add(output.as_ref().map_or(0, |output| output.layout.len() as u64));
        execution.run(&Operation::LazyRandperm { n, positions: start..stop, seed }, inputs, &mut [output])
    })
}

/// Makes each slice along the first axis one item.
fn as_records(Tensor { name, layout, .. }: &mut Tensor) -> Result<()> {
    let [len, rest @ ..] = &layout.shape[..] else { return Err(error::rank(name, 0, 1, ordina_core::MAX_RANK)) };
    let record = Layout { shape: rest.into(), strides: layout.strides[1..].into(), ..*layout };
    if !record.is_dense() {
        return Err(invalid(name, "strided within its slices", "contiguous along every axis but the first"));
    }
    // Slices without items need no moving.
    let len = if record.len() == 0 { 0 } else { *len };
    (layout.item_bytes, layout.shape) =
        (record.len().max(1).saturating_mul(layout.item_bytes), [len].as_slice().into());
    layout.strides.truncate(1);
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_shuffle(
    items: TensorPointer,
    seed: u64,
    shuffled: TensorPointer,
    options: *const Options,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        let (mut items, mut shuffled) = (items.required("items")?, shuffled.required("shuffled")?);
        same_dtype(&items, &[&shuffled], "those of `items`")?;
        if let (Some(items), Some(shuffled)) = (&mut items, &mut shuffled) {
            shuffled.layout.strided().check_shape("shuffled", &items.layout.shape)?;
            [items, shuffled].into_iter().try_for_each(as_records)?;
        }
        // SAFETY: the options are the caller's.
        let inputs = &mut [unsafe { seed_tensor(options) }?, items];
        execution.run(&Operation::Shuffle { seed }, inputs, &mut [shuffled])
    })
}

//! The tour's three-way partition: the keys below the first key, those equal to it, and the rest.

use bytemuck::cast_slice;
use ordina::cuda::{self, Buffer, Stream};
use ordina::{Comparison, Predicate};

use crate::{Number, Result, report, time};

pub fn show<K: Number>(gpu: Option<&Stream>, keys: &[K]) -> Result<()> {
    let Some(&pivot) = keys.first() else { return Ok(()) };
    let (values, counts, time) = match gpu {
        Some(stream) => {
            let (keys, predicates) = (Buffer::from_slice(stream, keys)?, around(pivot));
            let (mut values, mut counts) = (Buffer::zeros(stream, keys.len())?, Buffer::<i64>::zeros(stream, 3)?);
            let time = time(|| {
                cuda::partition3(stream, &keys, predicates.each_ref(), &mut values, &mut counts)?;
                stream.synchronize()
            })?;
            (values.to_vec()?, counts.to_vec()?.into_iter().map(|count| count as usize).collect(), time)
        }
        None => {
            let (mut values, mut counts, predicates) = (keys.to_vec(), [0; 3], around(pivot));
            let time =
                time(|| ordina::partition3(keys, predicates.each_ref(), &mut values).map(|found| counts = found))?;
            (values, counts.to_vec(), time)
        }
    };

    let part_of = |&key: &K| if key < pivot { 0 } else { 2 - usize::from(key == pivot) };
    let expected = [0, 1, 2].map(|part| keys.iter().copied().filter(|key| part_of(key) == part).collect::<Vec<_>>());
    if cast_slice::<K, u8>(&values) != cast_slice(&expected.concat()) || counts != expected.map(|part| part.len()) {
        return Err("the partition is wrong, which is a bug in Ordina".into());
    }
    println!("Around {pivot:?}, into parts of {counts:?}:");
    report("partition", keys.len(), time);
    Ok(())
}

fn around<'a, K: Number, M>(pivot: K) -> [Predicate<'a, K, M>; 2] {
    [Comparison::Less, Comparison::Equal].map(|comparison| Predicate::compare(comparison, pivot))
}

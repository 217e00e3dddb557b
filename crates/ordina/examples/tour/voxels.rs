//! The tour's voxel grid: the cells that a cloud of points occupies, and the points in the order of their cells.

use ordina::cuda::{self, Buffer, Stream};
use ordina::{Array, LexKey, Strided};

use crate::{Result, report, time, unique};

const POINTS: usize = 1_000_000;
/// In voxels.
const RADIUS: f32 = 100.0;

pub fn show(gpu: Option<&Stream>) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let points: Vec<_> = (0..POINTS).map(|_| on_a_sphere(&mut random)).collect();
    let cells: Vec<_> = points.as_flattened().iter().map(|coordinate| coordinate.floor() as i32).collect();
    let voxels = unique::find(gpu, &cells, 3, false)?;

    let mut order = vec![0i64; POINTS];
    let lexsort_time = match gpu {
        Some(stream) => {
            let (cells, mut indices) = (Buffer::from_slice(stream, &cells)?, Buffer::zeros(stream, POINTS)?);
            let tails = [cells.slice(..)?, cells.slice(1..)?, cells.slice(2..)?];
            let [x, y, z] = tails.each_ref().map(|tail| Strided::with_strides(tail, &[POINTS], &[3]));
            let columns = [x?, y?, z?];
            let time =
                time(|| cuda::lexsort(stream, &keys(&columns), &mut indices).and_then(|()| stream.synchronize()))?;
            order = indices.to_vec()?;
            time
        }
        None => {
            let [x, y, z] = [0, 1, 2].map(|axis| Strided::with_strides(&cells[axis..], &[POINTS], &[3]));
            let columns = [x?, y?, z?];
            time(|| ordina::lexsort(&keys(&columns), &mut order))?
        }
    };
    // The voxels ascend by x, y and z too. Pairs that rise strictly repeat no point.
    let places: Option<Vec<_>> =
        order.iter().map(|&point| Some((voxels.inverse.get(point as usize)?, point))).collect();
    if !places.is_some_and(|places| places.is_sorted_by(|a, b| a < b)) {
        return Err("the lexsort is wrong, which is a bug in Ordina".into());
    }

    let fullest = voxels.counts.iter().max().unwrap_or(&0);
    println!("{POINTS} points on a sphere lie in {} voxels, with up to {fullest} in each:", voxels.counts.len());
    report("unique", POINTS, voxels.time);
    report("lexsort", POINTS, lexsort_time);
    Ok(())
}

/// The last key is the primary one.
fn keys<M>([x, y, z]: &[impl Array<M, Item = i32>; 3]) -> [LexKey<'_, M>; 3] {
    [z, y, x].map(LexKey::new)
}

fn on_a_sphere(random: &mut fastrand::Rng) -> [f32; 3] {
    let (height, angle) = (2.0 * random.f32() - 1.0, std::f32::consts::TAU * random.f32());
    let ring = (1.0 - height * height).sqrt();
    [ring * angle.cos(), ring * angle.sin(), height].map(|coordinate| coordinate * RADIUS)
}

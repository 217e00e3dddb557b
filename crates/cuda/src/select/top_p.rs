//! Top-p: where k cuts each row, if there is a k, then where p does, and then the mask.

use ordina_core::Result;

use super::argument::{BOUND_BYTES, Parameter, Results, Selection};
use super::call::{Call, Shape};
use super::ranks;
use super::team::{Sampling, Team};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Tile};
use crate::sort::Tuning;

static TOP_P: Entry<TopP> = entry!("select/top_p.cu", "select_top_p");
static MASK: Entry<Mask> = entry!("select/mask.cu", "select_mask");

const MASK_TILE: Tile = Tile::new(256, 16, 4);

mirrored! {
    struct TopP {
        selection: Selection,
        sampling: Sampling,
        k: Parameter,
        cuts: u64,
    }

    struct Mask {
        selection: Selection,
        bounds: u64,
        pieces: u64,
    }
}

pub struct Method {
    /// How k's cuts are found, and where they go.
    cut: Option<(ranks::Method, u64)>,
    team: Team,
    bounds: u64,
}

impl Method {
    pub fn new(shape: &Shape, tuning: &Tuning, carver: &mut Carver) -> Self {
        let cut = (shape.count > 0)
            .then(|| (ranks::Method::cutting(&shape.cutting(), tuning, carver), carver.take(shape.rows * BOUND_BYTES)));
        Self { cut, team: Team::new(shape, tuning), bounds: carver.take(shape.rows * BOUND_BYTES) }
    }

    /// # Safety
    ///
    /// The selection's arrays, `k` and the scratch are the caller's. The call has the planned shape.
    pub unsafe fn enqueue(&self, call: &Call<'_>, selection: &Selection, k: Parameter) -> Result<()> {
        let (&Self { ref cut, team, bounds }, Shape { rows, len, .. }) = (self, call.shape);
        let (sampling, cuts) = (team.sampling(rows, call.tuning), cut.as_ref().map_or(0, |cut| cut.1));
        let top =
            TopP { selection: Selection { to: Results { bounds, ..selection.to }, ..*selection }, sampling, k, cuts };
        let pieces = len.div_ceil(32 * MASK_TILE.items);
        // SAFETY: the first two write a bound for each row, and the last a byte for each key.
        unsafe {
            if let Some((method, _)) = cut {
                method.enqueue(&Call { shape: call.shape.cutting(), ..*call }, &selection.cutting(k, cuts))?;
            }
            call.launcher.launch(&team.kernel(call, &TOP_P), rows * team.cluster, &top)?;
            let mask = Mask { selection: *selection, bounds, pieces: pieces as u64 };
            call.launcher.launch(
                &call.kernel(&MASK, MASK_TILE),
                (rows * pieces).div_ceil(MASK_TILE.threads / 32),
                &mask,
            )
        }
    }
}

//! The list of operations, and the types and tunings that each is drawn with.

use fastrand::Rng;
use ordina_core::{IndexType, KeyType, PayloadType};

use super::draws::{self, Recipe};
use crate::guarded::GUARD;
use crate::harness::generator;
use crate::kernels::{A100, RTX_4090, T4};
use crate::sorts::flat::PAYLOADS;
use crate::subject::Subject;

pub struct Operation {
    pub name: &'static str,
    /// How many recipes one seed gives it. Each costs a GPU its own kernels.
    pub recipes: usize,
    /// The GPU tunings that share their kernels with the default.
    pub variants: &'static [&'static str],
    /// Makes a call on about so many items.
    pub draw: fn(&Recipe, usize, &mut Rng) -> Box<dyn Subject>,
}

const SORTS: &[&str] = &["default", "default", "default", "unmerged", "deep", "many_tiles", "overflowing"];
const TABLES: &[&str] = &["default", "default", "tables", "scattered", "colliding", "sorted", "merged"];
const PERMUTATIONS: &[&str] = &["default", "default", "deep", "overflowing"];

pub static OPERATIONS: [Operation; 16] = [
    Operation { name: "sort", recipes: 13, variants: SORTS, draw: draws::flat },
    Operation { name: "rows", recipes: 4, variants: SORTS, draw: draws::rows },
    Operation { name: "segments", recipes: 4, variants: SORTS, draw: draws::segments },
    Operation { name: "topk", recipes: 4, variants: SORTS, draw: draws::topk },
    Operation { name: "segmented_topk", recipes: 4, variants: SORTS, draw: draws::segmented_topk },
    Operation { name: "kth", recipes: 4, variants: SORTS, draw: draws::kth },
    Operation { name: "quantile", recipes: 4, variants: SORTS, draw: draws::quantile },
    Operation { name: "top_p", recipes: 4, variants: SORTS, draw: draws::top_p },
    Operation { name: "searchsorted", recipes: 4, variants: SORTS, draw: draws::searchsorted },
    Operation { name: "unique", recipes: 4, variants: TABLES, draw: draws::unique },
    Operation { name: "unique_slices", recipes: 4, variants: TABLES, draw: draws::unique_slices },
    Operation { name: "lexsort", recipes: 4, variants: TABLES, draw: draws::lexsort },
    Operation { name: "partition3", recipes: 4, variants: &["default"], draw: draws::partition3 },
    Operation { name: "randperm", recipes: 4, variants: PERMUTATIONS, draw: draws::randperm },
    Operation { name: "shuffle", recipes: 4, variants: PERMUTATIONS, draw: draws::shuffle },
    Operation { name: "lazy_randperm", recipes: 4, variants: &["default"], draw: draws::lazy_randperm },
];

impl Operation {
    /// Whether some call of it is sure to take scratch, on every back end.
    pub fn allocates(&self) -> bool {
        !matches!(self.name, "lazy_randperm" | "searchsorted")
    }

    pub fn is_on_wgpu(&self) -> bool {
        !matches!(self.name, "segmented_topk" | "quantile" | "top_p")
    }
}

/// The seed's recipes, which every operation shares so that its kernels can be. They have each key once, and the first
/// four have one of each width.
pub fn recipe(rank: usize) -> Recipe {
    let random = &mut generator("recipes");
    let (mut keys, mut payloads) = (KeyType::ALL, PAYLOADS);
    random.shuffle(&mut keys);
    random.shuffle(&mut payloads);
    let turn = |at: usize| keys[..at].iter().filter(|key| key.bytes() == keys[at].bytes()).count();
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by_key(|&at| (turn(at), keys[at].bytes() < 4));
    let (key, payload) = (keys[order[rank]], payloads[rank % payloads.len()]);
    let index = match payload {
        PayloadType::Indices(index) => index,
        _ => [IndexType::I32, IndexType::I64, IndexType::U32, IndexType::I64][rank % 4],
    };
    let older = [None, Some(T4), None, Some(A100), None, Some(RTX_4090)].get(rank).copied().flatten();
    Recipe { key, payload, index, is_unaligned: rank % 3 == 2, older, guard: GUARD }
}

/// A call of each operation at each of these lengths, on one recipe.
pub fn sample(lengths: &[usize]) -> Vec<Box<dyn Subject>> {
    let (random, recipe) = (&mut generator("sample"), recipe(0));
    let pairs = OPERATIONS.iter().flat_map(|operation| lengths.iter().map(move |&len| (operation, len)));
    pairs.map(|(operation, len)| (operation.draw)(&recipe, len, random)).collect()
}

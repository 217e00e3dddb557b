//! What to tell a program that has neither NVRTC nor the kernels for a call.

use ordina_core::{Error, Extent, Job, KeyType, PayloadType, RawPredicate, Selection, SortShape, TopK, error};

use crate::runtime::cache_folder;

/// The most items that `ordina-precompile` provides for, unless it is told otherwise.
pub const DEFAULT_MAX_ITEMS: usize = 1 << 31;

/// A call as `ordina-precompile` names it.
#[derive(Clone, Copy)]
pub struct Call {
    operation: &'static str,
    key: KeyType,
    value_bytes: Option<usize>,
    items: usize,
    /// Whether its kernel has C++ that only the program knows.
    has_expression: bool,
}

impl Call {
    /// The call that `job` comes from.
    pub fn of(job: Job<'_>) -> Self {
        let sort = |shape: SortShape, [keys, indices, pairs]: [&'static str; 3]| match shape.payload {
            PayloadType::None => (keys, shape.order.key(), None),
            PayloadType::Indices(_) => (indices, shape.order.key(), None),
            PayloadType::Values(bytes) => (pairs, shape.order.key(), Some(bytes)),
        };
        let (operation, key, value_bytes) = match job {
            Job::Sort(job) => return Self::of(Job::Rows(&job.as_row())),
            Job::Rows(job) => sort(job.shape, ["sort", "argsort", "sort_pairs"]),
            Job::Segments(job) => {
                sort(job.arrays.shape, ["segmented_sort", "segmented_argsort", "segmented_sort_pairs"])
            }
            Job::Select(job) => {
                let operation = match &job.selection {
                    Selection::TopK(TopK { extent: Extent::Segments(_), .. }) => "segmented_topk",
                    Selection::TopK(_) => "topk",
                    Selection::Ranks(ranks) if ranks.quantile.is_some() => "quantile",
                    Selection::Ranks(_) => "kth",
                    Selection::TopP(_) => "top_p",
                };
                (operation, job.order.key(), None)
            }
            Job::Search(job) => ("searchsorted", job.order.key(), None),
            Job::Lexsort(job) => ("lexsort", job.columns[0].order.key(), None),
            Job::Partition(job) => ("partition3", job.key.unwrap_or(KeyType::U8), Some(job.items.item_bytes)),
            Job::Unique(job, _) => return Self::of_unique(job),
            Job::Randperm(job) => ("randperm", job.output.key, None),
            Job::LazyRandperm(job) => ("lazy_randperm", job.output.key, None),
            Job::Shuffle(job) => ("shuffle", KeyType::U8, Some(job.item_bytes)),
        };
        let is_expression = |test: &_| matches!(test, RawPredicate::Expression(..));
        let has_expression = matches!(job, Job::Partition(job) if job.tests.iter().any(is_expression));
        Self { operation, key, value_bytes, items: job.items(), has_expression }
    }

    pub(crate) fn of_unique(job: &ordina_core::UniqueJob) -> Self {
        Self { operation: "unique", key: job.key, value_bytes: None, items: job.items(0), has_expression: false }
    }

    /// The options with which `ordina-precompile` compiles its kernels.
    pub fn options(self, architecture: u32) -> String {
        let mut words = format!("--arch {architecture} --operation {} --dtype {}", self.operation, self.key.name());
        words.extend(self.value_bytes.map(|bytes| format!(" --value-bytes {bytes}")));
        words.extend((self.items > DEFAULT_MAX_ITEMS).then(|| format!(" --max-items {}", self.items)));
        words
    }

    /// The same error, with advice if it is that of a missing compiler.
    #[cold]
    pub(crate) fn advise(self, architecture: u32, failure: Error) -> Error {
        let Error::NoCompiler { reason, .. } = failure else { return failure };
        let folder = cache_folder().map_or("$ORDINA_CACHE_DIR".into(), |folder| folder.display().to_string());
        let way = match self.has_expression {
            true => "make this call once, with that folder as ORDINA_CACHE_DIR".into(),
            false => format!(
                "run `ordina-precompile {folder} {}`, or `python -m ordina precompile` with the same arguments",
                self.options(architecture)
            ),
        };
        let advice = format!(". Or add the kernels that {folder} lacks: on a machine that has NVRTC, {way}");
        error::no_compiler(reason, advice)
    }
}

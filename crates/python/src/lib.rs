//! `ordina._native`: it converts Python's arguments, runs a job through `ordina_dispatch`, and maps the errors.
//!
//! An operation reads its [`array::Array`]s, makes its outputs, and hands those to [`call::run`]. What differs between
//! array libraries is in [`library`], and in the adapters of `python/ordina`.

mod array;
mod call;
mod convert;
mod dlpack;
mod error;
mod foreign;
mod gpu;
mod lexsort;
mod library;
mod ndarray;
mod options;
mod overlap;
mod parameter;
mod partition;
mod random;
mod ranks;
mod scalar;
mod search;
mod shuffle;
mod sorts;
mod threads;
mod top_k;
mod top_p;
mod unique;
mod xla;

type Object<'py> = pyo3::Bound<'py, pyo3::PyAny>;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::foreign::{ExchangeTable, GpuMemory, gpu_of, make_capsule, read_capsule, synchronize};
    #[pymodule_export]
    use crate::gpu::{nvrtc_path, precompile};
    #[pymodule_export]
    use crate::lexsort::lexsort;
    #[pymodule_export]
    use crate::partition::partition3;
    #[pymodule_export]
    use crate::random::{lazy_randperm, randperm};
    #[pymodule_export]
    use crate::ranks::{kth, quantile};
    #[pymodule_export]
    use crate::search::searchsorted;
    #[pymodule_export]
    use crate::shuffle::shuffle;
    #[pymodule_export]
    use crate::sorts::{argsort, segmented_argsort, segmented_sort, sort, sort_pairs, sort_with_indices};
    #[pymodule_export]
    use crate::threads::{get_num_threads, set_num_threads};
    #[pymodule_export]
    use crate::top_k::{segmented_topk, topk};
    #[pymodule_export]
    use crate::top_p::top_p;
    #[pymodule_export]
    use crate::unique::unique;
    #[pymodule_export]
    use crate::xla::{resolve_axis, xla_handler};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

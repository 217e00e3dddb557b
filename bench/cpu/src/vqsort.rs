//! Highway's vectorised quicksort, from the shared library that `scripts/bench-cpu` installs.

use std::sync::LazyLock;

use libloading::Library;

pub static LIBRARY: LazyLock<Result<Library, libloading::Error>> =
    // SAFETY: loading Highway runs only C++'s own initialisers.
    LazyLock::new(|| unsafe { Library::new("libhwy_contrib.so.1") });

/// `hwy::VQSort` in ascending order. Its last argument is an empty struct, which takes no register.
pub type Sort<R> = unsafe extern "C" fn(*mut R, usize);

/// The overload for the C++ type whose mangled name is `item`.
pub fn overload<R>(item: &str) -> Sort<R> {
    let (library, name) = (LIBRARY.as_ref(), format!("_ZN3hwy6VQSortEP{item}mNS_13SortAscendingE"));
    // SAFETY: the mangled name spells out the signature, and the library is never unloaded.
    *unsafe { library.expect("main has checked it").get(name.as_str()) }.expect("Highway has this overload")
}

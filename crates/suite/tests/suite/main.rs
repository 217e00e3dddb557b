//! The one suite that every back end passes.
//!
//! A test that lacks its hardware is reported as ignored. These variables change what runs:
//!
//! - `ORDINA_REQUIRE_GPU=1`, `ORDINA_REQUIRE_NVRTC=1`: lacking that is a failure instead.
//! - `ORDINA_LARGE=1`: also run every operation on billions of items, which takes a host of 128 GiB and a GPU of 80 GB.
//! - `ORDINA_DIFFERENTIAL=n`: the number of random cases, which is otherwise 7,500, or 150,000 with `ORDINA_LARGE`.
//! - `ORDINA_POOLED_SCRATCH=1`: leave scratch unwritten instead of filling it with noise, for initcheck.
//! - `ORDINA_SEED=n`: draw other inputs. `ORDINA_CASE=n`: run only that case of a test, as a failure suggests.

mod any_gpu;
mod api;
mod arguments;
mod backend;
mod distinct;
mod gate;
mod graphs;
mod guarded;
mod harness;
mod kernels;
mod large;
mod layout;
mod machine;
mod memory;
mod on_gpu;
mod on_wgpu;
mod partition;
mod precompiled;
mod random;
mod reliability;
mod select;
mod sorts;
mod streams;
mod subject;
mod toolchain;

fn main() -> std::process::ExitCode {
    let mut suite = harness::Suite::default();
    sorts::register(&mut suite);
    select::register(&mut suite);
    partition::register(&mut suite);
    distinct::register(&mut suite);
    random::register(&mut suite);
    arguments::register(&mut suite);
    memory::register(&mut suite);
    streams::register(&mut suite);
    graphs::register(&mut suite);
    reliability::register(&mut suite);
    large::register(&mut suite);
    toolchain::register(&mut suite);
    precompiled::register(&mut suite);
    kernels::register(&mut suite);
    any_gpu::register(&mut suite);
    suite.run()
}

//! Every operation on more than 2^32 items, through the public API.
//!
//! A test is given the limit that it must pass. Under `cpu/rehearsal` that is a small one, so that each check is itself
//! tried wherever the suite runs.

mod distinct;
mod pieces;
mod random;
mod select;
mod sorts;

use crate::api::new_stream;
use crate::harness::{Need, Suite};
use crate::machine::Cpu;

const LIMIT: usize = 1 << 32;

pub fn register(suite: &mut Suite) {
    let (on_cpu, on_gpu) = ([Need::Large, Need::Solitude], [Need::Gpu, Need::Large, Need::Solitude]);
    macro_rules! add {
        ([$cpu_limit:expr, $gpu_limit:expr] $($module:ident::$body:ident),*) => {$(
            let name = concat!(stringify!($module), "/", stringify!($body));
            suite.test(format!("cpu/rehearsal/{name}"), &[], || $module::$body(&Cpu, 1 << 19));
            suite.test(format!("cpu/large/{name}"), &on_cpu, || $module::$body(&Cpu, $cpu_limit));
            suite.test(format!("gpu/large/{name}"), &on_gpu, || {
                let stream = new_stream()?;
                $module::$body(&stream, $gpu_limit)?;
                stream.synchronize()?;
                Ok(stream.device().trim()?)
            });
        )*};
    }
    add!([LIMIT, LIMIT] sorts::keys, sorts::pairs, sorts::short_rows, sorts::long_rows, sorts::two_rows);
    add!([LIMIT, LIMIT] sorts::segments, sorts::partition3, sorts::unsigned_indices);
    add!([LIMIT, LIMIT] select::topk, select::topk_of_parts, select::top_p, select::ranks, select::short_rows);
    add!([LIMIT, LIMIT] select::many_keys, select::many_values);
    add!([LIMIT, LIMIT] random::exact, random::rows, random::lazy, random::shuffle);
    add!([LIMIT, LIMIT] distinct::counts, distinct::runs, distinct::slices, distinct::runs_of_slices);
    add!([LIMIT, LIMIT] distinct::far_strides);
    // Half the limit is what fits a host of 128 GiB, or a GPU of 80 GB.
    add!([LIMIT / 2, LIMIT] sorts::argsort, sorts::lexsort, distinct::five_keys);
    add!([LIMIT / 2, LIMIT / 2] distinct::all_different);

    suite.test("cpu/large/random/thresholds", &on_cpu, || {
        random::thresholds(&Cpu, ordina_cpu::random::Tuning::new(ordina_cpu::InstructionSet::best()).thresholds())
    });
    suite.test("gpu/large/random/thresholds", &on_gpu, || {
        random::thresholds(&new_stream()?, ordina_cuda::random::Tuning::new(&crate::backend::this_gpu()).thresholds())
    });
}

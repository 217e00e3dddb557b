//! The wgpu back end: the random calls of every operation against the oracle, its typed API, and its plans.

mod api;
mod plans;

use fastrand::Rng;

use crate::harness::{Need, Outcome, Suite, generator};
use crate::on_wgpu::{DEVICES, Device};
use crate::reliability::operations::{OPERATIONS, Operation, recipe};
use crate::select::any_k;
use crate::subject::Subject;

/// Each new type and layout costs a shader, which lavapipe is slow to compile. The differential tests have many more.
const CASES: usize = 8;

pub fn register(suite: &mut Suite) {
    for (turn, operation) in operations().enumerate() {
        for (name, device) in &DEVICES {
            let name = format!("wgpu/{name}/{}/random", operation.name);
            let random = generator(&name);
            suite.test(name, &[Need::Wgpu], move || check(device, operation, turn, random));
        }
    }
    api::register(suite);
    plans::register(suite);
}

fn operations() -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.iter().filter(|operation| operation.is_on_wgpu())
}

/// Half are long enough for radix passes.
fn draw(operation: &Operation, rank: usize, random: &mut Rng) -> Box<dyn Subject> {
    let len = if random.bool() { any_k(3000, random) - 1 } else { 2000 * any_k(40, random) + random.usize(..2000) };
    (operation.draw)(&recipe(rank), len, random)
}

fn check(device: &Device, operation: &Operation, rank: usize, mut random: Rng) -> Outcome {
    let mut checked = 0;
    for _ in 0..20 * CASES {
        let call = draw(operation, rank, &mut random);
        let prepared = call.prepare();
        if device.offers(&prepared) {
            device.check(&prepared).map_err(|fault| format!("{}\n{call:?}", fault.message().unwrap_or_default()))?;
            checked += 1;
        }
        if checked == CASES {
            return Ok(());
        }
    }
    Err(format!("only {checked} calls were supported").into())
}

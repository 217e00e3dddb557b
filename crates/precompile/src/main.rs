//! `ordina-precompile`.

use std::process::ExitCode;

fn main() -> ExitCode {
    ordina_precompile::main("ordina-precompile", std::env::args_os().skip(1)).into()
}

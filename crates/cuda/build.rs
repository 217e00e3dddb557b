//! Lists the kernels' headers, which are compiled into the library for NVRTC to include.

use std::{env, fs, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=kernels");
    let mut headers = String::new();
    for path in glob::glob("kernels/**/*.cuh")? {
        let name = path?.strip_prefix("kernels")?.to_string_lossy().replace('\\', "/");
        headers += &format!("({name:?}, kernel_file!({name:?})),");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("headers.rs"), format!("&[{headers}]"))?)
}

//! Collects the examples for `tests/manual.rs`: each one in the manual, and each that rustdoc does not run.
//!
//! Doctests could neither report a missing GPU as skipped, nor be taken to a GPU host that has no Rust.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// Where examples are, and how their fences start.
const SOURCES: [(&str, &str); 4] = [
    ("../../README.md", "rust"),
    ("../../docs/**/*.md", "rust"),
    ("released_examples.md", "rust"),
    ("../ordina/src/**/*.rs", "no_run"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let (mut examples, mut definitions) = (String::new(), String::new());
    for (pattern, tag) in SOURCES {
        println!("cargo::rerun-if-changed={}", pattern.split("/*").next().unwrap_or(pattern));
        for path in glob::glob(pattern)? {
            let path = path?;
            let text =
                fs::read_to_string(&path)?.lines().map(|line| uncommented(line).to_owned() + "\n").collect::<String>();
            let blocks = text.split("\n```").skip(1).step_by(2).filter(|block| block.starts_with(tag));
            for (rank, (fence, code)) in blocks.filter_map(|block| block.split_once('\n')).enumerate() {
                let name = format!("{}/{rank}", path.to_string_lossy().trim_start_matches("../"));
                // It only defines a function, so it is compiled, but is no test.
                if fence.contains("no_call") {
                    writeln!(definitions, "#[allow(dead_code)]\nconst _: () = {{\n{code}\n}};")?;
                    continue;
                }
                let end = if code.contains("fn main") { "Ok(main()?)" } else { "Ok(())" };
                writeln!(examples, "({name:?}, {}, || {{\n{code}\n{end}\n}}),", fence.contains("no_run"))?;
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), format!("{{\n{definitions}&[\n{examples}]}}"))?)
}

/// A line without its doc comment's marker. The hidden line with which a doctest returns is dropped.
fn uncommented(line: &str) -> &str {
    let line = ["///", "//!"]
        .iter()
        .find_map(|marker| Some(line.trim_start().strip_prefix(marker)?.trim_start()))
        .unwrap_or(line);
    if line.starts_with("# Ok::<") { "" } else { line }
}

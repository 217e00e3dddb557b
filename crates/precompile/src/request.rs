//! The command line, and the kernels that it asks for.

use std::ffi::OsString;
use std::path::PathBuf;

use lexopt::prelude::*;
use ordina_core::{IndexType, Job, KeyType};
use ordina_cuda::advice::DEFAULT_MAX_ITEMS;
use ordina_cuda::runtime::{KernelSource, Properties};
use ordina_cuda::{KernelList, Planner};

use crate::calls::{Calls, OPERATIONS, Types};
use crate::shapes::{Shape, grid};

pub(crate) fn usage() -> String {
    format!(
        "FOLDER --arch LIST --operation LIST --dtype LIST [OPTION...]

Compiles the CUDA kernels of those operations into FOLDER, for every shape. It needs NVRTC, but no GPU. With
ORDINA_CACHE_DIR set to that folder, the calls then need no NVRTC. A LIST has commas between its entries.

  --arch         {}
  --operation    {}
  --dtype        of the keys, or of a permutation: {}

These leave out kernels that you do not need:
  --index-dtype LIST   int32 (which serves uint32 too) or int64; by default both
  --value-bytes LIST   the size of the values of pairs, and of the items of a shuffle or of a partition by masks; by
                       default 1, 2, 4, 8 and 16
  --max-items N        in one call; by default {DEFAULT_MAX_ITEMS}
  --contiguous         only for arrays that are contiguous, aligned, and taken along their last axis

  --dry-run            only count the kernels",
        Properties::PUBLISHED.map(|device| device.architecture.to_string()).join(", "),
        OPERATIONS.map(|operation| operation.0).join(", "),
        KeyType::ALL.map(KeyType::name).join(", "),
    )
}

/// What to compile.
pub struct Request {
    pub(crate) folder: PathBuf,
    pub(crate) devices: Vec<Properties>,
    operations: Vec<Calls>,
    keys: Vec<KeyType>,
    indices: Vec<IndexType>,
    value_bytes: Vec<usize>,
    max_items: usize,
    is_contiguous: bool,
    pub(crate) is_dry_run: bool,
}

/// Adds the entries of an option's value to `list`.
fn extend<T>(
    list: &mut Vec<T>,
    parser: &mut lexopt::Parser,
    what: &str,
    parse: fn(&str) -> Option<T>,
) -> Result<(), lexopt::Error> {
    for entry in parser.value()?.string()?.split(',') {
        list.push(parse(entry).ok_or(format!("`{entry}` is not {what} that Ordina knows"))?);
    }
    Ok(())
}

impl Request {
    /// Returns `None` if the arguments ask for help.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Option<Self>, lexopt::Error> {
        let (parser, mut folder) = (&mut lexopt::Parser::from_args(arguments), None);
        let (mut devices, mut operations, mut keys, mut indices, mut value_bytes) = Default::default();
        let (mut max_items, mut is_contiguous, mut is_dry_run) = (DEFAULT_MAX_ITEMS, false, false);
        while let Some(argument) = parser.next()? {
            match argument {
                Long("arch") => extend(&mut devices, parser, "an architecture", |name| {
                    Properties::published(name.trim_start_matches("sm_").parse().ok()?)
                })?,
                Long("operation") => extend(&mut operations, parser, "an operation", |name| {
                    OPERATIONS.iter().find(|operation| operation.0 == name).map(|operation| operation.1)
                })?,
                Long("dtype") => extend(&mut keys, parser, "a dtype", KeyType::named)?,
                Long("index-dtype") => extend(&mut indices, parser, "a type of indices", |name| {
                    KeyType::named(name).and_then(IndexType::of)
                })?,
                Long("value-bytes") => {
                    extend(&mut value_bytes, parser, "a size", |bytes| bytes.parse().ok().filter(|&bytes| bytes > 0))?
                }
                Long("max-items") => max_items = parser.value()?.parse()?,
                Long("contiguous") => is_contiguous = true,
                Long("dry-run") => is_dry_run = true,
                Short('h') | Long("help") => return Ok(None),
                Value(path) if folder.is_none() => folder = Some(path.into()),
                _ => return Err(argument.unexpected()),
            }
        }
        let folder = folder.ok_or("name a folder")?;
        if devices.is_empty() || operations.is_empty() || keys.is_empty() {
            return Err("give each of --arch, --operation and --dtype".into());
        }
        let indices = if indices.is_empty() { vec![IndexType::I32, IndexType::I64] } else { indices };
        let value_bytes = if value_bytes.is_empty() { vec![1, 2, 4, 8, 16] } else { value_bytes };
        Ok(Some(Self { folder, devices, operations, keys, indices, value_bytes, max_items, is_contiguous, is_dry_run }))
    }

    /// Calls `visit` with each job of this shape that it asks for.
    pub fn for_each_job(&self, shape: Shape, visit: &mut dyn FnMut(Job<'_>)) {
        for (calls, &key) in self.operations.iter().flat_map(|calls| self.keys.iter().map(move |key| (calls, key))) {
            let Self { indices, value_bytes, is_contiguous, .. } = self;
            calls(&mut Types { key, indices, value_bytes, is_contiguous: *is_contiguous, visit }, shape);
        }
    }

    /// Each kernel that its calls may launch on a GPU of this architecture, once.
    pub fn kernels(&self, device: &Properties) -> Vec<KernelSource> {
        let list = KernelList::default();
        for (shape, multiprocessors) in grid(self.max_items) {
            let planner = Planner::Default(Properties { multiprocessors, ..*device });
            // A job that is too large for any device has no kernels.
            self.for_each_job(shape, &mut |job| drop(planner.list_kernels(job, &list)));
        }
        list.into_sources()
    }
}

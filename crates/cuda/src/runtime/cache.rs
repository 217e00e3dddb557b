//! Folders of cubins. A file is named by its kernel's digest and its compiler's major version, so a folder works at any
//! path and with no compiler. It holds a checksum and then the cubin.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use xxhash_rust::xxh3::{Xxh3, xxh3_128_with_seed};

/// The folder in which calls look for kernels, and keep those that they compile.
pub fn cache_folder() -> Option<PathBuf> {
    let chosen = env::var_os("ORDINA_CACHE_DIR").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("ordina")))
}

/// The place of one kernel, which may not be there yet.
pub(super) struct Entry<'a> {
    folder: &'a Path,
    digest: u128,
}

impl<'a> Entry<'a> {
    /// For the kernel that these texts define.
    pub fn new<'text>(folder: &'a Path, texts: impl Iterator<Item = &'text str>) -> Self {
        // `Hash` may feed a hasher other bytes in another release of Rust.
        let mut hasher = Xxh3::new();
        for text in texts {
            hasher.update(text.as_bytes());
            hasher.update(&[0]);
        }
        Self { folder, digest: hasher.digest128() }
    }

    /// The cubin from that version of CUDA, unless it is missing or damaged.
    pub fn read(&self, major_version: u32) -> Option<Vec<u8>> {
        let file = fs::read(self.path(major_version)).ok()?;
        let (checksum, cubin) = file.split_first_chunk()?;
        (*checksum == self.checksum(cubin)).then(|| cubin.to_vec())
    }

    /// Renames a finished file into place, so that no other process reads half of one.
    pub fn write(&self, major_version: u32, cubin: &[u8]) -> io::Result<()> {
        fs::create_dir_all(self.folder)?;
        // A temporary file would be its owner's alone. This one gets the permissions of any new file.
        let mut file = tempfile::Builder::new().make_in(self.folder, |path| fs::File::create_new(path))?;
        file.write_all(&self.checksum(cubin))?;
        file.write_all(cubin)?;
        file.persist(self.path(major_version))?;
        Ok(())
    }

    fn path(&self, major_version: u32) -> PathBuf {
        self.folder.join(format!("{:032x}.cuda{major_version}", self.digest))
    }

    /// Seeded by the digest, so that another kernel's file under this name counts as damage too.
    fn checksum(&self, cubin: &[u8]) -> [u8; 16] {
        xxh3_128_with_seed(cubin, self.digest as u64).to_le_bytes()
    }
}

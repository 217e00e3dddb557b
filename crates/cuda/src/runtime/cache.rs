//! The disk cache of cubins. A file is named by the hash of its key, and holds a checksum and then the cubin.

use std::hash::Hash;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_128_with_seed};

/// The place of one cubin, which may not be there yet.
pub(super) struct Entry {
    key: u128,
}

impl Entry {
    pub fn new(key: &impl Hash) -> Self {
        let mut hasher = Xxh3::new();
        key.hash(&mut hasher);
        Self { key: hasher.digest128() }
    }

    /// The cubin, unless it is missing or damaged.
    pub fn read(&self) -> Option<Vec<u8>> {
        let file = fs::read(folder()?.join(self.name())).ok()?;
        let (checksum, cubin) = file.split_first_chunk()?;
        (*checksum == self.checksum(cubin)).then(|| cubin.to_vec())
    }

    /// Renames a finished file into place, so that no other process reads half of one.
    pub fn write(&self, cubin: &[u8]) -> io::Result<()> {
        let folder = folder().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(&folder)?;
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(&self.checksum(cubin))?;
        file.write_all(cubin)?;
        file.persist(folder.join(self.name()))?;
        Ok(())
    }

    fn name(&self) -> String {
        format!("{:032x}.kernel", self.key)
    }

    /// Seeded by the key, so that another kernel's file under this name counts as damage too.
    fn checksum(&self, cubin: &[u8]) -> [u8; 16] {
        xxh3_128_with_seed(cubin, self.key as u64).to_le_bytes()
    }
}

fn folder() -> Option<PathBuf> {
    let chosen = env::var_os("ORDINA_CACHE_DIR").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("ordina")))
}

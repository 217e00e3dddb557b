//! Reading a NumPy file of any key type.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use npyz::{DType, FixedSizeBytes, NpyFile, TypeChar};

use crate::{Result, Tour};

/// Gives `tour` the file's items in the order in which they are stored, whatever its shape.
pub fn visit(path: &Path, tour: &Tour) -> Result<()> {
    let file = NpyFile::new(BufReader::new(File::open(path)?)).map_err(|error| format!("not a .npy file: {error}"))?;
    let dtype = file.dtype();
    let unsupported =
        format!("cannot sort dtype {}: keys are bools, integers or floats of up to 64 bits", dtype.descr());
    let DType::Plain(scalar) = dtype else { return Err(unsupported.into()) };
    match (scalar.type_char(), scalar.size_field()) {
        (TypeChar::Bool, 1) => tour.show(&read::<bool>(file)?),
        (TypeChar::Uint, 1) => tour.show(&read::<u8>(file)?),
        (TypeChar::Uint, 2) => tour.show(&read::<u16>(file)?),
        (TypeChar::Uint, 4) => tour.show(&read::<u32>(file)?),
        (TypeChar::Uint, 8) => tour.show(&read::<u64>(file)?),
        (TypeChar::Int, 1) => tour.show(&read::<i8>(file)?),
        (TypeChar::Int, 2) => tour.show(&read::<i16>(file)?),
        (TypeChar::Int, 4) => tour.show(&read::<i32>(file)?),
        (TypeChar::Int, 8) => tour.show(&read::<i64>(file)?),
        (TypeChar::Float, 2) => tour.show(&read::<half::f16>(file)?),
        (TypeChar::Float, 4) => tour.show(&read::<f32>(file)?),
        (TypeChar::Float, 8) => tour.show(&read::<f64>(file)?),
        // NumPy has no code for bfloat16, and saves it as two raw bytes.
        (TypeChar::RawData, 2) => {
            let items = read::<FixedSizeBytes<2>>(file)?;
            tour.show(&items.iter().map(|bytes| half::bf16::from_le_bytes(bytes.0)).collect::<Vec<_>>())
        }
        _ => Err(unsupported.into()),
    }
}

fn read<T: npyz::Deserialize>(file: NpyFile<BufReader<File>>) -> Result<Vec<T>> {
    let len = file.len();
    file.into_vec().map_err(|error| format!("cannot read the {len} items that its header promises: {error}").into())
}

//! A model's tensors of 32-bit numbers, by the names and in the layout that PyTorch gives them.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use safetensors::{Dtype, SafeTensors};

pub const NUMBER_BYTES: usize = size_of::<f32>();

/// The little-endian bytes of each tensor.
pub struct Weights(pub HashMap<String, Bytes>);

impl Weights {
    /// Maps the file into memory. Most of a multilingual model is its table of tokens, and only
    /// the rows that are used are then ever read.
    pub fn from_safetensors(path: &Path) -> Result<Self> {
        // SAFETY: `org-mcp model` replaces a model's files, and never writes into them.
        let file = Bytes::from_owner(unsafe { memmap2::Mmap::map(&File::open(path)?)? });
        let tensors = SafeTensors::deserialize(&file).map_err(anyhow::Error::msg)?;
        let floats = tensors.iter().filter(|(_, tensor)| tensor.dtype() == Dtype::F32);
        Ok(Self(
            floats.map(|(name, tensor)| (name.into(), file.slice_ref(tensor.data()))).collect(),
        ))
    }

    /// The tensor `name`, which must have `count` numbers.
    pub fn bytes(&self, name: &str, count: usize) -> Result<Bytes> {
        let bytes = self.0.get(name).with_context(|| format!("It has no 32-bit tensor {name}"))?;
        ensure!(bytes.len() == count * NUMBER_BYTES, "Its {name} does not fit config.json");
        Ok(bytes.clone())
    }

    pub fn numbers(&self, name: &str, count: usize) -> Result<Vec<f32>> {
        Ok(numbers(&self.bytes(name, count)?).collect())
    }
}

pub fn numbers(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&number| f32::from_le_bytes(number))
}

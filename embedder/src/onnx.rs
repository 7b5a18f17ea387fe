//! Taking the weights out of a BERT model that was exported to ONNX.
//!
//! The export keeps the name of every tensor but a linear layer's matrix, which it also transposes.
//! That matrix is found from the layer's bias: the graph adds the bias to a product with it.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use bytes::Bytes;
use rten_onnx::onnx::{DataType, ModelProto, NodeProto, TensorProto};

use crate::weights::{NUMBER_BYTES, Weights};

pub fn weights(path: &Path) -> Result<Weights> {
    let graph = ModelProto::parse_file(File::open(path)?)?.graph.context("It has no graph")?;
    let names = matrix_names(&graph.node);
    let named = |tensor: TensorProto| {
        let (name, bytes) = (tensor.name?, tensor.raw_data?.into_inner());
        Some(match (names.get(name.as_str()), tensor.dims.as_slice()) {
            (Some(name), &[_, columns]) => (name.clone(), transposed(&bytes, columns as usize)),
            _ => (name, bytes.into()),
        })
    };
    let is_float = |tensor: &TensorProto| tensor.data_type == Some(DataType::FLOAT);
    Ok(Weights(graph.initializer.into_iter().filter(is_float).filter_map(named).collect()))
}

/// PyTorch's name for each linear layer's matrix, by its name in the graph.
fn matrix_names(nodes: &[NodeProto]) -> HashMap<&str, String> {
    let of_type = |kind| nodes.iter().filter(move |node| node.op_type.as_deref() == Some(kind));
    let matrix_of_product: HashMap<&String, &String> = of_type("MatMul")
        .filter_map(|node| Some((node.output.first()?, node.input.get(1)?)))
        .collect();
    of_type("Add")
        .filter_map(|node| {
            let layer = node.input.iter().find_map(|input| input.strip_suffix(".bias"))?;
            let matrix = node.input.iter().find_map(|input| matrix_of_product.get(input))?;
            Some((matrix.as_str(), format!("{layer}.weight")))
        })
        .collect()
}

fn transposed(matrix: &[u8], columns: usize) -> Bytes {
    let numbers = matrix.as_chunks::<NUMBER_BYTES>().0;
    let mut result = Vec::with_capacity(numbers.len());
    for column in 0..columns.min(numbers.len()) {
        result.extend(numbers[column..].iter().step_by(columns).copied());
    }
    result.into_flattened().into()
}

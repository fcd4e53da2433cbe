//! The weights of many heads as a safetensors file, at four bytes each. As CSV, a weight takes about a hundred.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::Maps;
use crate::plot::Provenance;

/// A tensor of queries x keys for each head. The metadata has each kind's labels, as JSON lists.
pub fn write_tensors(maps: &Maps, provenance: &Provenance, out: &mut dyn Write) -> Result<()> {
    let fields = provenance.fields().into_iter().chain([("measure", maps.unit.clone())]);
    let mut metadata: HashMap<_, _> = fields.map(|(name, value)| (name.to_owned(), value)).collect();
    let mut tensors = Vec::new();
    for map in &maps.heads {
        for (side, axis) in [("queries", &map.queries), ("keys", &map.keys)] {
            let labels: Vec<_> = axis.units.iter().map(|unit| &unit.label).collect();
            metadata.insert(format!("{}.{side}", map.head.layer.kind.code()), serde_json::to_string(&labels)?);
        }
        let shape = vec![map.values.rows, map.values.columns];
        tensors.push((&map.name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(map.values.cells()))?));
    }
    Ok(out.write_all(&safetensors::serialize(tensors, Some(metadata))?)?)
}

//! Named values with arrays among them: a line of JSON for the terminal, and NumPy arrays for Python.

use anyhow::Result;
use candle_core::Tensor;
use serde::{Serialize, Serializer};

#[derive(Default)]
pub struct Record(pub Vec<(&'static str, Value)>);

#[derive(Serialize)]
#[serde(untagged)]
pub enum Value {
    Plain(serde_json::Value),
    Array(Array),
    Record(Record),
}

impl Record {
    pub fn add(&mut self, name: &'static str, value: impl Into<serde_json::Value>) {
        self.0.push((name, Value::Plain(value.into())));
    }

    pub fn add_array(&mut self, name: &'static str, array: Array) {
        self.0.push((name, Value::Array(array)));
    }

    pub fn add_record(&mut self, name: &'static str, record: Self) {
        self.0.push((name, Value::Record(record)));
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// In JSON, lists within lists.
pub struct Array {
    pub shape: Vec<usize>,
    /// The last axis changes fastest.
    pub numbers: Vec<f32>,
}

impl Array {
    pub fn of_list(numbers: Vec<f32>) -> Self {
        Self { shape: vec![numbers.len()], numbers }
    }

    /// The rows must be equally long.
    pub fn of_rows(rows: &[Vec<f32>]) -> Self {
        Self { shape: vec![rows.len(), rows.first().map_or(0, Vec::len)], numbers: rows.concat() }
    }

    pub fn of_tensor(tensor: &Tensor) -> Result<Self> {
        Ok(Self { shape: tensor.dims().to_vec(), numbers: tensor.flatten_all()?.to_vec1()? })
    }
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Nested { shape: &self.shape, numbers: &self.numbers }.serialize(serializer)
    }
}

struct Nested<'a> {
    shape: &'a [usize],
    numbers: &'a [f32],
}

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.shape {
            [] | [_] => self.numbers.serialize(serializer),
            [parts, shape @ ..] => {
                let size: usize = shape.iter().product();
                let part = |place: usize| Self { shape, numbers: &self.numbers[place * size..][..size] };
                serializer.collect_seq((0..*parts).map(part))
            }
        }
    }
}

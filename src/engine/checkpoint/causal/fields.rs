//! The fields of one JSON object, read so that each refusal names its field.

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::engine::checkpoint::CONFIG_FILE;

#[derive(Clone, Default)]
pub struct Fields(pub Map<String, Value>);

impl Fields {
    /// Fills in those that are missing. One that is null stays so, since that can switch a mechanism off.
    pub fn or(mut self, defaults: Value) -> Self {
        for (name, value) in defaults.as_object().into_iter().flatten() {
            self.0.entry(name).or_insert_with(|| value.clone());
        }
        self
    }

    /// A missing field reads as null.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(self.value(name)).map_err(|_| self.refusal(name))
    }

    /// Empty if it is missing or null.
    pub fn object(&self, name: &str) -> Result<Self> {
        Ok(Self(self.get::<Option<_>>(name)?.unwrap_or_default()))
    }

    pub fn count(&self, name: &str) -> Result<usize> {
        self.optional_count(name)?.ok_or_else(|| self.refusal(name))
    }

    pub fn optional_count(&self, name: &str) -> Result<Option<usize>> {
        let count: Option<std::num::NonZeroU32> = self.get(name)?;
        Ok(count.map(|count| count.get() as usize))
    }

    pub fn positive(&self, name: &str) -> Result<f64> {
        self.optional_positive(name)?.ok_or_else(|| self.refusal(name))
    }

    pub fn optional_positive(&self, name: &str) -> Result<Option<f64>> {
        match self.get(name)? {
            Some(..=0.0) => bail!(self.refusal(name)),
            number => Ok(number),
        }
    }

    /// Off if it is missing or null.
    pub fn is_on(&self, name: &str) -> Result<bool> {
        Ok(self.get::<Option<bool>>(name)? == Some(true))
    }

    /// Refuses any value but null and `idle`, which changes nothing.
    pub fn ensure_idle(&self, name: &str, idle: &Value) -> Result<()> {
        let value = self.value(name);
        let is_same_number = value.is_number() && value.as_f64() == idle.as_f64();
        if value.is_null() || value == idle || is_same_number { Ok(()) } else { Err(self.refusal(name)) }
    }

    pub fn refusal(&self, name: &str) -> anyhow::Error {
        match self.value(name) {
            Value::Null => anyhow!("{CONFIG_FILE} gives no {name}"),
            value => anyhow!("{CONFIG_FILE} sets {name} to {value}, which Headscope does not support"),
        }
    }

    fn value(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }
}

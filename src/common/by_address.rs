//! A shared value that is compared by identity, as the key of work that depends on it.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Serialize, Serializer};

pub struct ByAddress<T>(pub Arc<T>);

impl<T> ByAddress<T> {
    pub fn of(shared: &Arc<T>) -> Self {
        Self(shared.clone())
    }
}

impl<T> Deref for ByAddress<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

impl<T> Clone for ByAddress<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for ByAddress<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: Serialize> Serialize for ByAddress<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

//! The interface through which changes are made to YAML fields and to Org keywords alike.

use serde_json::Value;

use crate::error::Result;
use crate::patch::Plan;

/// A note's fields while they are being changed. `plan` gives the edits for all changes so far.
pub(super) trait Fields {
    fn get(&self, key: &str) -> Option<Value>;
    /// Sets `key` to `value`, which must differ from its current one. `None` removes the field.
    fn put(&mut self, key: &str, value: Option<Value>) -> Result<()>;
    fn plan(&self) -> Plan;
}

//! What came of running a captured dispatch again, alone and on the app's own data.

use serde::{Deserialize, Serialize};

use super::{Check, Record};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Replay {
    /// The key under which the recorder holds a copy of the dispatch's data. A finished report has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// Why the dispatch could not be replayed, in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The kernel run that timed it, with the roofs of the device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<Record>>,
    /// How its output differed from the app's, if it did. The run was then made again without that check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Check>,
}

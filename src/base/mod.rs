//! What every other layer uses: errors, units, statistics, tables and the reading of JSON.

pub(crate) mod error;
pub(crate) mod json;
pub(crate) mod pattern;
pub(crate) mod shader_file;
pub(crate) mod stats;
pub(crate) mod table;
pub(crate) mod units;

//! Bounds that a report must keep.

mod draft;
mod gate;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(crate) use gate::{Finding, Gate};

use super::compare::check_share;
use super::identity::Identity;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;

/// A `full` report has about a hundred cases.
const MOST_BOUNDS: usize = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Contract {
    /// The path or address of this file's JSON Schema, which gives completion in an editor. Ridgepoint ignores it.
    #[serde(default, rename = "$schema", skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
    /// Where the limits on speed hold. On any other device they are waived. Without it they hold everywhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<Identity>,
    /// The limits, each on one case or on several.
    pub bounds: Vec<Bound>,
}

/// Limits on one case, or on several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Bound {
    /// A case's whole id, in any letter case. `*` stands for any text.
    pub id: String,
    /// The median time of a launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_time_ns: Option<f64>,
    /// The least bandwidth, in GB/s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_gbps: Option<f64>,
    /// The least rate of arithmetic, in GFLOP/s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_gflops: Option<f64>,
    /// The share of what the roofline allows, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_share_of_roof: Option<f64>,
    /// The output's largest departure from its reference, as a share of the largest reference value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// The error that a weight format brings to a product, as a share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_product_error: Option<f64>,
    /// How much slower than the baseline it may be shown to be, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_regression: Option<f64>,
}

/// A bound's field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Rule {
    MaxTimeNs,
    MinGbps,
    MinGflops,
    MinShareOfRoof,
    MaxError,
    MaxProductError,
    MaxRegression,
}

impl Bound {
    fn limits(&self) -> Vec<(Rule, f64)> {
        let all = [
            (Rule::MaxTimeNs, self.max_time_ns),
            (Rule::MinGbps, self.min_gbps),
            (Rule::MinGflops, self.min_gflops),
            (Rule::MinShareOfRoof, self.min_share_of_roof),
            (Rule::MaxError, self.max_error),
            (Rule::MaxProductError, self.max_product_error),
            (Rule::MaxRegression, self.max_regression),
        ];
        all.iter().filter_map(|&(rule, limit)| Some((rule, limit?))).collect()
    }

    fn covers(&self, id: &str) -> bool {
        let (pattern, id) = (self.id.trim().to_ascii_lowercase(), id.to_ascii_lowercase());
        let Some((start, rest)) = pattern.split_once('*') else { return pattern == id };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let between = id.strip_prefix(start).and_then(|id| id.strip_suffix(end));
        between
            .and_then(|id| middle.split('*').try_fold(id, |id, piece| Some(id.split_once(piece)?.1)))
            .is_some()
    }
}

impl Contract {
    /// Reads a contract. One that could never fail is refused.
    pub fn from_json(json: &str, has_baseline: bool) -> Result<Self> {
        let refuse = |cause: &str| Error::bad_input(format!("The contract cannot be used: {cause}."));
        let contract: Self = json::from_text(json)
            .map_err(|fault| fault.into_error(ErrorCode::BadInput, "The contract cannot be used"))?;
        let count = contract.bounds.len();
        if !(1..=MOST_BOUNDS).contains(&count) {
            return Err(refuse(&format!("it has {count} bounds, and must have from 1 to {MOST_BOUNDS}")));
        }
        for bound in &contract.bounds {
            let limits = bound.limits();
            let fault = match () {
                () if limits.is_empty() => "sets no limit, such as maxTimeNs",
                () if limits.iter().any(|(_, limit)| *limit < 0.0) => "has a limit below zero",
                () if bound.max_regression.is_some() && !has_baseline => {
                    "has maxRegression, which needs a baseline"
                }
                () => "",
            };
            if !fault.is_empty() {
                return Err(refuse(&format!("the bound on {:?} {fault}", bound.id)));
            }
            check_share("limit minShareOfRoof", bound.min_share_of_roof)?;
            check_share("limit maxRegression", bound.max_regression)?;
        }
        Ok(contract)
    }
}

//! Bounds that a report must keep.

mod capture_gate;
mod draft;
mod gate;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use gate::{Finding, FindingStatus, Gate};

use super::identity::Identity;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::JsonFault;
use crate::base::stats::check_share;

/// A `full` report has about a hundred cases.
const MOST_BOUNDS: usize = 10_000;
const UNUSABLE: &str = "The contract cannot be used";

/// Bounds that a report must keep.
///
/// ```
/// let contract = ridgepoint::Contract::from_json(r#"{ "bounds": [{ "id": "kernel/*", "maxTimeNs": 5e4 }] }"#)?;
/// assert_eq!(contract.bounds[0].max_time_ns, Some(50_000.0));
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Contract {
    /// The path or address of this file's JSON Schema, which gives completion in an editor. Ridgepoint ignores it.
    #[serde(default, rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub(crate) schema: Option<String>,
    /// Where the limits on speed hold. On any other device they are waived. Without it they hold everywhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<Identity>,
    /// Whether a report from a software adapter is refused, which would otherwise pass with its limits waived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub require_gpu: Option<bool>,
    /// The limits, each on one case or on several.
    pub bounds: Vec<Bound>,
}

/// Limits on one case, or on several.
///
/// ```
/// let mut bound = ridgepoint::Bound::new("bandwidth/read");
/// bound.min_gbps = Some(900.0);
/// let contract = ridgepoint::Contract::new(vec![bound]);
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Bound {
    /// A case's whole id, in any letter case. `*` stands for any text.
    pub id: String,
    /// The greatest median time of a launch, in nanoseconds.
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
    /// The output's largest departure from its reference, as a check's `maxError` gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// The error that a weight format brings to a product, as a share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_product_error: Option<f64>,
    /// How much slower than the baseline it may be shown to be, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_regression: Option<f64>,
    /// The words of workgroup memory on which a counted kernel may race. 0 allows none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_races: Option<f64>,
    /// The accesses past the end of an array that a counted kernel may make in a launch. 0 allows none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_out_of_bounds: Option<f64>,
    /// The most bytes of a capture's `memory/peak`, or of its `memory/growth` in a frame.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<f64>,
    /// The greatest count of a capture's `frame/dispatches` or `problems`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_count: Option<f64>,
}

/// A kind of limit, named after its field in a [`Bound`].
///
/// ```
/// fn is_about_time(finding: &ridgepoint::Finding) -> bool {
///     finding.rule == ridgepoint::Rule::MaxTimeNs
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Rule {
    /// The greatest time.
    MaxTimeNs,
    /// The least bandwidth.
    MinGbps,
    /// The least rate of arithmetic.
    MinGflops,
    /// The least share of the roof.
    MinShareOfRoof,
    /// The greatest error of the output.
    MaxError,
    /// The greatest error that a weight format brings.
    MaxProductError,
    /// The greatest slowing against the baseline.
    MaxRegression,
    /// The most races in workgroup memory.
    MaxRaces,
    /// The most accesses out of bounds.
    MaxOutOfBounds,
    /// The most memory.
    MaxBytes,
    /// The greatest count.
    MaxCount,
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
            (Rule::MaxRaces, self.max_races),
            (Rule::MaxOutOfBounds, self.max_out_of_bounds),
            (Rule::MaxBytes, self.max_bytes),
            (Rule::MaxCount, self.max_count),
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
    /// Takes the outcome of reading a contract. Whether it has its baseline is judged when it is used.
    pub(crate) fn read(contract: Result<Self, JsonFault>) -> Result<Self> {
        let contract = contract.map_err(|fault| fault.into_error(ErrorCode::BadInput, UNUSABLE))?;
        contract.validate(true).map(|()| contract)
    }

    /// Refuses a contract that could never fail, or that needs a baseline and has none.
    pub(crate) fn validate(&self, has_baseline: bool) -> Result<()> {
        let refuse = |cause: &str| Error::bad_input(format!("{UNUSABLE}: {cause}."));
        let count = self.bounds.len();
        if !(1..=MOST_BOUNDS).contains(&count) {
            return Err(refuse(&format!("it has {count} bounds, and must have from 1 to {MOST_BOUNDS}"))
                .at_field("bounds"));
        }
        for (index, bound) in self.bounds.iter().enumerate() {
            let field = format!("bounds[{index}]");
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
                return Err(refuse(&format!("the bound on {:?} {fault}", bound.id)).at_field(field));
            }
            for (key, share) in
                [("minShareOfRoof", bound.min_share_of_roof), ("maxRegression", bound.max_regression)]
            {
                check_share(&format!("limit {key}"), share)
                    .map_err(|error| error.at_field(format!("{field}.{key}")))?;
            }
        }
        Ok(())
    }
}

//! A device's roofs: the steps that measure them, and where a kernel stands under them.

mod case;
pub(crate) mod kernels;
pub(crate) mod metrics;
pub(crate) mod model;
pub(crate) mod plan;
mod roofs;
pub(crate) mod tables;

pub(crate) use case::CaseAnalysis;
pub use metrics::{KernelMetrics, KernelStats};
pub use model::{Bottleneck, RooflineAnalysis, RooflineModel};
pub(crate) use roofs::{LaunchCosts, Roofline};

use crate::record::Record;

/// A record with the analysis that every suite shares. Each suite's own analysis and tables start from it.
#[derive(Clone, Copy)]
pub(crate) struct AnalysedRecord<'a> {
    pub record: &'a Record,
    pub roofline: Option<&'a Roofline>,
    pub launch: &'a LaunchCosts,
    pub cases: &'a [CaseAnalysis],
}

impl<'a> AnalysedRecord<'a> {
    pub fn case(&self, id: &str) -> Option<&'a CaseAnalysis> {
        self.cases.iter().find(|case| case.id == id)
    }
}

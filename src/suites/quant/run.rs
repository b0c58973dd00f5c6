//! The run of a quantization profile.

use super::options::{QuantOptions, QuantWeights};
use super::plan::{self, WeightSource};
use crate::base::error::Result;
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::record::WeightsFile;
use crate::roofline::plan::roofs;

pub(crate) async fn profile(run: &mut Run<'_, impl Device>, options: &QuantOptions) -> Result<()> {
    let weights = match &options.weights {
        QuantWeights::Synthetic => Ok(WeightSource::synthetic()),
        QuantWeights::Rows(values) => {
            WeightSource::given("array", values, options.dimensions.map(|[_, _, k]| k))
        }
        QuantWeights::Tensor(tensor) => {
            run.record.weights_file = Some(WeightsFile { format: tensor.format.clone(), gguf: tensor.gguf });
            WeightSource::given(&tensor.name, &tensor.values, tensor.row_length.try_into().ok())
        }
    }
    .map_err(|error| error.at_field("weights"))?;
    let (formats, mut shapes) = options.checked(weights.row_length)?;
    run.record.error_budget = options.error_budget;
    let scale = run.prepare().await?;
    if shapes.is_empty() {
        shapes.push(scale.shape());
    }
    let mut steps = roofs(&scale);
    steps.extend(plan::steps(&formats, &shapes, weights, true));
    run.take_matching(steps, options.only.as_deref()).await
}

//! The table of what a real engine did with each model.

use super::analysis::{EngineSpeed, ModelAnalysis};
use crate::base::table::Basis::Measured;
use crate::base::table::{Section, number_column, or_dash, row, text_column};
use crate::base::units::{Bytes, Figure, MS, Nanos};

fn with_interval(rate: Option<f64>, interval: Option<[f64; 2]>) -> String {
    or_dash(
        rate.zip(interval)
            .map(|(rate, [low, high])| format!("{} ({} to {})", Figure(rate), Figure(low), Figure(high))),
    )
}

fn outcome(engine: &EngineSpeed) -> String {
    match (&engine.failure, engine.on_gpu) {
        (Some(failure), _) => format!("FAILED: {}", failure.code.replace('-', " ")),
        (None, Some(true)) => "the GPU".to_owned(),
        (None, Some(false)) => "the CPU".to_owned(),
        (None, None) => "not known".to_owned(),
    }
}

/// It has no rows if no engine was run.
pub(super) fn section(models: &[ModelAnalysis]) -> Section {
    let runs = || models.iter().filter_map(|model| Some((&model.name, model.engine.as_ref()?)));
    let time = |ms: Option<f64>| or_dash(ms.map(|ms| Nanos(ms * MS)));
    let rows = runs().map(|(name, engine)| {
        row![
            name,
            outcome(engine),
            with_interval(engine.decode_tokens_per_sec, engine.decode_interval),
            with_interval(engine.prefill_tokens_per_sec, engine.prefill_interval),
            or_dash(engine.prompt_tokens),
            time(engine.load_ms),
            time(engine.first_token_ms),
            or_dash(engine.gpu_bytes.map(Bytes))
        ]
    });
    let columns = [
        text_column("Model"),
        text_column("Ran on"),
        number_column("Decode", Measured),
        number_column("Prefill", Measured),
        number_column("Prompt", Measured),
        number_column("Load", Measured),
        number_column("First token", Measured),
        number_column("GPU memory", Measured),
    ];
    let title = format!("Run by {}", runs().next().map_or("", |(_, engine)| &engine.name));
    let note = "The engine ran a file with the model's real header and random weights. Rates are tokens a second with their 95% intervals, and decoding follows a prompt of that many tokens. Loading has no download in it, and the first token includes compiling.";
    Section::new("engine", &title, note, &columns, rows.collect())
}

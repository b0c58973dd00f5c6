//! The tables of models.

use super::analysis::{ModelAnalysis, ModelChoice, ModelSpeed, TokensPerSec};
use crate::base::stats::ratio;
use crate::base::table::Basis::{Derived, Estimated};
use crate::base::table::{
    Section, display_name, number_column, or_dash, plain_number_column, row, text_column,
};
use crate::base::units::{Bytes, Figure, Nanos, Share};
use crate::record::model::{ModelContainer, ModelFacts, ModelKind, ModelRun};
use crate::record::{Limits, Record};

/// An unusual file could give a table any number of rows, so tables stop here. The JSON holds them all.
const MOST_ROWS: usize = 32;

pub(crate) fn sections(
    record: &Record,
    models: &[ModelAnalysis],
    choice: Option<&ModelChoice>,
) -> Vec<Section> {
    let Some(run) = &record.model else { return Vec::new() };
    let mut all = vec![overview(run, models, choice), super::engine_table::section(models)];
    for (index, (facts, model)) in run.headers.iter().zip(models).enumerate() {
        let mut own = vec![summary(run, facts, model), fit(run, facts, model, &record.environment.limits)];
        if model.speed.is_some() || model.prefill_tokens_per_sec.is_some() {
            own.push(rates(run, model, record.environment.software));
        }
        if let Some(speed) = &model.speed {
            own.extend([token_time(speed), products(speed)]);
        }
        own.push(shares(
            "types",
            "Weights by type",
            model,
            model.bytes_by_type.iter().map(|(name, &bytes)| (name.clone(), bytes)),
        ));
        own.push(shares(
            "roles",
            "Weights by role",
            model,
            model.bytes_by_role.iter().map(|(role, &bytes)| (display_name(role), bytes)),
        ));
        for mut section in own {
            section.id = format!("model/{index}/{}", section.id);
            section.rows.truncate(MOST_ROWS);
            all.push(section);
        }
    }
    all
}

/// Takes the place of the device's section when only headers were read.
pub(crate) fn no_device() -> Section {
    let rows = vec![row!["Adapter", "No GPU was used: only headers were read"]];
    Section::new("environment", "Device", "", &[text_column(""), text_column("")], rows)
}

/// Shows several models side by side, or one model with the verdict on it.
fn overview(run: &ModelRun, models: &[ModelAnalysis], choice: Option<&ModelChoice>) -> Section {
    let mut columns = vec![
        text_column("Model"),
        plain_number_column("Parameters"),
        plain_number_column("Bits"),
        number_column("Error", Estimated),
        plain_number_column("Download"),
        number_column("Memory", Estimated),
    ];
    if run.on_device {
        columns.push(number_column("Tokens/s at most", Estimated));
    }
    columns.extend(choice.map(|_| text_column("Verdict")));
    let line = |(index, model): (usize, &ModelAnalysis)| {
        let (download, memory) = (Bytes(model.file_bytes), memory_cell(run, &run.headers[index], model));
        let mut cells = row![
            model.name,
            parameter_count(model.parameters),
            Figure(model.bits_per_weight),
            or_dash(model.weight_error.map(Share)),
            download,
            memory
        ];
        if run.on_device {
            cells.push(or_dash(model.decode_tokens_per_sec.map(|bound| Figure(bound.tuned))));
        }
        cells.extend(choice.map(|choice| match &choice.objections[index] {
            Some(objection) => objection.clone(),
            None if choice.model != Some(index) => "not ruled out".to_owned(),
            None if choice.speed_confirmed == Some(false) => {
                "recommended, if an engine is fast enough".to_owned()
            }
            None => "recommended".to_owned(),
        }));
        cells
    };
    let advice = choice
        .map_or("Give a memory budget or a least speed to get a recommendation.", |choice| &choice.message);
    let speeds = if run.on_device {
        " Speeds are upper bounds on decoding with that cache full. An engine may reach less."
    } else {
        ""
    };
    let note = format!(
        "{advice} Error is what the weight formats lose. Memory is the weights, working buffers and any cache for {} tokens.{speeds}",
        run.context
    );
    let rows = models.iter().enumerate().filter(|_| models.len() > 1 || choice.is_some()).map(line).collect();
    Section::new("models", "Which model", &note, &columns, rows)
}

fn memory_cell(run: &ModelRun, facts: &ModelFacts, model: &ModelAnalysis) -> String {
    let more = if run.footprint(facts).is_known() { "" } else { "over " };
    format!("{more}{}", Bytes(model.fit.total_bytes))
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{} s", Figure(seconds)),
        ..7200.0 => format!("{} minutes", Figure(seconds / 60.0)),
        _ => format!("{} hours", Figure(seconds / 3600.0)),
    }
}

fn speed_cells(rate: Option<TokensPerSec>) -> [String; 3] {
    [rate.map(|rate| rate.ceiling), rate.map(|rate| rate.tuned), rate.map(|rate| rate.portable)]
        .map(|rate| or_dash(rate.map(Figure)))
}

fn parameter_count(parameters: u64) -> String {
    match parameters {
        0..1_000_000 => parameters.to_string(),
        1_000_000..999_500_000 => format!("{} million", Figure(parameters as f64 / 1e6)),
        _ => format!("{} billion", Figure(parameters as f64 / 1e9)),
    }
}

fn summary(run: &ModelRun, facts: &ModelFacts, model: &ModelAnalysis) -> Section {
    let mut kind = vec![facts.architecture.clone()];
    kind.extend((facts.layers > 0).then(|| format!("{} layers", facts.layers)));
    kind.extend(
        (facts.experts_used > 0)
            .then(|| format!("{} of {} experts a token", facts.experts_used, facts.experts)),
    );
    kind.retain(|words| !words.is_empty());
    let shards = if facts.files > 1 { format!(" in {} files", facts.files) } else { String::new() };
    let about = if model.kv_cache_approximate { "about " } else { "" };
    let cache = model.kv_cache_bytes.map(|bytes| {
        format!("{about}{} for {} tokens in {}", Bytes(bytes), run.context, run.kv_type_of(facts))
    });
    let cache = match model.kv_cache_bytes {
        _ if !facts.reads_tokens() => String::new(),
        Some(0) => "none".to_owned(),
        _ => cache.unwrap_or_else(|| "not known".to_owned()),
    };
    let container = match facts.container {
        ModelContainer::Gguf => "GGUF",
        ModelContainer::Onnx => "ONNX",
        ModelContainer::Safetensors => "safetensors",
    };
    let download = format!("{} at {} Mbit/s", duration(model.download_seconds), run.download_rate());
    let error = model.weight_error.map_or_else(
        || format!("not known for {}", facts.unknown_formats().join(" and ")),
        |error| {
            format!("{}{}", Share(error), if facts.calibrated { ", with an importance matrix" } else { "" })
        },
    );
    let token = (model.kind == ModelKind::Language)
        .then(|| format!("{} of weights, and the cache", Bytes(model.bytes_per_token)));
    let mut rows = vec![
        row!["Name", facts.title],
        row!["Kind", format!("{}, in {container}", model.kind.in_words())],
        row!["Architecture", kind.join(", ")],
        row![
            "Parameters",
            format!("{} in {} tensors", parameter_count(model.parameters), model.tensor_count)
        ],
        row!["Download", format!("{}{shards}: {download}", Bytes(model.file_bytes))],
        row![
            "Weights",
            format!("{}, at {} bits a weight", Bytes(model.weight_bytes), Figure(model.bits_per_weight))
        ],
        row!["Weight error", error],
        row!["Read for a token", token.unwrap_or_default()],
        row!["KV cache", cache],
    ];
    rows.retain(|row| !row[1].is_empty());
    Section::new("summary", &model.name, "", &[text_column(""), text_column("")], rows)
}

fn fit(run: &ModelRun, facts: &ModelFacts, model: &ModelAnalysis, limits: &Limits) -> Section {
    let fit = &model.fit;
    let budget = run.memory_budget.map_or_else(
        || "none given".to_owned(),
        |bytes| {
            format!(
                "{}: {}",
                Bytes(bytes),
                match fit.within_budget {
                    Some(true) => "it fits",
                    Some(false) => "it does NOT fit",
                    None => "not known to fit",
                }
            )
        },
    );
    let whose = if run.on_device { "on this device" } else { "on every device; most offer more" };
    let (binding, buffer) = (Bytes(limits.binding_bytes()), Bytes(limits.max_buffer_size));
    let verdict = if fit.oversized.is_empty() { "within the limits" } else { "past the limits" };
    let longest = |tokens: u32| match tokens {
        0 => "none fits".to_owned(),
        _ if facts.trained_context == Some(tokens.into()) => {
            format!("{tokens} tokens, all that it was trained on")
        }
        _ => format!("{tokens} tokens"),
    };
    let mut rows = vec![
        row!["Memory", memory_cell(run, facts, model)],
        row![
            "Working buffers",
            fit.working_bytes
                .map_or("not known".to_owned(), |bytes| format!("about {} of that", Bytes(bytes)))
        ],
        row!["Budget", budget],
        row!["Longest context", fit.longest_context.map(longest).unwrap_or_default()],
        row![
            "Layers that fit",
            fit.layers_that_fit.map(|layers| format!("{layers} of {}", facts.layers)).unwrap_or_default()
        ],
        row![
            "Trial allocation",
            fit.allocated.map_or("not tried", |held| if held { "succeeded" } else { "FAILED" })
        ],
        row!["Limits", format!("{binding} a binding and {buffer} a buffer, {whose}")],
        row!["Largest tensor", format!("{}, {verdict}", Bytes(fit.largest_tensor_bytes))],
    ];
    rows.retain(|row| !row[1].is_empty());
    rows.extend(fit.lacks.iter().map(|lack| row!["An engine needs", lack.message]));
    rows.extend(fit.oversized.iter().map(|tensor| {
        let more =
            if tensor.count > 1 { format!(" and {} like it", tensor.count - 1) } else { String::new() };
        let buffers =
            if tensor.buffers > 1 { format!(" in {} buffers", tensor.buffers) } else { String::new() };
        let size = Bytes(tensor.bytes);
        row![
            "Must be split",
            format!("{}{more}: {size} needs {} bindings{buffers}", tensor.name, tensor.bindings)
        ]
    }));
    let note = "Browsers do not tell how much GPU memory is free: give a budget, or ask for a trial allocation. Working buffers are an estimate, and differ by engine.";
    Section::new("fit", "Fit", note, &[text_column(""), text_column("")], rows)
}

fn rates(run: &ModelRun, model: &ModelAnalysis, software: bool) -> Section {
    let lines = [
        (format!("Decode, {} tokens cached", run.context), model.decode_tokens_per_sec),
        (
            "Decode, empty cache".to_owned(),
            model.speed.as_ref().map(|speed| speed.empty_cache_tokens_per_sec),
        ),
        (format!("Prefill, {} tokens", run.prompt_tokens()), model.prefill_tokens_per_sec),
    ];
    let rows = lines
        .into_iter()
        .filter(|(_, rate)| rate.is_some())
        .map(|(work, rate)| std::iter::once(work).chain(speed_cells(rate)).collect())
        .collect();
    let columns = [
        text_column("Work"),
        number_column("Ceiling", Derived),
        number_column("Tuned", Estimated),
        number_column("Portable", Estimated),
    ];
    let note = "These are upper bounds from kernel speed. The ceiling is what the device's roofs allow. Tuned is by our fastest kernels here, and portable by our float kernels that run anywhere. An engine may reach less by many times: it has its own kernels, and also samples each token and waits for it.";
    let untuned = if software { " A software adapter runs only the portable kernels." } else { "" };
    Section::new("speed", "Tokens a second, at most", &format!("{note}{untuned}"), &columns, rows)
}

fn token_time(speed: &ModelSpeed) -> Section {
    let whole: f64 = speed.token_time.iter().map(|part| part.tuned_ns).sum();
    let rows = speed.token_time.iter().map(|part| {
        row![
            display_name(part.part),
            Share(ratio(part.tuned_ns, whole)),
            Nanos(part.tuned_ns),
            Nanos(part.portable_ns)
        ]
    });
    let columns = [
        text_column("Part"),
        number_column("Share", Estimated),
        number_column("Tuned", Estimated),
        number_column("Portable", Estimated),
    ];
    let note = format!(
        "A token takes {} by the tuned kernels, with the cache full. Small dispatches are norms, rotations and sums, each counted at the cost of an empty one.",
        Nanos(whole)
    );
    Section::new("token", "Where a token's time goes", &note, &columns, rows.collect())
}

fn products(speed: &ModelSpeed) -> Section {
    let rows = speed.products.iter().map(|each| {
        let [m, _, k] = each.dimensions;
        let (tuned, portable) = (Nanos(each.tuned_ns), Nanos(each.portable_ns));
        row![
            display_name(each.role),
            each.format,
            format!("{m} × {k}"),
            each.count,
            tuned,
            portable,
            display_name(each.basis)
        ]
    });
    let columns = [
        text_column("Role"),
        text_column("Format"),
        plain_number_column("Shape"),
        plain_number_column("Count"),
        plain_number_column("Tuned"),
        plain_number_column("Portable"),
        text_column("Basis"),
    ];
    let run = speed.trial_run_ns.map(|time| format!(", and really running them all took {}", Nanos(time)));
    let note = format!(
        "The time of one of each. They add up to {}{}. Of the weight bytes, {} had no kernel and were timed as another format, and {} were scaled from another shape.",
        Nanos(speed.products_ns),
        run.unwrap_or_default(),
        Share(speed.estimated_share),
        Share(speed.scaled_share),
    );
    Section::new("products", "A token's matrix products", &note, &columns, rows.collect())
}

fn shares(
    id: &str,
    title: &str,
    model: &ModelAnalysis,
    sizes: impl Iterator<Item = (String, u64)>,
) -> Section {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    let rows = sizes
        .into_iter()
        .map(|(name, bytes)| row![name, Share(ratio(bytes as f64, model.weight_bytes as f64)), Bytes(bytes)]);
    let kind = if id == "types" { "Type" } else { "Role" };
    Section::new(
        id,
        title,
        "",
        &[text_column(kind), plain_number_column("Share"), plain_number_column("Size")],
        rows.collect(),
    )
}

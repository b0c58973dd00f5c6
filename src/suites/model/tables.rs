//! The tables of models.

use super::analysis::{ModelAnalysis, ModelChoice, ModelSpeed, TokensPerSec};
use crate::base::stats::ratio;
use crate::base::table::Basis::{Derived, Estimated};
use crate::base::table::{
    Section, display_name, number_column, or_dash, plain_number_column, row, text_column,
};
use crate::base::units::{Bytes, Figure, Nanos, Share};
use crate::record::model::{ModelFacts, ModelRun};
use crate::record::{Limits, Record};

/// An unusual file could give a table any number of rows, so tables stop here. The JSON holds them all.
const MOST_ROWS: usize = 32;

pub(crate) fn sections(
    record: &Record,
    models: &[ModelAnalysis],
    choice: Option<&ModelChoice>,
) -> Vec<Section> {
    let Some(run) = &record.model else { return Vec::new() };
    let mut all = vec![overview(run, models, choice)];
    for (index, (facts, model)) in run.headers.iter().zip(models).enumerate() {
        let mut own = vec![summary(run, facts, model), fit(run, model, &record.environment.limits)];
        if let Some(speed) = &model.speed {
            own.extend([
                rates(run, model, speed, record.environment.software),
                token_time(speed),
                products(speed),
            ]);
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
        plain_number_column("Download"),
        number_column("Memory", Derived),
    ];
    if run.on_device {
        columns.extend([
            number_column("Ceiling", Derived),
            number_column("Tuned", Estimated),
            number_column("Portable", Estimated),
        ]);
    }
    columns.extend(choice.map(|_| text_column("Verdict")));
    let line = |(index, model): (usize, &ModelAnalysis)| {
        let (download, memory) = (Bytes(model.file_bytes), Bytes(model.fit.total_bytes));
        let mut cells = row![
            model.name,
            parameter_count(model.parameters),
            Figure(model.bits_per_weight),
            download,
            memory
        ];
        if run.on_device {
            cells.extend(speed_cells(model.decode_tokens_per_sec));
        }
        cells.extend(choice.map(|choice| match &choice.objections[index] {
            Some(objection) => objection.clone(),
            None if choice.model == Some(index) => "recommended".to_owned(),
            None => "will do".to_owned(),
        }));
        cells
    };
    let advice = choice
        .map_or("Give a memory budget or a least speed to get a recommendation.", |choice| &choice.message);
    let speeds = if run.on_device {
        " Speeds are decoded tokens a second with that cache full. An engine may reach less."
    } else {
        ""
    };
    let note = format!("{advice} Memory is the weights and a cache of {} tokens.{speeds}", run.context);
    let rows = models.iter().enumerate().filter(|_| models.len() > 1 || choice.is_some()).map(line).collect();
    Section::new("models", "Which model", &note, &columns, rows)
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
    let shards = if facts.files > 1 { format!(" in {} shards", facts.files) } else { String::new() };
    let about = if model.kv_cache_approximate { "about " } else { "" };
    let cache = model
        .kv_cache_bytes
        .map(|bytes| format!("{about}{} for {} tokens in {}", Bytes(bytes), run.context, run.kv_type));
    let mut rows = vec![
        row!["Name", facts.title],
        row!["Architecture", kind.join(", ")],
        row![
            "Parameters",
            format!("{} in {} tensors", parameter_count(model.parameters), model.tensor_count)
        ],
        row!["Download", format!("{}{shards}", Bytes(model.file_bytes))],
        row![
            "Weights",
            format!("{}, at {} bits a weight", Bytes(model.weight_bytes), Figure(model.bits_per_weight))
        ],
        row!["Read for a token", format!("{} of weights, and the cache", Bytes(model.bytes_per_token))],
        row!["KV cache", cache.unwrap_or_else(|| "not known".to_owned())],
    ];
    rows.retain(|row| !row[1].is_empty());
    Section::new("summary", &model.name, "", &[text_column(""), text_column("")], rows)
}

fn fit(run: &ModelRun, model: &ModelAnalysis, limits: &Limits) -> Section {
    let fit = &model.fit;
    let budget = run.memory_budget.map_or_else(
        || "none given".to_owned(),
        |bytes| {
            format!(
                "{}: {}",
                Bytes(bytes),
                if fit.within_budget == Some(true) { "it fits" } else { "it does NOT fit" }
            )
        },
    );
    let whose = if run.on_device { "on this device" } else { "on every device; most offer more" };
    let (binding, buffer) = (Bytes(limits.binding_bytes()), Bytes(limits.max_buffer_size));
    let verdict = if fit.oversized.is_empty() { "within the limits" } else { "past the limits" };
    let mut rows = vec![
        row!["Weights and cache", Bytes(fit.total_bytes)],
        row!["Budget", budget],
        row![
            "Trial allocation",
            fit.allocated.map_or("not made", |held| if held { "succeeded" } else { "FAILED" })
        ],
        row!["Limits", format!("{binding} a binding and {buffer} a buffer, {whose}")],
        row!["Largest tensor", format!("{}, {verdict}", Bytes(fit.largest_tensor_bytes))],
    ];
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
    let note = "Browsers do not tell how much GPU memory is free: give a budget, or ask for a trial allocation. An engine needs working buffers on top of this.";
    Section::new("fit", "Fit", note, &[text_column(""), text_column("")], rows)
}

fn rates(run: &ModelRun, model: &ModelAnalysis, speed: &ModelSpeed, software: bool) -> Section {
    let lines = [
        (format!("Decode, {} tokens cached", run.context), model.decode_tokens_per_sec),
        ("Decode, empty cache".to_owned(), Some(speed.empty_cache_tokens_per_sec)),
        (format!("Prefill, {} tokens", run.prompt_tokens()), model.prefill_tokens_per_sec),
    ];
    let rows = lines
        .into_iter()
        .map(|(work, rate)| std::iter::once(work).chain(speed_cells(rate)).collect())
        .collect();
    let columns = [
        text_column("Work"),
        number_column("Ceiling", Derived),
        number_column("Tuned", Estimated),
        number_column("Portable", Estimated),
    ];
    let note = "The ceiling is what the device's roofs allow. Tuned is by our fastest kernels here, and portable by our float kernels that run anywhere. An engine may reach less: it has its own kernels, and also samples each token and waits for it.";
    let untuned = if software { " A software adapter runs only the portable kernels." } else { "" };
    Section::new("speed", "Tokens a second", &format!("{note}{untuned}"), &columns, rows)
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

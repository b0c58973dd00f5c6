//! The tables of weight formats.

use super::analysis::QuantAnalysis;
use super::recommendation::{Recommendation, already_quantized};
use crate::base::table::Basis::{Derived, Measured};
use crate::base::table::{Section, number_column, or_dash, plain_number_column, row, text_column};
use crate::base::units::{Figure, Gbps, Gflops, Share};
use crate::record::{Arithmetic, Measurement, Subject};
use crate::roofline::AnalysedRecord;
use crate::roofline::tables::{rows, timed};

/// This stands for the error of the format that a tensor is already in, which only its original weights could show.
const AS_STORED: &str = "as stored";

pub(crate) fn sections(
    analysed: AnalysedRecord,
    formats: &[QuantAnalysis],
    recommendations: &[Recommendation],
) -> Vec<Section> {
    let mut shapes = Vec::new();
    for shape in analysed.record.measurements.iter().filter_map(|each| profiled_shape(analysed, each)) {
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }
    shapes
        .into_iter()
        .map(|shape| speed(analysed, formats, recommendations, shape))
        .chain([errors(analysed, formats)])
        .collect()
}

/// Returns the shape of a product that the user asked for, or `None` for an f32 baseline or any other case.
fn profiled_shape(analysed: AnalysedRecord, measurement: &Measurement) -> Option<[u32; 3]> {
    let Subject::Product { format, dimensions } = &measurement.subject else { return None };
    analysed.record.encodings.iter().any(|encoding| encoding.format == *format).then_some(*dimensions)
}

fn speed(
    analysed: AnalysedRecord,
    formats: &[QuantAnalysis],
    recommendations: &[Recommendation],
    shape @ [m, n, k]: [u32; 3],
) -> Section {
    let stored = already_quantized(analysed.record);
    let columns = [
        text_column("Format"),
        number_column("Time", Measured),
        plain_number_column("Bits"),
        number_column(if n == 1 { "Bandwidth" } else { "Arithmetic" }, Derived),
        number_column("Of roof", Derived),
        number_column("Over floor", Derived),
        number_column("Speed-up", Derived),
        number_column(if stored.is_some() { "Added error" } else { "Error" }, Measured),
        text_column("Variant"),
    ];
    let times = |factor: f64| format!("{}×", Figure(factor));
    let rows = rows(
        analysed,
        columns.len(),
        |each| profiled_shape(analysed, each) == Some(shape),
        |each, case| {
            let cells =
                |quant: &QuantAnalysis| {
                    let speedup = quant.profile.compression_speedup;
                    let rate = match n {
                        1 => Gbps(case.shown.gbps).to_string(),
                        _ => Gflops(case.gflops).to_string(),
                    };
                    row![
                        quant.format.to_owned() + if quant.best_trade_off { " *" } else { "" },
                        timed(case),
                        Figure(quant.bits_per_weight),
                        rate,
                        or_dash(case.shown.share_of_roof.map(Share)),
                        or_dash(quant.over_floor.map(times)),
                        or_dash((speedup > 0.0).then(
                            || times(speedup) + if quant.speedup_estimated { " (estimated)" } else { "" }
                        )),
                        match stored == Some(quant.format) {
                            true => AS_STORED.to_owned(),
                            false => Share(quant.error.product_error).to_string(),
                        },
                        quant.variant,
                    ]
                };
            formats
                .iter()
                .find(|quant| quant.id == each.id)
                .map_or_else(|| vec![String::new(); columns.len()], cells)
        },
    );
    let advice = recommendations.iter().find(|advice| advice.dimensions == shape);
    let note = format!(
        "{}The best trade-offs of speed and error are starred. The floor only reads the weights, and the speed-up is over F32.{}",
        advice.map(|advice| advice.message.clone() + " ").unwrap_or_default(),
        stored.map(originals_are_gone).unwrap_or_default(),
    );
    Section::new(
        &format!("quant/{m}x{n}x{k}"),
        &format!("Weight formats at {m} × {n} × {k}"),
        &note,
        &columns,
        rows,
    )
}

fn originals_are_gone(stored: &str) -> String {
    format!(
        " This tensor is already quantized to {stored}, so its original weights are gone. Every error here is on top of {stored}'s own, which is not known."
    )
}

/// Errors barely depend on the shape, so each format's are shown once.
fn errors(analysed: AnalysedRecord, formats: &[QuantAnalysis]) -> Section {
    let columns = [
        text_column("Format"),
        plain_number_column("Size ratio"),
        number_column("RMSE", Measured),
        number_column("Largest", Measured),
        number_column("SQNR", Measured),
        number_column("PSNR", Measured),
        number_column("Product", Measured),
        number_column("Kernel", Measured),
        text_column("Input"),
    ];
    let stored = already_quantized(analysed.record);
    let exact = if stored.is_some() { "none added" } else { "lossless" };
    let decibels =
        |value: Option<f64>| value.map_or_else(|| exact.to_owned(), |value| format!("{value:.1} dB"));
    let mut rows: Vec<Vec<String>> = Vec::new();
    for quant @ QuantAnalysis { format, error, .. } in formats {
        if rows.iter().all(|row| row[0] != *format) {
            let mut row = row![
                format,
                format!("{}×", Figure(quant.size_ratio)),
                Figure(error.rmse),
                Figure(error.max_error),
                decibels(error.sqnr_db),
                decibels(error.psnr_db),
                Share(error.product_error),
                Figure(quant.kernel_error),
                match quant.arithmetic {
                    Arithmetic::F32 => "f32",
                    rounded if rounded.is_integer() => "rounded to int8",
                    _ => "rounded to f16",
                },
            ];
            if stored == Some(*format) {
                row[2..7].fill(AS_STORED.to_owned());
            }
            rows.push(row);
        }
    }
    let source = analysed
        .record
        .encodings
        .first()
        .map(|encoding| format!("{} weights ({})", encoding.weights, encoding.source));
    let note = format!(
        "What encoding does to {}. Kernel error is apart from that: the GPU's largest departure from the exact product of the decoded weights, as a share of the largest output.{}",
        source.unwrap_or_default(),
        stored.map(originals_are_gone).unwrap_or_default(),
    );
    Section::new("quant-errors", "Quantization error", &note, &columns, rows)
}

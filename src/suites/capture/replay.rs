//! What the replays of a capture's costliest kernels say, and their tables.

use serde::Serialize;

use super::analysis::{CaptureAnalysis, DispatchAnalysis, GpuTime};
use super::tables::SAMPLE_NOTE;
use crate::base::stats::ratio;
use crate::base::table::Basis::{Derived, Measured};
use crate::base::table::{Section, display_name, number_column, or_dash, row, text_column};
use crate::base::units::{Nanos, Share};
use crate::record::capture::Capture;
use crate::record::counts::Counts;
use crate::record::replay::Replay;
use crate::record::{Check, CheckStatus, Record};
use crate::roofline::{AnalysedRecord, CaseAnalysis, LaunchCosts, Roofline};
use crate::suites::kernel::verdict::{self, Advice, Limit};

/// A kernel's costliest dispatch, run again alone on the data that it had in the app.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct KernelReplay {
    /// The id of the dispatch.
    pub dispatch: usize,
    /// The median time of a launch in the replay, with a cold cache where the device allows that.
    pub time_ns: f64,
    /// The mean time of the same dispatch in the app, where the GPU may have been at idle clocks. It is null
    /// when the dispatch was never timed alone.
    pub in_app_ns: Option<f64>,
    /// Whether `inAppNs` is scaled from a sample of the launches, and so is an estimate.
    pub in_app_scaled: bool,
    /// What one launch was counted to do. It is null where the shader could not be counted.
    pub counts: Option<Counts>,
    /// The replay's rate over the roof at its intensity.
    pub share_of_roof: f64,
    /// What limits the replay, as in a kernel's verdict.
    pub limit: Limit,
    /// The replay's time over the least that the roofs allow.
    pub speed_up_left: f64,
    pub output: ReplayOutput,
    /// The verdict on the replay, in a few sentences.
    pub summary: String,
    pub advice: Vec<Advice>,
    /// The adapter that ran the replay. A machine with two GPUs may have given the app the other one.
    pub adapter: String,
}

/// How the output of a replay compares with what the dispatch wrote in the app.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ReplayOutput {
    Matched,
    Differed,
    /// The launch in the app changed nothing that could be read, so a match would prove nothing.
    Unchecked,
}

/// This advice is about the keys of a spec, and the user of a capture wrote no spec.
const ADVICE_ABOUT_SPECS: [&str; 4] = ["estimated-bytes", "idle-invocations", "no-flops", "unchecked"];

/// Gives each kernel of the analysis its replay, or the reason why it has none.
pub(crate) fn add_to(analysis: &mut CaptureAnalysis, capture: &Capture) {
    let all = capture.dispatches.iter().enumerate();
    let replays: Vec<_> = all.filter_map(|(id, each)| Some((id, each, each.replay.as_ref()?))).collect();
    let untried = match replays.is_empty() {
        true => "This capture replayed no kernel.",
        false => "Only the costliest kernels are replayed.",
    };
    for kernel in &mut analysis.kernels {
        // A row of `dispatches` may stand for several that differ in their values, and any of them may be the one.
        let pipeline = kernel.dispatches.first().map(|row| capture.dispatches[row.id].pipeline);
        let tried = || replays.iter().filter(|(_, dispatch, _)| Some(dispatch.pipeline) == pipeline);
        let replay = tried().find_map(|&(id, dispatch, replay)| {
            // The row's time covers the whole capture. The sample alone leans to the first frames, at idle clocks.
            let merged =
                |row: &&DispatchAnalysis| row.value_sets > 1 && row.workgroups == Some(dispatch.workgroups);
            let rows = || kernel.dispatches.iter();
            let row = rows().find(|row| row.id == id).or_else(|| rows().find(merged));
            let in_app = row.map_or_else(|| GpuTime::of(&dispatch.timed, capture.step_ns()), |row| row.time);
            KernelReplay::of(id, in_app, replay)
        });
        let reason = tried().find_map(|(_, _, replay)| failure(replay)).filter(|_| replay.is_none());
        kernel.replay_failed = reason.is_some();
        kernel.not_replayed = replay.is_none().then(|| reason.unwrap_or_else(|| untried.to_owned()));
        kernel.replay = replay;
    }
}

/// Why a replay that was tried gave no verdict.
fn failure(replay: &Replay) -> Option<String> {
    let untimed = |run: &Record| {
        run.skipped.first().map_or_else(|| "Its replay gave no time.".to_owned(), |skip| skip.message.clone())
    };
    replay.reason.clone().or_else(|| replay.run.as_deref().map(untimed))
}

impl KernelReplay {
    fn of(dispatch: usize, in_app: Option<GpuTime>, replay: &Replay) -> Option<Self> {
        let run = replay.run.as_deref()?;
        let (roofline, launch) = (Roofline::of(run), LaunchCosts::of(run));
        let analyse = |each| CaseAnalysis::of(each, &run.environment, roofline.as_ref(), &launch);
        let cases: Vec<_> = run.measurements.iter().filter_map(analyse).collect();
        let analysed =
            AnalysedRecord { record: run, roofline: roofline.as_ref(), launch: &launch, cases: &cases };
        let mut verdict = verdict::verdicts(analysed, None).into_iter().next()?;
        let (case, measurement) = (analysed.case(&verdict.id)?, run.measurement(&verdict.id)?);
        verdict.advice.retain(|advice| !ADVICE_ABOUT_SPECS.contains(&advice.code));
        let (output, of_output) = match (&replay.mismatch, measurement.best.check.status) {
            (Some(mismatch), _) => (ReplayOutput::Differed, describe(mismatch)),
            (None, CheckStatus::Passed) => (ReplayOutput::Matched, String::new()),
            (None, _) => (ReplayOutput::Unchecked, String::new()),
        };
        Some(Self {
            dispatch,
            time_ns: case.time.median_ns,
            in_app_ns: in_app.and_then(|time| Some(ratio(time.total_ns?, time.launches as f64))),
            in_app_scaled: in_app.is_some_and(|time| time.scaled),
            counts: measurement.counts.clone(),
            share_of_roof: f64::from(case.roofline?.efficiency) / 100.0,
            limit: verdict.limit,
            speed_up_left: verdict.speed_up_left,
            output,
            summary: verdict.summary.replace(verdict::MAYBE_ANOTHER_JOB, "") + &of_output,
            advice: verdict.advice,
            adapter: run.environment.adapter_name(),
        })
    }
}

fn describe(mismatch: &Check) -> String {
    let first = mismatch.first_wrong.first().map_or_else(String::new, |wrong| {
        format!(" ({} is {}, and was {})", wrong.place, wrong.actual, wrong.expected)
    });
    format!(
        " Its output differs from the app's in {} of {} values{first}. That happens when a result depends on the order of invocations.",
        mismatch.wrong, mismatch.compared
    )
}

/// Engines name their kernels at such length that no room would be left for the findings beside them.
fn shortened(name: &str) -> String {
    const MOST_CHARACTERS: usize = 28;
    name.char_indices()
        .nth(MOST_CHARACTERS)
        .map_or_else(|| name.to_owned(), |(end, _)| format!("{}…", &name[..end]))
}

/// The figures of the replays, and then what they mean. A replay that failed has its reason there.
pub(crate) fn sections(analysis: &CaptureAnalysis) -> [Section; 2] {
    let columns = [
        text_column("Kernel"),
        text_column("Dispatch"),
        number_column("In the app", Measured),
        number_column("Replayed", Measured),
        number_column("Of its roof", Derived),
        text_column("Limit"),
        text_column("Output"),
    ];
    let (mut times, mut findings, mut adapter) = (Vec::new(), Vec::new(), "");
    for kernel in &analysis.kernels {
        let name = &kernel.stats.name;
        if let Some(replay) = &kernel.replay {
            adapter = &replay.adapter;
            let about = if replay.in_app_scaled { "≈" } else { "" };
            times.push(row![
                name,
                replay.dispatch,
                or_dash(replay.in_app_ns.map(|ns| format!("{about}{}", Nanos(ns)))),
                Nanos(replay.time_ns),
                Share(replay.share_of_roof),
                display_name(replay.limit),
                display_name(replay.output)
            ]);
            findings.push(row![shortened(name), replay.summary]);
            findings.extend(replay.advice.iter().map(|advice| row![shortened(name), advice.message]));
        } else if let Some(reason) = kernel.not_replayed.as_ref().filter(|_| kernel.replay_failed) {
            findings.push(row![shortened(name), format!("It was not replayed. {reason}")]);
        }
    }
    let mut replays = analysis.kernels.iter().filter_map(|kernel| kernel.replay.as_ref());
    let sample = if replays.any(|replay| replay.in_app_scaled) { SAMPLE_NOTE } else { "" };
    let note = format!(
        "Each kernel's costliest dispatch was run again alone on {adapter}, with the app's own data. An app can leave the GPU at idle clocks, so only the replay is judged. Its output is compared with the app's.{sample}"
    );
    let finding_columns = [text_column("Kernel"), text_column("Finding")];
    [
        Section::new("capture-replays", "Replayed kernels", &note, &columns, times),
        Section::new("capture-replay-findings", "What the replays show", "", &finding_columns, findings),
    ]
}

//! The facts that the recorder gathered from a running app. They are sums wherever a list would grow without
//! bound.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::frames::CapturedFrames;
use super::is_default;
use super::replay::Replay;

/// Times, counts and sizes are at most this, so that no figure made from them is infinite.
const LARGEST: f64 = 1e18;
/// The recorder follows at most this many devices. The limit matters because the analysis reads all the
/// events once for each device.
pub(crate) const MOST_DEVICES: usize = 256;
/// The recorder follows debug groups this deep. The analysis makes a row for each level.
const DEEPEST_DEBUG_GROUP: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Capture {
    /// Whether compute passes were split, so that each dispatch is timed alone.
    pub detailed: bool,
    pub devices: Vec<CapturedDevice>,
    /// The WGSL of the pipelines.
    pub sources: Vec<String>,
    pub pipelines: Vec<CapturedPipeline>,
    pub dispatches: Vec<CapturedDispatch>,
    /// Render passes, and compute passes that mix pipelines, grouped by label.
    pub passes: Vec<CapturedPass>,
    /// The totals of each activity over the whole capture.
    pub activities: Vec<ActivityTotal>,
    /// The times of the app's first activity and of its last, in milliseconds since the capture began.
    pub active_ms: [f64; 2],
    /// The earliest events. Those past the recorder's limit are counted in `dropped`.
    pub events: Vec<CapturedEvent>,
    pub resources: Vec<ResourceGroup>,
    pub memory: Vec<MemoryPoint>,
    /// What the app repeats, if anything.
    #[serde(default, skip_serializing_if = "is_default")]
    pub frames: Option<CapturedFrames>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub debug_groups: Vec<CapturedDebugGroup>,
    /// The app's own errors, in the order in which they first occurred.
    #[serde(default, skip_serializing_if = "is_default")]
    pub problems: Vec<AppProblem>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sampling: Sampling,
    #[serde(default, skip_serializing_if = "is_default")]
    pub threads: CapturedThreads,
    pub splitting: Splitting,
    pub dropped: Dropped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedDevice {
    pub label: String,
    /// Whether the device has timestamp queries.
    pub timestamps: bool,
    /// The step that the device's timestamps are multiples of. It is 0 when none was read.
    pub step_ns: f64,
    /// The browser's reason for losing the device, unless it was never lost or the app destroyed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<String>,
}

/// Clock readings of whole passes, added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tally {
    pub passes: u64,
    /// The number of dispatches in those passes. A render pass counts as one.
    pub launches: u64,
    pub total_ns: f64,
    /// The least time per launch in any one pass.
    pub least_ns: f64,
    pub greatest_ns: f64,
}

/// Compute pipelines with the same label, source, entry point and constants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedPipeline {
    pub label: String,
    /// The label of the pipeline's shader module.
    pub shader_label: String,
    /// An index into `sources`. It is absent if the source was dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    pub constants: BTreeMap<String, f64>,
    pub launch_count: u64,
    /// The launches in passes that mixed pipelines and were left whole, since only a sample is split.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unsplit_launches: u64,
    /// The readings of the passes that held no other pipeline.
    pub timed: Tally,
}

/// Launches of one pipeline with the same workgroups, sizes and uniform values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedDispatch {
    /// An index into `pipelines`.
    pub pipeline: usize,
    /// For an indirect dispatch, these are the counts of its first launch, once they have been read.
    pub workgroups: [u32; 3],
    pub indirect: bool,
    pub bindings: Vec<CapturedBinding>,
    /// Whether the uniform values and indirect counts of its first launch came back from the GPU.
    pub values_read: bool,
    /// This is present if the dispatch was replayed, or if that was tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    pub launch_count: u64,
    /// The launches that shared a pass with other dispatches, since only a sample of passes is split.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unsplit_launches: u64,
    /// The readings of the passes that held no other dispatch.
    pub timed: Tally,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct CapturedBinding {
    pub group: u32,
    pub binding: u32,
    /// For a buffer, this is the size that is bound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// For a uniform or a very small buffer, these are its contents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<Vec<u32>>,
    /// For a texture, these are the lengths of its sides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Vec<u32>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// The mip levels of a texture that has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<u32>,
    /// For a sampler, this is its magnification filter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedPass {
    pub label: String,
    pub render: bool,
    pub count: u64,
    pub timed: Tally,
    /// Where `label` comes from, if the pass had no label of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub named_by: Option<PassNaming>,
    /// The number of draws in all these render passes, including those in bundles.
    #[serde(default, skip_serializing_if = "is_default")]
    pub draws: Option<u64>,
    /// The width and height of the largest target of these render passes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PassNaming {
    DebugGroup,
    Pipeline,
    Attachments,
}

/// The dispatches and render passes directly in one debug group, without those in the groups inside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedDebugGroup {
    /// The labels of the open groups, with the outermost first. It is empty for the work outside any group.
    pub path: Vec<String>,
    pub launch_count: u64,
    /// The launches in passes that mixed groups and were left whole, since only a sample is split.
    pub unsplit_launches: u64,
    /// The readings of the passes that held the work of no other group.
    pub timed: Tally,
}

/// An error of the app's own, and how often it occurred.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct AppProblem {
    /// The kind, such as `validation-error`, `out-of-memory`, `internal-error`, `uncaught-exception`,
    /// `unhandled-rejection`, `failed-load` or `device-lost`.
    pub code: String,
    pub message: String,
    pub count: u64,
}

/// Counts of the app's frames and workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CapturedThreads {
    /// Those whose work is in the capture, if there are several.
    pub joined: u64,
    /// Those that created a device, and whose work is not in the capture.
    pub left_out: u64,
    /// The workers that the browser gave no way to put a recorder in.
    pub unreached_workers: u64,
}

/// The compute passes that a default capture left whole, because it splits only a sample of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sampling {
    /// The readings of those that mixed pipelines.
    pub mixed_pipelines: Tally,
    /// The summed readings of those that mixed debug groups.
    pub mixed_groups_ns: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Activity {
    Shader,
    Pipeline,
    Compile,
    Upload,
    Submit,
    Gpu,
    Readback,
    Wait,
}

impl Activity {
    pub const ALL: [Self; 8] = [
        Self::Shader,
        Self::Pipeline,
        Self::Compile,
        Self::Upload,
        Self::Submit,
        Self::Gpu,
        Self::Readback,
        Self::Wait,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Shader => "Shader creation",
            Self::Pipeline => "Pipeline creation",
            Self::Compile => "Compiling",
            Self::Upload => "Uploads",
            Self::Submit => "Submits",
            Self::Gpu => "GPU work",
            Self::Readback => "Readbacks",
            Self::Wait => "Waits",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ActivityTotal {
    pub kind: Activity,
    pub count: u64,
    pub bytes: u64,
    /// The time during which at least one was under way. For GPU work, it is the sum of the passes' times.
    pub busy_ms: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedEvent {
    pub kind: Activity,
    pub label: String,
    /// The start, counted from the beginning of the capture. For GPU work, it is the time of the submit.
    pub start_ms: f64,
    pub duration_ms: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu: Option<GpuPlace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct GpuPlace {
    /// An index into `devices`.
    pub device: usize,
    /// When the pass began, on that device's own clock.
    pub begin_ms: f64,
    /// An index into `pipelines`, if the pass used only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<usize>,
    /// The number of times that the device's clock had jumped. Only times with the same number compare.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clock: u32,
}

/// The buffers, or the textures, that were created with one label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResourceGroup {
    pub label: String,
    pub texture: bool,
    pub created_count: u64,
    pub created_bytes: u64,
    /// How many were never destroyed, on a device that was still open at the end.
    pub live_count: u64,
    pub live_bytes: u64,
    pub peak_bytes: u64,
    /// How much the peak rose after the app's first frame.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grown_bytes: u64,
    /// The number of separate occasions, at least a frame or a wait apart, on which it rose.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grown_frames: u64,
}

/// The app's memory over the stretch of time that ends at `atMs`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemoryPoint {
    pub at_ms: f64,
    pub live_bytes: u64,
    pub peak_bytes: u64,
}

/// The cost that the detailed mode added by timing each dispatch in a pass of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Splitting {
    pub added_passes: u64,
    /// The GPU time between the end of one part of a pass and the start of the next.
    pub gap_ns: f64,
    /// The time that splitting took on the app's thread.
    pub host_ms: f64,
}

/// Counts of what is missing from the capture. Launch counts and memory totals are always complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dropped {
    pub events: u64,
    /// Launches whose sizes and values were not kept.
    pub launches: u64,
    pub sources: u64,
    /// Pipelines, passes and resources that were counted under a shared label.
    pub labels: u64,
    /// Passes whose timestamps were never taken or never came back.
    pub untimed_passes: u64,
    /// Passes whose timestamps were impossible, as they are after a refused submit.
    pub rejected_passes: u64,
    /// Calls that the recorder passed on and could not follow.
    pub calls: u64,
}

impl Capture {
    /// Returns the coarsest step of any device's clock.
    pub fn step_ns(&self) -> f64 {
        self.devices.iter().map(|device| device.step_ns).fold(0.0, f64::max)
    }

    /// Says what is wrong with a capture that no recorder could have written, or returns `None` for a sound
    /// one.
    pub fn damage(&self) -> Option<&'static str> {
        if self.devices.len() > MOST_DEVICES {
            return Some("the capture has over 256 devices");
        }
        if self.debug_groups.iter().any(|group| group.path.len() > DEEPEST_DEBUG_GROUP) {
            return Some("the capture has debug groups over 16 deep");
        }
        let known = |pipeline: usize| pipeline < self.pipelines.len();
        let mut places = self.events.iter().filter_map(|event| event.gpu);
        if !self.pipelines.iter().filter_map(|each| each.source).all(|source| source < self.sources.len())
            || !self.dispatches.iter().all(|dispatch| known(dispatch.pipeline))
            || !places.all(|place| place.device < self.devices.len() && place.pipeline.is_none_or(known))
        {
            return Some("the capture names a source, pipeline or device that it does not hold");
        }
        let tallies = (self.pipelines.iter().map(|each| &each.timed))
            .chain(self.dispatches.iter().map(|each| &each.timed))
            .chain(self.passes.iter().map(|each| &each.timed))
            .chain(self.debug_groups.iter().map(|each| &each.timed))
            .chain([&self.sampling.mixed_pipelines]);
        let event_times = |event: &CapturedEvent| {
            [event.start_ms, event.duration_ms, event.gpu.map_or(0.0, |place| place.begin_ms.abs())]
        };
        let mut figures = tallies
            .flat_map(|tally| [tally.total_ns, tally.least_ns, tally.greatest_ns])
            .chain(self.events.iter().flat_map(event_times))
            .chain(self.activities.iter().map(|total| total.busy_ms))
            .chain(self.memory.iter().map(|point| point.at_ms))
            .chain(self.devices.iter().map(|device| device.step_ns))
            .chain(self.active_ms)
            .chain(self.frames.iter().flat_map(CapturedFrames::times))
            .chain([self.sampling.mixed_groups_ns, self.splitting.gap_ns, self.splitting.host_ms]);
        (!figures.all(|figure| (0.0..=LARGEST).contains(&figure)))
            .then_some("the capture has an impossible time")
    }
}

//! What a captured app repeats, and what happened each time.

use serde::{Deserialize, Serialize};

/// What ends one frame and starts the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FrameKind {
    /// A `requestAnimationFrame` callback in which the app submits work.
    Animation,
    /// A buffer arrives from the GPU, as after each token of a language model.
    Readback,
    /// `onSubmittedWorkDone` resolves, or a buffer is mapped for writing.
    Wait,
    /// A task that submitted passes ends, as in an app that a timer or a message drives.
    Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedFrames {
    pub kind: FrameKind,
    /// The number of frames, including those past the limit on `list`.
    pub count: u64,
    /// The earliest frames, in order.
    pub list: Vec<CapturedFrame>,
    /// The times between the first animation frames, from which the display's rate follows.
    pub refresh_gaps_ms: Vec<f64>,
}

/// One animation frame, or one step. GPU work belongs to the frame that submitted it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedFrame {
    /// The time since the capture began.
    pub start_ms: f64,
    pub duration_ms: f64,
    /// The time during which the app's thread was busy.
    pub script_ms: f64,
    /// The time during which the thread was idle and a readback or another wait for the GPU was pending.
    pub wait_ms: f64,
    /// The time during which at least one of the timed passes ran.
    pub gpu_ms: f64,
    /// The time in calls that create shaders and pipelines, and until the browser had compiled them.
    pub compile_ms: f64,
    pub upload_ms: f64,
    pub upload_bytes: u64,
    /// The number of pipelines that were created.
    pub pipelines: u64,
    pub dispatches: u64,
    pub passes: u64,
    pub timed_passes: u64,
    /// The number of `passes` that the recorder added by splitting the app's.
    pub added_passes: u64,
    /// The memory that buffers and textures held when the frame ended.
    pub live_bytes: u64,
}

impl CapturedFrames {
    /// Every time that the frames hold, so that impossible ones can be refused.
    pub fn times(&self) -> impl Iterator<Item = f64> {
        let times = |f: &CapturedFrame| {
            [f.start_ms, f.duration_ms, f.script_ms, f.wait_ms, f.gpu_ms, f.compile_ms, f.upload_ms]
        };
        self.list.iter().flat_map(times).chain(self.refresh_gaps_ms.iter().copied())
    }
}

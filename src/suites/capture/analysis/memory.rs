//! Sums up the app's memory, and finds what grows from frame to frame.

use std::cmp::Reverse;

use serde::Serialize;

use super::sum;
use crate::base::stats::ratio;
use crate::record::capture::{Capture, ResourceGroup};
use crate::record::frames::CapturedFrame;

/// Growth is judged on four quarters of the frames, and each needs at least two.
const FRAMES_FOR_GROWTH: usize = 8;
/// A pool grows in its first few frames. A label that grew in more frames than this may be a leak.
const WARM_UP_RISES: u64 = 3;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemoryUse {
    /// The most memory that buffers and textures held at once.
    pub peak_bytes: u64,
    /// The memory still held at the end by buffers and textures that were never destroyed.
    pub live_bytes: u64,
    pub never_destroyed_count: u64,
    /// How much the memory grows in each frame. It is 0 unless the growth goes on through the capture, and
    /// null with too few frames to tell.
    pub growth_bytes_per_frame: Option<f64>,
    /// The resources grouped by label. Those that keep growing come first, and then the highest peak.
    pub by_label: Vec<ResourceGroup>,
}

/// Takes the least memory in each quarter of the frames, which ignores what a frame frees again. The first
/// quarter holds the warm-up, so the rate comes from the other three.
fn growth(frames: &[CapturedFrame]) -> Option<f64> {
    if frames.len() < FRAMES_FOR_GROWTH {
        return None;
    }
    let length = frames.len() / 4;
    let least = |quarter: &[CapturedFrame]| quarter.iter().map(|frame| frame.live_bytes).min().unwrap_or(0);
    let floors: Vec<u64> = frames.rchunks_exact(length).take(3).map(least).collect();
    let &[last, middle, first] = &floors[..] else { return None };
    Some(if first < middle && middle < last {
        ratio((last - first) as f64, 2.0 * length as f64)
    } else {
        0.0
    })
}

impl MemoryUse {
    pub fn of(capture: &Capture) -> Self {
        let mut memory = Self {
            peak_bytes: capture.memory.iter().map(|point| point.peak_bytes).max().unwrap_or(0),
            live_bytes: sum(capture.resources.iter().map(|group| group.live_bytes)),
            never_destroyed_count: sum(capture.resources.iter().map(|group| group.live_count)),
            growth_bytes_per_frame: capture.frames.as_ref().and_then(|frames| growth(&frames.list)),
            by_label: Vec::new(),
        };
        let mut by_label = capture.resources.clone();
        by_label.sort_by_key(|group| Reverse((memory.leaked_bytes(group), group.peak_bytes)));
        memory.by_label = by_label;
        memory
    }

    /// How much a label grew while the app repeated its work, or 0 if it does not look like a leak.
    pub fn leaked_bytes(&self, group: &ResourceGroup) -> u64 {
        let growing = self.growth_bytes_per_frame.is_some_and(|bytes| bytes > 0.0);
        if growing && group.grown_frames > WARM_UP_RISES { group.grown_bytes } else { 0 }
    }
}

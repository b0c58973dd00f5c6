//! Finds the speed at which a busy device settles, and when it fell to that.

use serde::Serialize;

use crate::base::stats::{median, ratio};
use crate::base::table::Basis::Derived;
use crate::base::table::{Section, number_column, row, text_column};
use crate::base::units::{Gbps, Gflops, Share};
use crate::record::sustained::SustainedPoint;

/// A speed is the median of this many points in a row, so that one stall is no fall.
const SMOOTHED: usize = 3;
/// With fewer points than this, the start and the end cannot be told apart.
const FEWEST_POINTS: usize = 2 * SMOOTHED;
/// A speed has fallen when it is this far below where it began. Steady GPUs wander by less.
const FALL: f64 = 0.05;
/// A speed is steady when the last quarter of the run is within this of the quarter before it.
const STEADY: f64 = 0.03;

#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct SustainedSpeeds {
    /// How long the loads ran.
    pub seconds: f64,
    /// The memory load, in GB/s.
    pub memory: SettledSpeed,
    /// The f32 arithmetic load, in GFLOP/s.
    pub arithmetic: SettledSpeed,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct SettledSpeed {
    /// The speed at the start.
    pub initial: f64,
    /// The median speed in the last quarter of the run.
    pub settled: f64,
    /// When the speed first fell 5% below `initial`. It is null if `settled` is not that low.
    pub fell_at_seconds: Option<f64>,
    /// False if the speed was still changing at the end, so that a longer run may settle elsewhere.
    pub steady: bool,
}

impl SettledSpeed {
    fn of(points: &[SustainedPoint], speed: fn(&SustainedPoint) -> f64) -> Option<Self> {
        let middle = |part: &[SustainedPoint]| median(&part.iter().map(speed).collect::<Vec<_>>());
        let mut quarters = points.rchunks((points.len() / 4).max(SMOOTHED));
        let (settled, before) = (middle(quarters.next()?)?, middle(quarters.next()?)?);
        let initial = middle(&points[..SMOOTHED])?;
        let is_low = |speed: f64| speed < (1.0 - FALL) * initial;
        let fall = points.windows(SMOOTHED).find(|window| window.iter().map(speed).all(is_low));
        let fell_at_seconds = fall.filter(|_| is_low(settled)).map(|window| window[0].at_seconds);
        Some(Self {
            initial,
            settled,
            fell_at_seconds,
            steady: (ratio(settled, before) - 1.0).abs() <= STEADY,
        })
    }
}

impl SustainedSpeeds {
    pub fn of(points: &[SustainedPoint]) -> Option<Self> {
        Some(Self {
            seconds: points.last().filter(|_| points.len() >= FEWEST_POINTS)?.at_seconds,
            memory: SettledSpeed::of(points, |point| point.gbps)?,
            arithmetic: SettledSpeed::of(points, |point| point.gflops)?,
        })
    }
}

pub(crate) fn section(points: &[SustainedPoint], speeds: Option<SustainedSpeeds>) -> Section {
    let Some(SustainedSpeeds { seconds, memory, arithmetic }) = speeds else {
        let short = row!["Not known", "The loads ran too few times to tell. Sustain them for longer."];
        let rows = points.first().map(|_| short).into_iter().collect();
        return Section::new("sustained", "Sustained speed", "", &[text_column(""), text_column("")], rows);
    };
    let line = |name: &str, speed: SettledSpeed, show: fn(f64) -> String| {
        let fall = speed
            .fell_at_seconds
            .map_or("It did not fall".to_owned(), |at| format!("It fell after {at:.0} s"));
        let end = if speed.steady { "." } else { ", and was still changing at the end." };
        row![
            name,
            show(speed.initial),
            show(speed.settled),
            Share(ratio(speed.settled, speed.initial)),
            fall + end
        ]
    };
    let rows = vec![
        line("Memory", memory, |gbps| Gbps(gbps).to_string()),
        line("f32 arithmetic", arithmetic, |gflops| Gflops(gflops).to_string()),
    ];
    let columns = [
        text_column("Load"),
        number_column("At first", Derived),
        number_column("Settled", Derived),
        number_column("Kept", Derived),
        text_column("Course"),
    ];
    let note = format!("The two loads took turns for {seconds:.0} s. A device may slow further after that.");
    Section::new("sustained", "Sustained speed", &note, &columns, rows)
}

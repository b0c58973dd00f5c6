//! Seeded runs with noise, stalls, drift and the stock clock's step, and changes to a real record.

use fastrand::Rng;

use super::{Change, Comparison, ComparisonOutcome};
use crate::record::{CheckStatus, Measurement, Record, RunKind, Subject};
use crate::report::Report;

const STEP_NS: f64 = 65_536.0;
const TRIALS: usize = 2000;

/// A GPU whose speed wanders, read by a clock that rounds each stamp.
struct Gpu {
    random: Rng,
    now_ns: f64,
    /// The logarithm of its slowness.
    level: f64,
    noise: f64,
    wander: f64,
}

impl Gpu {
    fn new(seed: u64, noise: f64, wander: f64) -> Self {
        Self { random: Rng::with_seed(seed), now_ns: 0.0, level: 0.0, noise, wander }
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.random.f64()).ln()).sqrt() * (std::f64::consts::TAU * self.random.f64()).cos()
    }

    /// Times a batch of 110 steps or so, as the sampler does. One in fifty stalls.
    fn sample(&mut self, case: &mut Measurement, launch_ns: f64) {
        let timing = &mut case.best.timing;
        let launches = (110.0 * STEP_NS / launch_ns).ceil();
        self.level += self.wander * self.normal();
        let stall = if self.random.u8(..50) == 0 { self.random.f64() } else { 0.0 };
        let began = self.now_ns;
        self.now_ns += launches * launch_ns * (self.level + self.noise * self.normal() + stall).exp();
        timing.resolution_ns = STEP_NS / launches;
        timing
            .samples_ns
            .push(((self.now_ns / STEP_NS).floor() - (began / STEP_NS).floor()) * STEP_NS / launches);
    }

    fn wait(&mut self) {
        self.now_ns += 3e6 * self.random.f64();
    }

    fn interleaved(&mut self, ratio: f64, samples: usize, threshold: f64) -> Comparison {
        let mut record = Record { threshold: Some(threshold), ..Record::default() };
        for cache in ["cold", "warm"] {
            let [mut base, mut head] = ["base/old", "kernel/new"].map(|side| case(format!("{side}/{cache}")));
            let launch_ns = 5e3 + 1e6 * self.random.f64();
            // The base is ready early.
            (0..2).for_each(|_| self.sample(&mut base, launch_ns));
            for _ in 0..samples {
                self.wait();
                self.sample(&mut base, launch_ns);
                self.sample(&mut head, launch_ns * ratio);
            }
            record.measurements.extend([base, head]);
        }
        self.level = 0.0;
        Comparison::against(&record).unwrap()
    }

    /// Ten roofs and twenty kernels. The run as a whole is off by `shift`, and each case by `scatter` more.
    fn run(&mut self, shift: f64, scatter: f64, last_ratio: f64) -> Record {
        let mut record = Record { kind: RunKind::Quant, created_at: self.now_ns, ..Record::default() };
        let shift = shift * self.normal();
        for index in 0..30 {
            let mut case = case(index.to_string());
            case.subject = if index < 10 { Subject::Compute } else { Subject::Kernel };
            self.level = shift + scatter * self.normal();
            for _ in 0..7 {
                self.wait();
                self.sample(
                    &mut case,
                    17e3 * f64::from(index + 1) * if index == 29 { last_ratio } else { 1.0 },
                );
            }
            record.measurements.push(case);
        }
        record
    }
}

fn case(id: String) -> Measurement {
    Measurement { id, ..Measurement::default() }
}

fn alarms(comparison: &Comparison) -> bool {
    comparison.results.iter().any(|result| matches!(result.verdict, Change::Faster | Change::Slower))
}

#[test]
fn a_kernel_against_itself_raises_under_one_alarm_in_a_hundred_even_with_no_threshold() {
    for (noise, wander) in [(0.0, 0.0), (0.003, 0.001), (0.02, 0.005), (0.002, 0.02), (0.15, 0.0)] {
        for samples in [3, 7, 30] {
            let mut gpu = Gpu::new(1, noise, wander);
            let raised = (0..TRIALS).filter(|_| alarms(&gpu.interleaved(1.0, samples, 0.0))).count();
            assert!(
                raised * 100 < TRIALS,
                "{raised} alarms: noise {noise}, wander {wander}, {samples} samples"
            );
        }
    }
}

#[test]
fn three_percent_more_work_is_found_nineteen_times_in_twenty() {
    let mut gpu = Gpu::new(2, 0.003, 0.002);
    let found = (0..TRIALS).filter(|_| !gpu.interleaved(1.03, 12, 0.01).passed).count();
    assert!(found * 20 >= TRIALS * 19, "{found}");
    let faster = gpu.interleaved(1.0 / 1.05, 12, 0.01).results;
    assert_eq!(faster.iter().map(|each| each.verdict).collect::<Vec<_>>(), [Change::Faster; 2]);
}

#[test]
fn separate_runs_of_thirty_cases_raise_under_one_alarm_in_a_hundred() {
    for (noise, shift, scatter, threshold) in
        [(0.0, 0.0, 0.0, 0.0), (0.003, 0.01, 0.003, 0.01), (0.02, 0.02, 0.01, 0.05), (0.1, 0.03, 0.03, 0.05)]
    {
        let mut gpu = Gpu::new(3, noise, 0.001);
        let mut run = || gpu.run(shift, scatter, 1.0);
        let raised = (0..1000).filter(|_| alarms(&Comparison::of(&run(), &run(), Some(threshold)))).count();
        assert!(raised < 10, "{raised} alarms: noise {noise}, shift {shift}, scatter {scatter}");
    }
}

#[test]
fn one_case_in_thirty_that_is_a_fifth_slower_is_found_through_drift() {
    let mut gpu = Gpu::new(4, 0.003, 0.001);
    let mut verdict =
        || Comparison::of(&gpu.run(0.01, 0.003, 1.0), &gpu.run(0.01, 0.003, 1.2), None).results[29].verdict;
    let found = (0..400).filter(|_| verdict() == Change::Slower).count();
    assert!(found >= 380, "{found}");
}

fn real() -> Record {
    Report::from_json(include_str!("../../../tests/fixtures/reports/format-1-device.json")).unwrap().record
}

/// A later run, in which one case is changed.
fn later(id: &str, change: impl FnOnce(&mut Measurement)) -> Record {
    let mut record = Record { created_at: 1.0, ..real() };
    change(record.measurements.iter_mut().find(|each| each.id == id).unwrap());
    record
}

fn slow(factor: f64) -> impl FnOnce(&mut Measurement) {
    move |each| each.best.timing.samples_ns.iter_mut().for_each(|ns| *ns *= factor)
}

fn matmul(head: &Record, threshold: Option<f64>) -> (Change, bool) {
    let comparison = Comparison::of(&real(), head, threshold);
    (comparison.results.iter().find(|each| each.id == "matmul/f32").unwrap().verdict, comparison.passed)
}

#[test]
fn the_threshold_parts_the_four_verdicts() {
    let verdict = |factor, threshold| matmul(&later("matmul/f32", slow(factor)), threshold);
    assert_eq!(verdict(1.01, None), (Change::Same, true));
    assert_eq!(verdict(1.05, None), (Change::Unclear, true));
    assert_eq!(verdict(1.1, None), (Change::Slower, false));
    assert_eq!(verdict(0.9, None), (Change::Faster, true));
    assert_eq!(verdict(1.1, Some(0.2)), (Change::Same, true));
    assert_eq!(verdict(1.05, Some(0.01)), (Change::Slower, false));
    let unchanged = Comparison::of(&real(), &real(), Some(0.0)).results;
    assert_eq!(
        unchanged.iter().filter(|each| each.verdict == Change::Same).count(),
        real().measurements.len()
    );
}

#[test]
fn a_run_that_drifted_within_itself_is_trusted_less() {
    let mut head = later("matmul/f32", slow(1.1));
    slow(1.15)(head.measurements.last_mut().unwrap());
    assert_eq!(matmul(&head, None), (Change::Unclear, true));
}

#[test]
fn a_built_in_case_of_another_size_is_compared_for_equal_work() {
    let head = later("matmul/f32", |each| {
        each.flops *= 8.0;
        slow(8.0)(each);
    });
    let comparison = Comparison::of(&real(), &head, None);
    let result = comparison.results.iter().find(|each| each.rescaled).unwrap();
    assert!(comparison.passed && (result.ratio - 1.0).abs() < 0.002 && result.drift > 0.1);
    assert_eq!(matmul(&Record { kind: RunKind::Quant, ..head }, None), (Change::Slower, false));
}

#[test]
fn another_device_or_browser_is_flagged_and_fails_nothing() {
    let mut head = later("matmul/f32", slow(2.0));
    head.environment.user_agent = head.environment.user_agent.replace("Chrome/156.0", "Chrome/156.1");
    assert_eq!(matmul(&head, None), (Change::Slower, false));
    head.environment.user_agent = head.environment.user_agent.replace("Chrome/156", "Chrome/157");
    head.environment.vendor = "amd".into();
    assert_eq!(matmul(&head, None), (Change::Slower, true));
    let codes: Vec<_> =
        Comparison::of(&real(), &head, None).warnings.into_iter().map(|each| each.code).collect();
    assert_eq!(codes, ["different-device", "different-browser"]);
}

#[test]
fn missing_cases_are_listed_and_wrong_ones_fail() {
    let renamed = Comparison::of(&real(), &later("matmul/f32", |each| each.id = "new".into()), None);
    assert!(renamed.passed && renamed.only_base == ["matmul/f32"] && renamed.only_head == ["new"]);
    let wrong = Comparison::of(
        &real(),
        &later("matmul/f32", |each| each.best.check.status = CheckStatus::Failed),
        None,
    );
    assert!(!wrong.passed && wrong.wrong == ["matmul/f32"] && wrong.only_base.is_empty());
    assert!(Comparison::against(&real()).is_none());
}

#[test]
fn runs_that_share_only_their_roofs_say_that_no_kernel_was_compared() {
    let kernel_run = |id: &str| {
        let mut record = Record { kind: RunKind::Kernel, ..later("matmul/f32", |each| each.id = id.into()) };
        record.measurements.retain(|each| each.id == id || each.subject.is_about_the_device());
        record
    };
    let warned = |head| {
        let comparison = Comparison::of(&kernel_run("kernel/old"), &kernel_run(head), None);
        comparison.warnings.iter().any(|warning| warning.code == "nothing-in-common")
    };
    assert_eq!([warned("kernel/old"), warned("kernel/renamed")], [false, true]);
}

/// A run of a user's kernel `blur` with these samples, beside the real record's roofs.
fn blur(created_at: f64, samples_ns: &[f64]) -> Record {
    let mut record = later("matmul/f32", |each| {
        each.id = "kernel/blur/cold".into();
        let name = "blur".into();
        each.subject = Subject::User { name, setting: [].into(), estimated_bytes: false, input_bytes: 0 };
        (each.best.timing.samples_ns, each.best.timing.resolution_ns) = (samples_ns.to_vec(), 1.0);
    });
    record.measurements.retain(|each| each.id.starts_with("kernel/") || each.subject.is_about_the_device());
    Record { kind: RunKind::Kernel, created_at, ..record }
}

#[test]
fn the_headline_is_about_the_users_kernel_whatever_the_roofs_did() {
    let mut head = blur(2.0, &[5e3; 7]);
    slow(2.0)(head.measurements.iter_mut().find(|each| each.id == "compute/f32").unwrap());
    let comparison = Comparison::of(&blur(1.0, &[10e3; 7]), &head, None);
    assert!(comparison.results.iter().any(|each| each.background && each.verdict == Change::Slower));
    assert_eq!((comparison.outcome, comparison.passed), (ComparisonOutcome::Faster, true));
    assert_eq!(comparison.headline, "blur is 2.00× as fast, from 10.0 µs to 5.00 µs.");
}

#[test]
fn a_noisy_change_is_not_decided_and_no_case_in_common_does_not_pass() {
    let base = blur(1.0, &[10e3; 7]);
    let noisy = Comparison::of(&base, &blur(2.0, &[9e3, 20.5e3, 47e3]), None);
    assert_eq!(noisy.outcome, ComparisonOutcome::NotDecided);
    assert_eq!(noisy.tables().sections[0].title, "Head against base: not decided");
    let disjoint = Comparison::of(&base, &real(), None);
    assert_eq!((disjoint.outcome, disjoint.passed), (ComparisonOutcome::NothingToCompare, false));
}

#[test]
fn copied_roofs_and_different_work_are_said() {
    let mut head = blur(2.0, &[40e3; 7]);
    for each in &mut head.measurements {
        each.reused = each.subject.is_about_the_device();
        each.flops *= if each.reused { 1.0 } else { 4.0 };
    }
    let comparison = Comparison::of(&blur(1.0, &[10e3; 7]), &head, None);
    assert_eq!((comparison.results.len(), comparison.copied.len()), (1, head.measurements.len() - 1));
    assert!(comparison.headline.ends_with("It does 4.00× the base's work."), "{}", comparison.headline);
    let codes: Vec<_> = comparison.warnings.iter().map(|each| each.code.as_str()).collect();
    assert_eq!(codes, ["copied-roofs", "different-work"]);
    assert_eq!(comparison.conditions[0].label, "Head: Copied roofs, age unknown");
}

#[test]
fn too_few_samples_and_zeros_give_finite_figures_and_no_verdict() {
    for samples in [vec![9e6], vec![0.0, 9e6, 9e6], vec![1e-6, 1e18]] {
        let head = later("matmul/f32", |each| each.best.timing.samples_ns = samples.clone());
        assert!(!serde_json::to_string(&Comparison::of(&real(), &head, None)).unwrap().contains("null"));
        assert!(samples.len() > 1 || matmul(&head, None) == (Change::Unclear, true));
    }
}

//! The steps and cases of a user's kernel.

use super::prepared::PreparedJob;
use super::spec::Setting;
use crate::engine::case::{Case, Variant};
use crate::engine::kernels::fma;
use crate::engine::scale::Scale;
use crate::engine::step::{Sizing, Step, StepCases};
use crate::record::{Arithmetic, Cache, Check, Subject, ids};
use crate::roofline::plan as roofline;

/// The roofs that a kernel is judged against. They include the caches' where it can run both in and out of them.
pub(super) fn roofs(scale: &Scale) -> Vec<Step> {
    let mut steps = roofline::roofs(scale);
    steps.push(Step { reusable: true, ..roofline::workgroup_memory().rough() });
    if scale.rotation_bytes > 0 {
        steps.push(Step { reusable: true, ..roofline::working_sets(scale, 1) });
    }
    steps
}

/// One workgroup of multiply-adds, whose time follows the clock of the GPU's cores and nothing else. It touches too
/// little memory to disturb a cache.
pub(super) fn core_clock(scale: &Scale) -> Case {
    /// This takes about a hundred times as long as a dispatch, whose cost differs between processes.
    const ROUNDS: u32 = 8 * fma::ROUNDS;
    let mut case = fma::case(ids::CORE_CLOCK, Arithmetic::F32, scale.lanes(), ROUNDS, scale.lanes());
    case.variants.truncate(1);
    Case { subject: Subject::Control { of: ids::KERNEL.to_owned() }, ..case }
}

/// The step that times cases in turns. A case whose output was wrong is recorded with no time.
pub(super) fn timing(label: &str, cases: Vec<Case>) -> Step {
    let ids = cases.iter().map(|case| case.id.clone()).collect();
    let build = move |scale: &Scale| {
        let mut cases = cases.clone();
        if scale.rotation_bytes == 0 {
            cases.iter_mut().for_each(without_rotation);
        }
        Ok(StepCases { cases, encoding: None })
    };
    Step { sizing: Sizing::Given, ..Step::new(label, ids, build) }
}

fn case(id: String, prepared: &PreparedJob, setting: &Setting, check: &Check) -> Case {
    let job = &prepared.job;
    Case {
        id,
        subject: Subject::User {
            name: job.name.clone(),
            setting: setting.clone(),
            estimated_bytes: job.bytes.is_none(),
            input_bytes: prepared.input_bytes(),
        },
        flops: job.flops.unwrap_or(0.0),
        bytes: job.bytes.unwrap_or_else(|| prepared.estimated_bytes()),
        working_set_bytes: prepared.working_set_bytes(),
        cache: Cache::Warm,
        variants: vec![Variant {
            prior_check: Some(check.clone()),
            ..prepared.variant.clone().with_resets(&prepared.resets)
        }],
    }
}

/// A warm case, after a cold one where the data can be kept out of the cache.
pub(crate) fn cold_and_warm(role: &str, prepared: &PreparedJob, check: &Check, scale: &Scale) -> Vec<Case> {
    let [mut cold, warm] = ["cold", "warm"]
        .map(|cache| case(format!("{role}{}/{cache}", prepared.job.name), prepared, &Setting::new(), check));
    rotate(&mut cold, scale);
    Some(cold).filter(|case| case.cache == Cache::Cold).into_iter().chain([warm]).collect()
}

/// One setting of a sweep, cold where it can be.
pub(crate) fn setting(prepared: &PreparedJob, setting: &Setting, check: &Check, scale: &Scale) -> Case {
    let mut case = case(ids::setting(&prepared.job.name, setting), prepared, setting, check);
    rotate(&mut case, scale);
    if case.cache == Cache::Warm {
        without_rotation(&mut case);
    }
    case
}

/// A kernel whose inputs are reset is only timed warm, because restoring them brings them into the cache.
fn rotate(case: &mut Case, scale: &Scale) {
    if case.variants[0].resets == 0 {
        scale.rotate(case);
    }
}

fn without_rotation(case: &mut Case) {
    case.cache = Cache::Warm;
    case.variants.iter_mut().for_each(|variant| variant.copies = 0);
}

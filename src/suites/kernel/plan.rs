//! The cases of a user's kernel.

use super::prepared::PreparedJob;
use super::spec::Setting;
use crate::engine::case::Case;
use crate::engine::scale::Scale;
use crate::record::{Cache, Subject, ids};

fn case(id: String, built: &PreparedJob, setting: &Setting) -> Case {
    let job = &built.job;
    Case {
        id,
        subject: Subject::User {
            name: job.name.clone(),
            setting: setting.clone(),
            estimated_bytes: job.bytes.is_none(),
            input_bytes: built.input_bytes(),
        },
        flops: job.flops.unwrap_or(0.0),
        bytes: job.bytes.unwrap_or_else(|| built.estimated_bytes()),
        working_set_bytes: built.working_set_bytes(),
        cache: Cache::Warm,
        variants: vec![built.variant.clone()],
    }
}

/// A warm case, after a cold one where the data can be kept out of the cache.
pub(crate) fn cold_and_warm(role: &str, built: &PreparedJob, scale: &Scale) -> Vec<Case> {
    let [mut cold, warm] = ["cold", "warm"]
        .map(|cache| case(format!("{role}{}/{cache}", built.job.name), built, &Setting::new()));
    scale.rotate(&mut cold);
    Some(cold).filter(|case| case.cache == Cache::Cold).into_iter().chain([warm]).collect()
}

/// One setting of a sweep, cold where it can be.
pub(crate) fn setting(built: &PreparedJob, setting: &Setting, scale: &Scale) -> Case {
    let mut case = case(ids::setting(&built.job.name, setting), built, setting);
    scale.rotate(&mut case);
    if case.cache == Cache::Warm {
        without_rotation(&mut case);
    }
    case
}

pub(crate) fn without_rotation(case: &mut Case) {
    case.cache = Cache::Warm;
    case.variants.iter_mut().for_each(|variant| variant.copies = 0);
}

//! Finds out whether a kernel writes what its base writes, before the two are timed in turns.

use super::examine::{self, CheckSettings};
use super::prepared::PreparedJob;
use super::spec::{BoundResource, Contents, KernelJob};
use crate::base::error::Result;
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::record::{Check, CheckStatus};

/// Records how the outputs compare. Where they cannot be compared, the check is empty and a warning says why.
pub(super) async fn compare_outputs(
    run: &mut Run<'_, impl Device>,
    [kernel, base]: [&PreparedJob; 2],
    settings: CheckSettings,
) -> Result<()> {
    // Both have been launched whole already, so neither needs a trial.
    let settings = CheckSettings { force: true, ..settings };
    let outcome = match shared_outputs(&kernel.job, &base.job) {
        Err(cause) => Err(cause),
        Ok(names) => {
            let mut check = async |own| {
                examine::examine(run, &[&with_reference(own, base, &names)], settings).await?.remove(0)
            };
            let found = check(kernel).await?;
            if found.status == CheckStatus::Failed && check(base).await?.status == CheckStatus::Failed {
                Err("the base gives another output each time that it is launched".to_owned())
            } else {
                Ok(found)
            }
        }
    };
    run.record.against_base = Some(outcome.unwrap_or_else(|cause| {
        let message = format!("The outputs of the kernel and its base were not compared, because {cause}.");
        run.record.warn("outputs-not-compared", message);
        Check::default()
    }));
    Ok(())
}

/// The names of the bindings to compare, or why the two jobs are not the same job.
fn shared_outputs(kernel: &KernelJob, base: &KernelJob) -> Result<Vec<String>, String> {
    let mut results = Vec::new();
    for (own, other) in [(kernel, base), (base, kernel)] {
        let data = own.resources.iter().enumerate().filter(|(_, bound)| !bound.uniform);
        for (place, bound) in data.filter(|(_, bound)| bound.packed_bytes() > 0) {
            let twin = other.place_of(&bound.name);
            let sized_alike =
                twin.filter(|&twin| other.resources[twin].layout.scalars == bound.layout.scalars);
            let alike = sized_alike.filter(|&twin| other.resources[twin].contents == bound.contents);
            match alike {
                None if !own.writes(place) => {
                    return Err(format!("the input `{}` is not the same in both", bound.name));
                }
                Some(twin) if is_result(own, place) && is_result(other, twin) => results.push(bound),
                _ => {}
            }
        }
    }
    // Where the spec says which bindings are outputs, the others may be scratch space that a rewrite uses otherwise.
    let marked = |bound: &&BoundResource| bound.contents == Contents::Poison || bound.expected.is_some();
    if results.iter().any(marked) {
        results.retain(marked);
    }
    if results.is_empty() {
        return Err("they write no binding with the same name, length and first contents".to_owned());
    }
    Ok(results.into_iter().map(|bound| bound.name.clone()).collect())
}

/// Whether the job's last dispatch can write the resource at this place.
fn is_result(job: &KernelJob, place: usize) -> bool {
    let last = job.launches.last().map_or(&[][..], |launch| &launch.slots);
    last.iter().any(|slot| slot.resource == place && slot.access.writes())
}

/// `own`, set to be checked against the named outputs of `base` and against nothing else.
fn with_reference(own: &PreparedJob, base: &PreparedJob, names: &[String]) -> PreparedJob {
    let unchecked = |prepared: &PreparedJob| {
        let mut job = prepared.job.clone();
        job.resources.iter_mut().for_each(|bound| bound.expected = None);
        let (resources, variant) = (prepared.resources.clone(), prepared.variant.clone());
        PreparedJob { job, resources, variant, resets: prepared.resets.clone(), reference: None }
    };
    let mut reference = unchecked(base);
    // Outputs are paired by name, so one without a name is left out.
    let others = reference.job.resources.iter_mut().filter(|bound| !names.contains(&bound.name));
    others.for_each(|bound| bound.name.clear());
    PreparedJob { reference: Some(Box::new(reference)), ..unchecked(own) }
}

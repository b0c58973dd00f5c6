//! What comes before a user's kernel is timed: the browser compiles it, and one launch of it is judged.

use super::prepared::{PreparedJob, ResourceCache};
use super::spec::{Contents, KernelSpec, Setting};
use crate::base::error::{Diagnostic, Error, ErrorCode, Result, SourcePosition};
use crate::engine::case::Variant;
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::record::{Check, CheckStatus, Limits};

/// Numbers of each output that are compared, which is about a second's work.
pub(super) const MOST_COMPARED: u64 = 1 << 24;

/// How a kernel's one checked launch is made and judged.
#[derive(Clone, Copy)]
pub(super) struct CheckSettings {
    pub most_compared: u64,
    pub tolerance: Option<f64>,
    /// Whether to launch it whole without first finding what that would cost.
    pub force: bool,
}

/// Fails with the compiler's errors. They come first, because a spec cannot be judged against a broken shader.
pub(super) async fn compile(device: &mut impl Device, spec: &KernelSpec) -> Result<()> {
    for source in spec.sources() {
        let mut diagnostics = device.diagnose(source.text).await?;
        for diagnostic in &mut diagnostics {
            (diagnostic.file, diagnostic.field) = (source.file.map(str::to_owned), source.field.clone());
        }
        let Some(first) = diagnostics.first() else { continue };
        let describe = |each: &Diagnostic| {
            format!("{}:{}:{}: {}", source.file.unwrap_or("source"), each.line, each.column, each.message)
        };
        let message = diagnostics.iter().map(describe).collect::<Vec<_>>().join("\n");
        let position = (first.line > 0).then_some(SourcePosition { line: first.line, column: first.column });
        let error = Error::new(ErrorCode::CompileError, message).at_field(first.field.clone());
        return Err(Error { position, diagnostics, ..error });
    }
    Ok(())
}

/// One setting of a spec, with its resources made.
pub(super) fn prepare(
    spec: &KernelSpec,
    setting: &Setting,
    limits: &Limits,
    resources: &mut ResourceCache,
) -> Result<PreparedJob> {
    let prepared = PreparedJob::new(spec.job(setting)?, limits, resources)?;
    prepared.check_reference().map(|()| prepared)
}

/// Launches each kernel once from fresh inputs, and judges what it wrote. One that cannot run gives its reason.
pub(super) async fn examine(
    run: &mut Run<'_, impl Device>,
    kernels: &[&PreparedJob],
    checking: CheckSettings,
) -> Result<Vec<Result<Check>>> {
    examine_and_keep(run, kernels, checking, |_, _| {}).await
}

/// The same, and gives `keep` the place and the outputs of each kernel that was not found wrong.
pub(super) async fn examine_and_keep(
    run: &mut Run<'_, impl Device>,
    kernels: &[&PreparedJob],
    checking: CheckSettings,
    mut keep: impl FnMut(usize, Vec<Vec<u8>>),
) -> Result<Vec<Result<Check>>> {
    let mut references = Vec::<&PreparedJob>::new();
    for reference in kernels.iter().filter_map(|prepared| prepared.reference.as_deref()) {
        if references.iter().all(|known| known.job != reference.job) {
            references.push(reference);
        }
    }
    let both = |prepared: &&PreparedJob| [prepared.reading(checking.most_compared), prepared.trial()];
    let variants: Vec<Variant> = kernels.iter().chain(&references).flat_map(both).collect();
    let sampler = &mut run.session.sampler;
    let loaded = sampler.device.load(&variants.iter().collect::<Vec<_>>()).await?;
    let mut read = async |index: usize| {
        let (whole, trial) = (2 * index, 2 * index + 1);
        loaded[whole].clone()?;
        let trial = if loaded[trial].is_ok() { trial } else { whole };
        sampler.launch_once(whole, (!checking.force).then_some(trial), &variants[whole], run.observer).await
    };
    let (mut checks, mut last) = (Vec::new(), (None, Ok(Vec::new())));
    for (index, prepared) in kernels.iter().enumerate() {
        let own = read(index).await;
        let place = references
            .iter()
            .position(|known| Some(&known.job) == prepared.reference.as_ref().map(|own| &own.job));
        if let Some(next) = place.filter(|_| own.is_ok() && place != last.0) {
            last = (
                place,
                read(kernels.len() + next)
                    .await
                    .map_err(|error| error.within("In the reference", "reference")),
            );
        }
        let findings = own.and_then(|own| {
            let reference = last.1.as_ref().map_err(Error::clone)?;
            let findings = prepared.inspect(checking.most_compared, checking.tolerance, &own, reference);
            if findings.check.status != CheckStatus::Failed {
                keep(index, own);
            }
            Ok(findings)
        });
        let unset =
            prepared.job.resources.iter().filter(|bound| bound.uniform && bound.contents == Contents::Random);
        for bound in unset.filter(|bound| bound.layout.any(|scalar| scalar.is_integer())) {
            run.record.warn("random-uniform", format!("The uniform `{}` has no `value`, so its integers are random. If one is a size, the kernel did not do the work that you meant.", bound.name));
        }
        match findings {
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => checks.push(Err(error)),
            Ok(findings) => {
                // In a sweep, a wrong setting has its own reason given, and its flaws would drown the rest.
                let told = kernels.len() == 1 || findings.check.status != CheckStatus::Failed;
                findings
                    .warnings
                    .into_iter()
                    .filter(|_| told)
                    .for_each(|(code, message)| run.record.warn(code, message));
                checks.push(Ok(findings.check));
            }
        }
    }
    Ok(checks)
}

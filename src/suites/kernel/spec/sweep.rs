//! The settings that a spec's sweep stands for.

use super::job::Setting;
use super::problem::refusal;
use super::stage::Stage;
use super::{Amount, KernelSpec};
use crate::base::error::{Error, Result, suggestion};
use crate::wgsl::declarations::Declarations;
use crate::wgsl::token;

/// The limit on the settings that are run.
const MOST_SETTINGS: u64 = 512;
/// The limit on the combinations that constraints are tried on, which takes about a second.
const MOST_COMBINATIONS: u64 = 1 << 16;
/// The limit on settings times dispatches. Each pipeline may take a tenth of a second to compile.
const MOST_PIPELINES: u64 = 4096;

type StageShader<'a> = (Stage<'a>, Declarations<'a>);

impl KernelSpec {
    /// Refuses a sweep that is too large, as far as that can be told without its shaders.
    pub(super) fn check_sweep_size(&self) -> Result<()> {
        let count = self.sweep.values().fold(1u64, |count, values| count.saturating_mul(values.len() as u64));
        if self.constraints.is_empty() {
            self.check_setting_count(count)
        } else if count > MOST_COMBINATIONS {
            let message = format!(
                "The sweep has {count} combinations before its constraints, and the limit is {MOST_COMBINATIONS}."
            );
            Err(Error::bad_input(message).at_field("sweep"))
        } else {
            Ok(())
        }
    }

    fn check_setting_count(&self, count: u64) -> Result<()> {
        let message = if count > MOST_SETTINGS {
            format!("The sweep has {count} settings, and the limit is {MOST_SETTINGS}.")
        } else if count * self.stages().len() as u64 > MOST_PIPELINES {
            format!("The sweep's settings times its dispatches pass the limit of {MOST_PIPELINES}.")
        } else {
            return Ok(());
        };
        Err(Error::bad_input(message).at_field("sweep"))
    }

    /// Every combination of the swept values that meets the constraints.
    pub(crate) fn settings(&self) -> Result<Vec<Setting>> {
        if self.sweep.is_empty() {
            let message =
                "There is nothing to tune. Add a sweep, such as \"sweep\": { \"WG\": [64, 128, 256] }.";
            return Err(Error::bad_input(message).at_field("sweep"));
        }
        let with_shader = |stage| Ok((stage, Declarations::read(Stage::source(&stage)?.text)));
        let stages = self.stages().into_iter().map(with_shader).collect::<Result<Vec<StageShader>>>()?;
        let mut combinations = vec![Setting::new()];
        for (name, amounts) in &self.sweep {
            self.check_swept_name(name, &stages)?;
            let values = swept_values(name, amounts, &stages[0])?;
            let with = |setting: &Setting, value| {
                setting.clone().into_iter().chain([(name.clone(), value)]).collect()
            };
            combinations = combinations
                .iter()
                .flat_map(|setting| values.iter().map(|&value| with(setting, value)))
                .collect();
        }
        let mut settings = Vec::new();
        for setting in combinations {
            if self.meets_constraints(&setting, &stages)? {
                settings.push(setting);
            }
        }
        if settings.is_empty() {
            return Err(refusal("constraints", "no combination of the swept values meets them all"));
        }
        self.check_setting_count(settings.len() as u64).map(|()| settings)
    }

    /// The values that the swept names have outside the sweep, where the spec or its shader gives each one.
    pub(crate) fn own_setting(&self) -> Option<Setting> {
        let stage = self.stages()[0];
        let declarations = Declarations::read(stage.source().ok()?.text);
        let value = |name: &String| {
            let has_default = declarations.get(name).is_some_and(|each| !each.body.is_empty());
            let amount = self.params.get(name).cloned().or(has_default.then(|| name.as_str().into()))?;
            Some((name.clone(), stage.number_at_defaults(&declarations, &amount, name).ok()?))
        };
        self.sweep.keys().map(value).collect()
    }

    /// Refuses a swept name that would change nothing.
    fn check_swept_name(&self, name: &str, stages: &[StageShader]) -> Result<()> {
        let field = format!("sweep.{name}");
        let declared = |keyword| stages.iter().flat_map(move |(_, shader)| shader.all(keyword));
        if declared("const").any(|each| each.name == name) {
            return Err(refusal(
                &field,
                format!("`{name}` is a const in the shader; declare it as an override"),
            ));
        }
        let params =
            self.dispatches.iter().flat_map(|dispatch| dispatch.params.keys()).chain(self.params.keys());
        let known: Vec<_> =
            params.map(String::as_str).chain(declared("override").map(|each| each.name)).collect();
        let mut ids = declared("override").filter_map(|each| each.attribute("id")).flatten();
        let grids: Vec<_> = self.dispatches.iter().map(|dispatch| &dispatch.workgroups).collect();
        let written = || serde_json::json!([self.workgroups, grids, self.params, self.bindings]).to_string();
        if known.contains(&name) || ids.any(|id| *id == name) || token::split(&written()).contains(&name) {
            return Ok(());
        }
        Err(refusal(&field, format!("there is no such param or override.{}", suggestion(name, known))))
    }

    /// Constraints are tried in order, so an earlier one can guard a later one's division.
    fn meets_constraints(&self, setting: &Setting, stages: &[StageShader]) -> Result<bool> {
        for (place, constraint) in self.constraints.iter().enumerate() {
            let field = format!("constraints[{place}]");
            // A constraint may use the constants of any dispatch. The first that knows all its names decides it.
            let mut outcomes = stages.iter().map(|(stage, declarations)| {
                let scope = stage.scope(declarations, setting, None)?;
                scope.params().number(&constraint.as_str().into()).map_err(|problem| problem.at(&field))
            });
            let first = outcomes.next().expect("a spec has at least one stage");
            match first.or_else(|error| outcomes.find_map(Result::ok).ok_or(error)) {
                Ok(0.0) => return Ok(false),
                Ok(1.0) => {}
                Ok(value) => {
                    let cause = format!("it is {value}, and must be a comparison such as \"X * Y <= 256\"");
                    return Err(refusal(&field, cause));
                }
                // A value that its override cannot hold is reported for that one setting, when it is run.
                Err(error) if error.field.as_ref().is_some_and(|field| field.starts_with("sweep.")) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

/// The distinct values of one swept name, which may be arithmetic over the spec's own params.
fn swept_values(name: &str, amounts: &[Amount], (stage, declarations): &StageShader) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    for (place, amount) in amounts.iter().enumerate() {
        let value = stage.number_at_defaults(declarations, amount, &format!("sweep.{name}[{place}]"))?;
        values.extend(Some(value).filter(|value| !values.contains(value)));
    }
    if values.is_empty() { Err(refusal(&format!("sweep.{name}"), "it has no values")) } else { Ok(values) }
}

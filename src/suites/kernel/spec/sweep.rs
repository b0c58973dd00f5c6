//! The settings that a spec's sweep stands for.

use std::collections::BTreeMap;

use super::job::{Layer, Setting};
use super::params::Params;
use super::{KernelSpec, at};
use crate::base::error::{Error, Result, suggestion};
use crate::wgsl::declarations::Module;
use crate::wgsl::shader::ResolvedShader;
use crate::wgsl::token;

impl KernelSpec {
    /// Every combination of the swept values.
    pub fn settings(&self) -> Result<Vec<Setting>> {
        if self.sweep.is_empty() {
            return Err(Error::bad_input(
                "There is nothing to tune. Add a sweep, such as \"sweep\": { \"WG\": [64, 128, 256] }.",
            ));
        }
        let texts: Vec<_> = self
            .stages()
            .iter()
            .flat_map(|stage| self.source_of(stage))
            .map(|source| token::split(source.text))
            .collect();
        let modules: Vec<_> = texts.iter().map(|tokens| Module::read(tokens)).collect();
        let declared =
            |keyword| modules.iter().flat_map(move |module| module.all(keyword)).map(|each| each.name);
        let layers = || [&self.params].into_iter().chain(self.dispatches.iter().map(|stage| &stage.params));
        let known = || layers().flat_map(Layer::keys).map(String::as_str).chain(declared("override"));
        let stage_grids: Vec<_> = self.dispatches.iter().map(|stage| &stage.workgroups).collect();
        let ids =
            modules.iter().flat_map(|module| module.all("override")).filter_map(|each| each.attribute("id"));
        let ids: Vec<&str> = ids.flatten().copied().collect();
        let written =
            serde_json::json!([self.workgroups, stage_grids, self.params, self.bindings]).to_string();
        let (shader, own) = (ResolvedShader::new(&modules[0], BTreeMap::new()), [&self.params]);
        let params = Params::new(&own, &shader);

        let mut settings = vec![Setting::new()];
        for (name, amounts) in &self.sweep {
            let place = format!("sweep.{name}");
            let refuse = at(&place);
            if declared("const").any(|each| each == name) {
                return Err(refuse(format!("`{name}` is a const in the shader; declare it as an override")));
            }
            if known().chain(ids.iter().copied()).all(|each| each != name)
                && !token::split(&written).contains(&name.as_str())
            {
                return Err(refuse(format!(
                    "there is no such param or override.{}",
                    suggestion(name, known())
                )));
            }
            let mut values = Vec::new();
            for amount in amounts {
                let value = params.number(amount).map_err(&refuse)?;
                values.extend(Some(value).filter(|value| !values.contains(value)));
            }
            if values.is_empty() {
                return Err(refuse("it has no values".to_owned()));
            }
            let with = |setting: &Setting, value| {
                setting.clone().into_iter().chain([(name.clone(), value)]).collect()
            };
            settings = settings
                .iter()
                .flat_map(|setting| values.iter().map(|&value| with(setting, value)))
                .collect();
        }
        Ok(settings)
    }
}

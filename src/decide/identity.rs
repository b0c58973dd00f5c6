//! Decides whether two runs were made on the same device, as far as a browser reveals it.

use serde::{Deserialize, Serialize};

use crate::record::{Environment, Warning};

/// The adapter and the browser of a run. Two runs count as being on the same device when these are equal.
///
/// ```
/// fn adapter(contract: &ridgepoint::Contract) -> Option<&str> {
///     Some(&contract.device.as_ref()?.adapter)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Identity {
    /// Every name that the browser gives the adapter.
    pub adapter: String,
    /// The browser with its major version, which decides the shader compiler, and its operating system.
    pub browser: String,
}

impl Identity {
    pub(crate) fn of(environment: &Environment) -> Self {
        let Environment { vendor, architecture, device, description, software, user_agent, .. } = environment;
        let kind = if *software { " (software)" } else { "" };
        let mut names = vec![description.as_str(), vendor, architecture, device];
        names.retain(|name| !name.is_empty());
        let system = user_agent.split(['(', ')']).nth(1).unwrap_or("unknown system");
        // Firefox repeats its full version after the system, and a minor update must not change the identity.
        let system = system.split("; rv:").next().unwrap_or(system);
        Self {
            adapter: if names.is_empty() { environment.adapter_name() } else { names.join(" ") } + kind,
            browser: format!("{} on {system}", environment.browser_name()),
        }
    }

    /// Returns a warning for each way in which this identity differs from a report's. `earlier` says where
    /// this one comes from, such as "base" or "contract".
    pub(crate) fn differences(&self, earlier: &str, report: &Self) -> Vec<Warning> {
        let parts = [
            ("different-device", &self.adapter, &report.adapter),
            ("different-browser", &self.browser, &report.browser),
        ];
        let mut found = Vec::new();
        for (code, then, now) in parts {
            if !then.eq_ignore_ascii_case(now) {
                let message = format!("The {earlier} is from {then}, and this report is from {now}.");
                found.push(Warning { code: code.to_owned(), message, derived: true });
            }
        }
        found
    }
}

//! The process's surroundings, as a value, so that what depends on them can be tested.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

/// Shows a text to the person who runs this process.
pub type Show = Arc<dyn Fn(&str) + Send + Sync>;

/// Environment variables and well-known directories.
#[derive(Clone, Default)]
pub struct Environment {
    /// The variables, by name.
    pub variables: BTreeMap<String, String>,
    /// The user's home directory.
    pub home: Option<PathBuf>,
    /// Where a pod finds its service account's token, CA and namespace.
    pub service_account: Option<PathBuf>,
    /// Gets what a credential plugin writes to stderr, such as a device code, while it runs.
    pub show_login: Option<Show>,
}

impl Environment {
    /// The surroundings of this process.
    pub fn of_process() -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let mut name = name.into_string().ok()?;
            if cfg!(windows) {
                name = name.to_uppercase();
            }
            Some((name, value.into_string().ok()?))
        });
        Self {
            variables: variables.collect(),
            home: std::env::home_dir(),
            service_account: Some("/var/run/secrets/kubernetes.io/serviceaccount".into()),
            show_login: Some(Arc::new(|text: &str| {
                let _ = writeln!(std::io::stderr(), "{text}");
            })),
        }
    }

    /// A variable's value, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }
}

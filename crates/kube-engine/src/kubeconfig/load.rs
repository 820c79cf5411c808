//! Finding kubeconfigs and merging them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Environment;
use super::entry::Entry;
use crate::error::{Failure, FailureKind};

/// The clusters, users and contexts of one or more kubeconfigs. The first definition of a name wins.
#[derive(Clone, Default)]
pub struct Kubeconfig {
    pub(super) description: String,
    pub(super) current_context: Option<String>,
    pub(super) clusters: BTreeMap<String, Entry>,
    pub(super) users: BTreeMap<String, Entry>,
    pub(super) contexts: BTreeMap<String, Entry>,
    pub(super) pod_namespace: Option<String>,
    is_from_list: bool,
}

impl Kubeconfig {
    /// Reads a kubeconfig given as text, a path or a list of paths, or else the one that kubectl would use.
    pub fn load(kubeconfig: Option<&str>, environment: &Environment) -> Result<Self, Failure> {
        match kubeconfig.filter(|given| !given.is_empty()) {
            Some(given) => Self::explicit(given, environment),
            None => Self::ambient(environment),
        }
    }

    /// Whether it was named by a list of paths.
    pub fn is_from_list(&self) -> bool {
        self.is_from_list
    }

    fn explicit(given: &str, environment: &Environment) -> Result<Self, Failure> {
        let line = given.trim();
        let paths = match expand_home(Path::new(line), environment) {
            path if path.exists() => vec![path],
            _ if line.contains(['\n', '{']) || line.contains(": ") => {
                let mut config = Self {
                    description: "the given kubeconfig".to_owned(),
                    ..Self::default()
                };
                return config.add_text(given, None).map(|()| config);
            }
            _ => split(line, environment),
        };
        Self::of_files(&paths)?.ok_or_else(|| {
            if looks_like_path(line) {
                return no_file(FailureKind::MissingFile, &paths);
            }
            // It may be a credential, so it is not shown.
            Failure::new(
                FailureKind::BadConfig,
                "`kubeconfig` is neither an existing file nor a kubeconfig's text",
            )
            .with_remedy("Give a path, or the YAML itself (not in base64)")
        })
    }

    fn ambient(environment: &Environment) -> Result<Self, Failure> {
        let (paths, absent) = match environment.get("KUBECONFIG") {
            Some(list) => (split(list, environment), FailureKind::MissingFile),
            None => (
                vec![expand_home(Path::new("~/.kube/config"), environment)],
                FailureKind::NoConfig,
            ),
        };
        match (Self::of_files(&paths)?, Self::of_pod(environment)?) {
            (Some(files), Some(pod)) if files.clusters.is_empty() => Ok(pod),
            (Some(files), pod) => Ok(Self {
                pod_namespace: pod.and_then(|pod| pod.pod_namespace),
                ..files
            }),
            (None, pod) => pod.ok_or_else(|| no_file(absent, &paths)),
        }
    }

    /// Merges those of the files that exist.
    fn of_files(paths: &[PathBuf]) -> Result<Option<Self>, Failure> {
        let (mut config, mut found) = (
            Self {
                is_from_list: paths.len() > 1,
                ..Self::default()
            },
            Vec::new(),
        );
        for path in paths {
            match std::fs::read_to_string(path) {
                Ok(text) => config.add_text(&text, Some(path))?,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    let message = format!("cannot read kubeconfig {}: {error}", path.display());
                    let remedy = "It must be a file of UTF-8 text that this user may read";
                    return Err(Failure::new(FailureKind::BadConfig, message).with_remedy(remedy));
                }
            }
            found.push(path.display().to_string());
        }
        config.description = format!("kubeconfig {}", found.join(", "));
        Ok((!found.is_empty()).then_some(config))
    }

    fn of_pod(environment: &Environment) -> Result<Option<Self>, Failure> {
        let address = environment
            .get("KUBERNETES_SERVICE_HOST")
            .zip(environment.get("KUBERNETES_SERVICE_PORT"));
        let directory = environment
            .service_account
            .as_ref()
            .filter(|directory| directory.join("token").is_file());
        let Some(((host, port), directory)) = address.zip(directory) else {
            return Ok(None);
        };
        let file = |name| directory.join(name).to_string_lossy().into_owned();
        let host = if host.contains(':') {
            format!("[{host}]")
        } else {
            host.to_owned()
        };
        let cluster = json!({"server": format!("https://{host}:{port}"), "certificate-authority": file("ca.crt")});
        let kubeconfig = json!({
            "current-context": "in-cluster",
            "contexts": [{"name": "in-cluster", "context": {"cluster": "in-cluster", "user": "in-cluster"}}],
            "clusters": [{"name": "in-cluster", "cluster": cluster}],
            "users": [{"name": "in-cluster", "user": {"tokenFile": file("token")}}],
        });
        let mounted = std::fs::read_to_string(file("namespace")).unwrap_or_default();
        let namespace = environment.get("POD_NAMESPACE").unwrap_or(mounted.trim());
        let mut config = Self {
            description: "the pod's service account".to_owned(),
            pod_namespace: Some(namespace.to_owned()).filter(|namespace| !namespace.is_empty()),
            ..Self::default()
        };
        config
            .add_text(&kubeconfig.to_string(), None)
            .map(|()| Some(config))
    }

    fn add_text(&mut self, text: &str, file: Option<&Path>) -> Result<(), Failure> {
        let place = file.map_or_else(
            || self.description.clone(),
            |file| format!("kubeconfig {}", file.display()),
        );
        let unreadable = |why: &str| {
            Failure::new(
                FailureKind::BadConfig,
                format!("failed to parse {place}: {why}"),
            )
        };
        let fields =
            match kube_yaml::document(text).map_err(|error| unreadable(&error.to_string()))? {
                Value::Null => return Ok(()),
                Value::Object(fields) => fields,
                _ => {
                    return Err(unreadable(
                        "it must have the keys `clusters`, `contexts` and `users`",
                    ));
                }
            };
        let root = Entry {
            place,
            file: file.and_then(|file| std::path::absolute(file).ok()),
            fields,
        };
        if self.current_context.is_none() {
            self.current_context = root.text("current-context")?.map(str::to_owned);
        }
        for (kind, known) in [
            ("cluster", &mut self.clusters),
            ("user", &mut self.users),
            ("context", &mut self.contexts),
        ] {
            for (name, entry) in named_entries(&root, kind)? {
                known.entry(name).or_insert(entry);
            }
        }
        Ok(())
    }
}

fn named_entries(root: &Entry, kind: &str) -> Result<BTreeMap<String, Entry>, Failure> {
    let directory = match root.file.as_deref().and_then(Path::parent) {
        Some(directory) => directory.to_owned(),
        None => std::env::current_dir().unwrap_or_default(),
    };
    let list = format!("{kind}s");
    let mut entries = BTreeMap::new();
    for (index, item) in root.list(&list)?.iter().enumerate() {
        let item = root.nested(&format!("{list}[{index}]"), item)?;
        let name = item.text("name")?.unwrap_or_default();
        let mut entry = item.child(kind)?.unwrap_or_default();
        entry.place = format!("{kind} {name:?} in {}", root.place);
        entry.anchor_paths(&directory);
        if entries.insert(name.to_owned(), entry).is_some() {
            return Err(root.wrong(&list, &format!("defines {name:?} twice")));
        }
    }
    Ok(entries)
}

fn split(list: &str, environment: &Environment) -> Vec<PathBuf> {
    let paths = std::env::split_paths(list).filter(|path| !path.as_os_str().is_empty());
    paths.map(|path| expand_home(&path, environment)).collect()
}

fn expand_home(path: &Path, environment: &Environment) -> PathBuf {
    match (path.strip_prefix("~"), &environment.home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn looks_like_path(text: &str) -> bool {
    let endings = [".yaml", ".yml", ".json", ".conf", "config"];
    text.starts_with(['/', '.', '~'])
        || text.contains('\\')
        || endings.iter().any(|ending| text.ends_with(ending))
}

fn no_file(kind: FailureKind, paths: &[PathBuf]) -> Failure {
    let paths: Vec<_> = paths
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    Failure::new(
        kind,
        format!("there is no kubeconfig file at {}", paths.join(" or ")),
    )
}

//! Finding kubeconfigs and merging them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::entry::Entry;
use super::environment::Environment;
use crate::error::{Failure, FailureKind};

const DEFAULT_FILE: &str = ".kube/config";

/// The merged entries of one or more kubeconfigs. The first definition of a name wins.
#[derive(Clone, Default)]
pub(super) struct Contents {
    /// How errors refer to it, such as `kubeconfig /a/b`.
    pub description: String,
    pub current_context: Option<String>,
    pub clusters: BTreeMap<String, Entry>,
    pub users: BTreeMap<String, Entry>,
    pub contexts: BTreeMap<String, Entry>,
    /// The namespace of the pod that we run in.
    pub pod_namespace: Option<String>,
    pub is_from_list: bool,
    pub is_given_as_text: bool,
}

impl Contents {
    /// Reads a kubeconfig given as text, a path or a list of paths.
    pub fn explicit(given: &str, environment: &Environment) -> Result<Self, Failure> {
        let line = given.trim();
        let path = expand_home(Path::new(line), environment);
        let paths = if path.exists() {
            vec![path]
        } else if looks_like_yaml(line) {
            return Ok(Self {
                is_given_as_text: true,
                ..Self::of_text(given, "the given kubeconfig")?
            });
        } else {
            split_paths(line, environment)
        };
        if let Some(contents) = Self::of_files(&paths)? {
            return Ok(contents);
        }
        if looks_like_path(line) {
            return Err(no_file(FailureKind::MissingFile, &paths));
        }
        // It may be a credential, so it is not shown.
        let message = "`kubeconfig` is neither an existing file nor a kubeconfig's text";
        let remedy = "Give a path, or the YAML itself (not in base64)";
        Err(Failure::new(FailureKind::BadConfig, message).with_remedy(remedy))
    }

    /// Reads the kubeconfig that kubectl would use.
    pub fn ambient(environment: &Environment) -> Result<Self, Failure> {
        let variable = environment.get("KUBECONFIG");
        let paths = match variable {
            Some(list) => split_paths(list, environment),
            None => vec![default_file(environment)],
        };
        match (Self::of_files(&paths)?, Self::of_pod(environment)?) {
            (Some(files), Some(pod)) if files.clusters.is_empty() => Ok(pod),
            (Some(files), Some(pod)) => Ok(Self {
                pod_namespace: pod.pod_namespace,
                ..files
            }),
            (Some(files), None) => Ok(files),
            (None, Some(pod)) => Ok(pod),
            (None, None) if variable.is_some() => Err(no_file(FailureKind::MissingFile, &paths)),
            (None, None) => Err(no_file(FailureKind::NoConfig, &paths)),
        }
    }

    fn of_text(text: &str, description: &str) -> Result<Self, Failure> {
        let mut contents = Self {
            description: description.to_owned(),
            ..Self::default()
        };
        contents.add_text(text, None)?;
        Ok(contents)
    }

    /// Merges those of the files that exist. `None` if none does.
    fn of_files(paths: &[PathBuf]) -> Result<Option<Self>, Failure> {
        let mut contents = Self::default();
        let mut found = Vec::new();
        for path in paths {
            match std::fs::read(path).and_then(decode) {
                Ok(text) => contents.add_text(&text, Some(path))?,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    let message = format!("cannot read kubeconfig {}: {error}", path.display());
                    let remedy = "It must be a file of text that this user may read";
                    return Err(Failure::new(FailureKind::BadConfig, message).with_remedy(remedy));
                }
            }
            found.push(path.display().to_string());
        }
        if found.is_empty() {
            return Ok(None);
        }
        contents.description = format!("kubeconfig {}", found.join(", "));
        contents.is_from_list = paths.len() > 1;
        Ok(Some(contents))
    }

    /// The service account of the pod that we run in, if we run in one.
    fn of_pod(environment: &Environment) -> Result<Option<Self>, Failure> {
        let Some(server) = in_cluster_server(environment) else {
            return Ok(None);
        };
        let Some(directory) = &environment.service_account else {
            return Ok(None);
        };
        if !directory.join("token").is_file() {
            return Ok(None);
        }
        let file = |name| directory.join(name).to_string_lossy().into_owned();
        let name = "in-cluster";
        let cluster = json!({"server": server, "certificate-authority": file("ca.crt")});
        let kubeconfig = json!({
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"tokenFile": file("token")}}],
        });
        let mut contents = Self::of_text(&kubeconfig.to_string(), "the pod's service account")?;

        let mounted = std::fs::read_to_string(file("namespace")).unwrap_or_default();
        let namespace = environment.get("POD_NAMESPACE").unwrap_or(mounted.trim());
        if !namespace.is_empty() {
            contents.pod_namespace = Some(namespace.to_owned());
        }
        Ok(Some(contents))
    }

    fn add_text(&mut self, text: &str, file: Option<&Path>) -> Result<(), Failure> {
        let place = match file {
            Some(file) => format!("kubeconfig {}", file.display()),
            None => self.description.clone(),
        };
        let unreadable = |why: &str| {
            Failure::new(
                FailureKind::BadConfig,
                format!("failed to parse {place}: {why}"),
            )
        };
        let document = kube_yaml::document(text).map_err(|error| unreadable(&error.to_string()))?;
        let fields = match document {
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

fn in_cluster_server(environment: &Environment) -> Option<String> {
    let host = environment.get("KUBERNETES_SERVICE_HOST")?;
    let port = environment.get("KUBERNETES_SERVICE_PORT")?;
    if host.contains(':') {
        Some(format!("https://[{host}]:{port}"))
    } else {
        Some(format!("https://{host}:{port}"))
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
        entry.make_paths_absolute(&directory);
        if entries.insert(name.to_owned(), entry).is_some() {
            return Err(root.wrong(&list, &format!("defines {name:?} twice")));
        }
    }
    Ok(entries)
}

fn default_file(environment: &Environment) -> PathBuf {
    if cfg!(windows)
        && let Some(file) = file_in_windows_homes(environment)
    {
        return file;
    }
    expand_home(&Path::new("~").join(DEFAULT_FILE), environment)
}

/// On Windows, kubectl takes the first of three home folders that has a kubeconfig.
fn file_in_windows_homes(environment: &Environment) -> Option<PathBuf> {
    let variable = |name| environment.get(name).map(str::to_owned);
    let on_drive = variable("HOMEDRIVE").zip(variable("HOMEPATH"));
    let on_drive = on_drive.map(|(drive, path)| drive + &path);
    let homes = [variable("HOME"), on_drive, variable("USERPROFILE")];
    let file_in = |home: String| Path::new(&home).join(DEFAULT_FILE);
    let mut files = homes.into_iter().flatten().map(file_in);
    files.find(|file| file.exists())
}

fn split_paths(list: &str, environment: &Environment) -> Vec<PathBuf> {
    let paths = std::env::split_paths(list).filter(|path| !path.as_os_str().is_empty());
    paths.map(|path| expand_home(&path, environment)).collect()
}

fn expand_home(path: &Path, environment: &Environment) -> PathBuf {
    match (path.strip_prefix("~"), &environment.home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn looks_like_yaml(text: &str) -> bool {
    text.contains(['\n', '{']) || text.contains(": ")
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

fn decode(bytes: Vec<u8>) -> std::io::Result<String> {
    kube_yaml::decode(bytes).map_err(std::io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_the_first_home_with_a_kubeconfig_wins() {
        for (with_file, expected) in [
            ("home share profile", Some("home")),
            ("share profile", Some("share")),
            ("profile", Some("profile")),
            ("", None),
        ] {
            let drive = tempfile::tempdir().unwrap();
            let folder = |name: &str| drive.path().join(name);
            for home in with_file.split_whitespace().map(folder) {
                std::fs::create_dir_all(home.join(".kube")).unwrap();
                std::fs::write(home.join(DEFAULT_FILE), "").unwrap();
            }
            let variables = [
                ("HOME", folder("home")),
                ("HOMEDRIVE", drive.path().to_owned()),
                ("HOMEPATH", "/share".into()),
                ("USERPROFILE", folder("profile")),
            ];
            let variables = variables.map(|(name, it)| (name.into(), it.display().to_string()));
            let environment = Environment {
                variables: variables.into(),
                ..Environment::default()
            };
            let expected = expected.map(|home| folder(home).join(DEFAULT_FILE));
            assert_eq!(file_in_windows_homes(&environment), expected, "{with_file}");
        }
    }
}

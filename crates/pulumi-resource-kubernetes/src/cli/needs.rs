//! Whether a project uses Helm or Kustomize, by its stacks' states and by its program's text.

use std::fs;
use std::path::{Path, PathBuf};

use kube_manifests::Reference;
use pulumi_provider::Project;

/// What shows that a project needs a program.
pub(super) struct Signs {
    name: &'static str,
    /// What a user calls one of its resources.
    pub(super) resource: &'static str,
    /// How the type tokens of its resources start, in a state or in Pulumi YAML.
    types: &'static [&'static str],
    /// How the other languages name them.
    mentions: &'static [&'static str],
}

const HELM: Signs = Signs {
    name: "Helm",
    resource: "chart",
    types: &["kubernetes:helm.sh/"],
    mentions: &[
        "helm.v3",
        "helm.v4",
        "Helm.V3",
        "Helm.V4",
        "helm/v3",
        "helm/v4",
        // In a kustomization.
        "helmCharts:",
    ],
};
/// None of these may match Flux's group, `kustomize.toolkit.fluxcd.io`.
const KUSTOMIZE: Signs = Signs {
    name: "Kustomize",
    resource: "kustomization",
    types: &["kubernetes:kustomize:", "kubernetes:kustomize/"],
    mentions: &[
        "kustomize.v2",
        "kustomize/v2",
        "Kustomize.V2",
        "kustomize.Directory",
        "kustomize.NewDirectory",
        "Kustomize.Directory",
        "kubernetes.kustomize import",
        "kubernetes/kustomize\"",
        "kubernetes/kustomize'",
        "Kubernetes.Kustomize;",
    ],
};
const EXTENSIONS: [&str; 12] = [
    "py", "ts", "js", "mjs", "cjs", "go", "cs", "fs", "vb", "java", "yaml", "yml",
];
/// Folders with other people's code. So are hidden ones, and Python's environments.
const LIBRARIES: [&str; 6] = ["node_modules", "vendor", "sdks", "bin", "obj", "target"];
const MAX_DEPTH: usize = 8;
const MAX_FILE_BYTES: u64 = 1 << 20;

impl Signs {
    pub(super) fn of(reference: Reference) -> &'static Self {
        match reference {
            Reference::Helm => &HELM,
            Reference::Kustomize => &KUSTOMIZE,
        }
    }

    /// What shows that the project uses the program, as a clause.
    pub(super) fn find_in(&self, project: &Project) -> Option<String> {
        let is_its_type = |token: &String| self.types.iter().any(|it| token.starts_with(it));
        for stack in &project.stacks {
            if stack.types.iter().any(is_its_type) {
                return Some(format!("the stack {} has a {}", stack.name, self.resource));
            }
        }
        let file = self.find_mention(&project.root, 0)?;
        let file = file.strip_prefix(&project.root).unwrap_or(&file);
        Some(format!("{} uses {}", file.display(), self.name))
    }

    fn find_mention(&self, folder: &Path, depth: usize) -> Option<PathBuf> {
        if depth > MAX_DEPTH || folder.join("pyvenv.cfg").exists() {
            return None;
        }
        for entry in fs::read_dir(folder).ok()?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') || LIBRARIES.contains(&name.as_str()) {
                continue;
            }
            let path = entry.path();
            if entry.file_type().is_ok_and(|it| it.is_dir()) {
                if let Some(found) = self.find_mention(&path, depth + 1) {
                    return Some(found);
                }
            } else if self.is_mentioned_in(&path) {
                return Some(path);
            }
        }
        None
    }

    fn is_mentioned_in(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        let is_source = EXTENSIONS.iter().any(|known| extension == *known)
            && fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
        if !is_source {
            return false;
        }
        let text = fs::read_to_string(path).unwrap_or_default();
        let is_comment = |line: &&str| line.starts_with('#') || line.starts_with("//");
        let mut code = text.lines().map(str::trim).filter(|line| !is_comment(line));
        let names = || self.types.iter().chain(self.mentions);
        code.any(|line| names().any(|name| line.contains(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_program_s_own_code_counts() {
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            HELM.find_mention(dir.path(), 0)
        };
        let chart = "k8s.helm.v4.Chart('a')";
        write("env/pyvenv.cfg", "");
        for name in ["env/a.py", "node_modules/a.js", ".git/a.py", "README.md"] {
            assert_eq!(write(name, chart), None, "{name}");
        }
        assert_eq!(write("a.py", &format!("  # {chart}")), None);
        assert_eq!(write("app/a.py", chart), Some(dir.path().join("app/a.py")));
    }

    #[test]
    fn a_directory_needs_kustomize_and_an_object_of_flux_does_not() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("a.py");
        for (line, is_needed) in [
            ("k8s.kustomize.v2.Directory('a')", true),
            ("from pulumi_kubernetes.kustomize import Directory", true),
            ("type: kubernetes:kustomize/v2:Directory", true),
            ("apiVersion: kustomize.toolkit.fluxcd.io/v1", false),
            (
                "kubernetes:kustomize.toolkit.fluxcd.io/v1:Kustomization",
                false,
            ),
        ] {
            fs::write(&file, line).unwrap();
            assert_eq!(KUSTOMIZE.is_mentioned_in(&file), is_needed, "{line}");
        }
    }
}

//! Whether a project uses Helm, by its stacks' states and by its program's text.

use std::fs;
use std::path::{Path, PathBuf};

use pulumi_provider::Project;

const HELM_TYPES: &str = "kubernetes:helm.sh/";

/// How each language names Helm's resources, and how a kustomization names charts.
const MENTIONS: [&str; 8] = [
    HELM_TYPES,
    "helm.v3",
    "helm.v4",
    "Helm.V3",
    "Helm.V4",
    "helm/v3",
    "helm/v4",
    "helmCharts:",
];
const EXTENSIONS: [&str; 12] = [
    "py", "ts", "js", "mjs", "cjs", "go", "cs", "fs", "vb", "java", "yaml", "yml",
];
/// Folders with other people's code. So are hidden ones, and Python's environments.
const LIBRARIES: [&str; 6] = ["node_modules", "vendor", "sdks", "bin", "obj", "target"];
const MAX_DEPTH: usize = 8;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What shows that the project uses Helm, as a clause.
pub(super) fn sign_of_helm(project: &Project) -> Option<String> {
    for stack in &project.stacks {
        if stack.types.iter().any(|it| it.starts_with(HELM_TYPES)) {
            return Some(format!("the stack {} has a chart", stack.name));
        }
    }
    let file = find_mention(&project.root, 0)?;
    let file = file.strip_prefix(&project.root).unwrap_or(&file);
    Some(format!("{} uses Helm", file.display()))
}

fn find_mention(folder: &Path, depth: usize) -> Option<PathBuf> {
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
            if let Some(found) = find_mention(&path, depth + 1) {
                return Some(found);
            }
        } else if mentions_helm(&path) {
            return Some(path);
        }
    }
    None
}

fn mentions_helm(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_source = EXTENSIONS.iter().any(|known| extension == *known)
        && fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
    if !is_source {
        return false;
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    let is_comment = |line: &&str| line.starts_with('#') || line.starts_with("//");
    let mut code = text.lines().map(str::trim).filter(|line| !is_comment(line));
    code.any(|line| MENTIONS.iter().any(|mention| line.contains(mention)))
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
            find_mention(dir.path(), 0)
        };
        let chart = "k8s.helm.v4.Chart('a')";
        write("env/pyvenv.cfg", "");
        for name in ["env/a.py", "node_modules/a.js", ".git/a.py", "README.md"] {
            assert_eq!(write(name, chart), None, "{name}");
        }
        assert_eq!(write("a.py", &format!("  # {chart}")), None);
        assert_eq!(write("app/a.py", chart), Some(dir.path().join("app/a.py")));
    }
}

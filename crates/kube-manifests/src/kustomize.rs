//! `kustomize build`, of a directory or a Git remote.

use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use plugin_support::url::{self, Url};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::error::{Context, fail};
use crate::process::Command;
use crate::programs::Version;
use crate::scratch::Scratch;
use crate::{Manifest, Program, Programs, Reference, Result, platform, slots};

/// A build that waits for the network gives up its slot, but keeps its open files.
static BUILDS: Semaphore = Semaphore::const_new(16);

const FIRST_FOR_HELM_4: Version = (5, 8, 1);

/// An older kustomize asks for Helm's version with a flag that Helm 4 lacks, and wants to hear 3.
/// Its other commands mean the same to both.
const HELM_4_ADAPTER: &str = r#"#!/bin/sh
if [ "$1" = version ]; then echo v3.0.0; else exec "$ADAPTED_HELM" "$@"; fi
"#;

/// What a build may do beyond kustomize's defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Load files from outside the kustomization's directory.
    pub unrestricted: bool,
    /// Inflate `helmCharts` and run alpha plugins.
    pub helm_and_plugins: bool,
}

/// Builds a directory, or a remote in kustomize's notation.
pub async fn build(
    programs: &Programs,
    target: &str,
    options: Options,
    cancel: &CancellationToken,
) -> Result<Manifest> {
    let kustomize = programs.kustomize().await?;
    let subcommand = if kustomize.is_kubectl {
        "kustomize"
    } else {
        "build"
    };
    let mut command = Command::new(&kustomize.path, subcommand);
    command.switch("load-restrictor=LoadRestrictionsNone", options.unrestricted);
    // What to add to a complaint about Helm.
    let mut remedy = None;
    let mut _adapter = None;
    if options.helm_and_plugins {
        command.args(["--enable-helm", "--enable-alpha-plugins"]);
        match programs.helm().await {
            Ok(helm) if helm.version.0 > 3 && kustomize.version < FIRST_FOR_HELM_4 => {
                if platform::RUNS_SHELL_SCRIPTS {
                    _adapter = Some(adapt(&mut command, &helm)?);
                } else {
                    command.option("helm-command", &helm.path);
                }
                remedy = Some(format!(
                    "{kustomize} is older than {helm}. If the chart is not at fault, use {}, \
                     which `pulumi-resource-kubernetes install --bundle` brings",
                    Reference::Helm
                ));
            }
            Ok(helm) => {
                command.option("helm-command", &helm.path);
            }
            // Most kustomizations have no chart, and build all the same.
            Err(error) => remedy = Some(error.to_string()),
        }
    }
    let argument = hand_login_to_git(&mut command, target);
    command.arg("--").arg(argument);
    let _turn = BUILDS.acquire().await;
    let finished = slots::at_first(command.run("", cancel)).await?;
    if let Some(remedy) = remedy
        && !finished.succeeded
        && finished.complaint().contains("helm")
    {
        fail!("{}\n{remedy}", finished.complaint());
    }
    let text = finished.output()?;
    Manifest::parse(&text, &format!("kustomize build {}", url::display(target)))
}

/// Has an older kustomize run Helm 4 through a script, which lasts as long as the result.
fn adapt(kustomize: &mut Command, helm: &Program) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    let script = scratch.write("helm", HELM_4_ADAPTER)?;
    platform::make_executable(&script).context(script.display())?;
    kustomize.option("helm-command", script);
    kustomize.env("ADAPTED_HELM", &helm.path);
    Ok(scratch)
}

/// A directory as it is, or a Git URL as a browser shows it
/// (`https://host/owner/repo/tree/<ref>/<dir>`) in kustomize's notation.
pub async fn resolve_web_url(target: &str, cancel: &CancellationToken) -> Result<String> {
    if Path::new(target).exists() {
        return Ok(target.to_owned());
    }
    let Some(url) = Url::parse(target) else {
        fail!("{target} is neither a directory nor a Git URL")
    };
    let Some((repository, inside)) = split_repository(url.rest) else {
        return Ok(target.to_owned());
    };
    let remote = format!("{}{repository}", &target[..target.len() - url.rest.len()]);
    let Some(inside) = inside.strip_prefix("tree/") else {
        return Ok(format!("{remote}//{inside}"));
    };
    let listing = list_references(&remote, cancel)
        .await
        .context(format!("cannot list {}", url::display(&remote)))?;
    let (reference, directory) = split_reference(inside, &listing);
    let reference = utf8_percent_encode(reference, NON_ALPHANUMERIC);
    Ok(format!("{remote}//{directory}?ref={reference}"))
}

/// The branches and tags of a remote, each as `<commit>\trefs/<heads or tags>/<name>`.
async fn list_references(remote: &str, cancel: &CancellationToken) -> Result<String> {
    let mut git = Command::new("git", "ls-remote");
    let argument = hand_login_to_git(&mut git, remote);
    git.args(["--heads", "--tags", "--", &argument]);
    git.run("", cancel).await?.output()
}

/// `/owner/repo` and the rest. `None` if the path is already in kustomize's notation.
fn split_repository(path: &str) -> Option<(&str, &str)> {
    if path.contains("//") || path.contains('?') {
        return None;
    }
    let end = match path.find(".git/") {
        Some(suffix) => suffix + ".git".len(),
        None => {
            let (third_slash, _) = path.match_indices('/').nth(2)?;
            third_slash
        }
    };
    Some((&path[..end], &path[end + 1..]))
}

/// Splits `<reference>/<directory>`.
///
/// A branch's name may hold slashes, so only the remote's listing tells where it ends. A commit is
/// not listed, and ends at the first slash.
fn split_reference<'a>(path: &'a str, listing: &str) -> (&'a str, &'a str) {
    let names = listing
        .lines()
        .filter_map(|line| line.splitn(3, '/').nth(2));
    let starts_path = |name: &&str| {
        path.strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let longest_name = names.filter(starts_path).map(str::len).max();
    let end = longest_name
        .or_else(|| path.find('/'))
        .unwrap_or(path.len());
    (&path[..end], path[end..].trim_start_matches('/'))
}

/// Moves the login of an HTTP URL into Git's environment, and returns the URL without it.
fn hand_login_to_git(command: &mut Command, target: &str) -> String {
    command.env("GIT_TERMINAL_PROMPT", "0");
    let Some(url) = Url::parse(target).filter(Url::is_http) else {
        return target.to_owned();
    };
    let Some(login) = url.login() else {
        return target.to_owned();
    };
    // Our setting goes after those that the user has in the environment.
    let count = std::env::var("GIT_CONFIG_COUNT").unwrap_or_default();
    let index: usize = count.parse().unwrap_or(0);
    let key = format!("http.{}/.extraHeader", url.origin());
    let header = format!("Authorization: Basic {}", login.basic());
    command.env("GIT_CONFIG_COUNT", index.saturating_add(1).to_string());
    command.env(&format!("GIT_CONFIG_KEY_{index}"), key);
    command.env(&format!("GIT_CONFIG_VALUE_{index}"), header);
    url.without_login()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn web_urls_split_into_repository_reference_and_directory() {
        assert_eq!(
            split_repository("/o/r/tree/v1/a"),
            Some(("/o/r", "tree/v1/a"))
        );
        assert_eq!(
            split_repository("/group/sub/r.git/a"),
            Some(("/group/sub/r.git", "a"))
        );
        assert_eq!(split_repository("/o/r//a?ref=v1"), None);
        assert_eq!(split_repository("/o/r"), None);
        let listing = "1\trefs/heads/release/1.0\n2\trefs/tags/rel\n";
        assert_eq!(
            split_reference("release/1.0/a/b", listing),
            ("release/1.0", "a/b")
        );
        assert_eq!(split_reference("0123abc/a", listing), ("0123abc", "a"));
        assert_eq!(split_reference("rel", listing), ("rel", ""));
    }
}

//! `kustomize build`, of a directory or a Git remote.

use std::path::Path;

use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::error::{Context, fail};
use crate::process::{self, Flags};
use crate::{Manifest, Programs, Result};
use plugin_support::url::{self, Url};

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
    let mut command = Command::new(&kustomize.path);
    let subcommand = if kustomize.is_kubectl {
        "kustomize"
    } else {
        "build"
    };
    command.arg(subcommand);
    command.switch("load-restrictor=LoadRestrictionsNone", options.unrestricted);
    let mut missing_helm = None;
    if options.helm_and_plugins {
        command.args(["--enable-helm", "--enable-alpha-plugins"]);
        match programs.helm().await {
            Ok(helm) => drop(command.option("helm-command", &helm.path)),
            Err(error) => missing_helm = Some(error),
        }
    }
    let argument = hand_login_to_git(&mut command, target);
    command.arg("--").arg(argument);
    let finished = process::run(&mut command, subcommand, "", cancel).await?;
    if let Some(remedy) = missing_helm
        && !finished.succeeded
        && finished.complaint().contains("helm")
    {
        fail!("{}\n{remedy}", finished.complaint());
    }
    let text = finished.output()?;
    Manifest::parse(&text, &format!("kustomize build {}", url::display(target)))
}

/// A directory as it is, or a Git URL as a browser shows it (`https://host/owner/repo/tree/<ref>/<dir>`) in
/// kustomize's notation.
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
    let mut git = Command::new("git");
    let argument = hand_login_to_git(&mut git, &remote);
    let listing = process::run(
        git.args(["ls-remote", "--heads", "--tags", "--", &argument]),
        "ls-remote",
        "",
        cancel,
    )
    .await;
    let listing = listing
        .and_then(process::Finished::output)
        .context(format!("cannot list {}", url::display(&remote)))?;
    let (reference, directory) = split_reference(inside, &listing);
    let reference =
        percent_encoding::utf8_percent_encode(reference, percent_encoding::NON_ALPHANUMERIC);
    Ok(format!("{remote}//{directory}?ref={reference}"))
}

/// `/owner/repo` and the rest. `None` if the path is already in kustomize's notation.
fn split_repository(path: &str) -> Option<(&str, &str)> {
    if path.contains("//") || path.contains('?') {
        return None;
    }
    let end = path
        .find(".git/")
        .map(|at| at + 4)
        .or_else(|| Some(path.match_indices('/').nth(2)?.0))?;
    Some((&path[..end], &path[end + 1..]))
}

/// A branch's name may hold slashes, so only the remote's listing tells where it ends. A commit is not listed.
fn split_reference<'a>(path: &'a str, listing: &str) -> (&'a str, &'a str) {
    let names = listing
        .lines()
        .filter_map(|line| line.splitn(3, '/').nth(2));
    let leads = |name: &&str| {
        path.strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let end = names
        .filter(leads)
        .map(str::len)
        .max()
        .or_else(|| path.find('/'))
        .unwrap_or(path.len());
    (&path[..end], path[end..].trim_start_matches('/'))
}

/// Moves the login of an HTTP URL into Git's environment, and returns the URL without it.
fn hand_login_to_git(command: &mut Command, target: &str) -> String {
    command.env("GIT_TERMINAL_PROMPT", "0");
    let Some((url, login)) = Url::parse(target)
        .filter(Url::is_http)
        .and_then(|url| Some((url, url.login()?)))
    else {
        return target.to_owned();
    };
    let count: usize = std::env::var("GIT_CONFIG_COUNT")
        .ok()
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);
    command.env("GIT_CONFIG_COUNT", (count + 1).to_string());
    command.env(
        format!("GIT_CONFIG_KEY_{count}"),
        format!("http.{}/.extraHeader", url.origin()),
    );
    command.env(
        format!("GIT_CONFIG_VALUE_{count}"),
        format!("Authorization: Basic {}", login.basic()),
    );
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

//! Credential plugins. What one writes to stdout is a credential, so no message ever quotes it.

use std::io::ErrorKind;
use std::time::Duration;

use jiff::Timestamp;
use plugin_support::platform;
use plugin_support::process::{self, Cause, Options, Output, OutputLimit, ShowText};
use serde_json::Value;

use super::credential::{Credential, authorization};
use crate::error::{Failure, FailureKind};
use crate::json::text;
use crate::kubeconfig::Exec;
use crate::transport::Identity;

/// Long enough for a person to finish a login in the browser.
const TIME_LIMIT: Duration = Duration::from_secs(180);
/// How much of the end of stderr an error quotes, in bytes.
const STDERR_SHOWN: usize = 4000;
/// What a plugin in Go prints for a time that it has not set.
const UNSET_TIME: &str = "0001-01-01T00:00:00Z";

const OPTIONS: Options<'static> = Options {
    label: "(credential plugin)",
    input: None,
    time_limit: Some(TIME_LIMIT),
    output_limit: OutputLimit::CutAt(1 << 20),
    stderr_wait: Duration::from_millis(200),
    cancel: None,
};

/// Runs the plugin, and once more if it exits with an error. `show` gets its stderr as it comes.
pub(super) async fn run(plugin: &Exec, show: ShowText<'_>) -> Result<Credential, Failure> {
    let mut output = run_once(plugin, show).await?;
    if !output.status.success() {
        output = run_once(plugin, show).await?;
    }
    if !output.status.success() {
        let problem = format!("failed ({})", output.status);
        return Err(failure(plugin, &problem, &output.stderr));
    }
    let document =
        kube_yaml::document(&String::from_utf8_lossy(&output.stdout)).unwrap_or_default();
    match ExecCredential::read(&document, &plugin.api_version) {
        Ok(printed) => printed.to_credential(),
        Err(problem) => Err(failure(plugin, problem, &output.stderr)),
    }
}

async fn run_once(plugin: &Exec, show: ShowText<'_>) -> Result<Output, Failure> {
    let mut command = platform::command(&plugin.command);
    command
        .args(&plugin.args)
        .envs(plugin.env.iter().cloned())
        .env("KUBERNETES_EXEC_INFO", plugin.info()?.to_string());
    process::run_showing_stderr(&mut command, OPTIONS, show)
        .await
        .map_err(|unfinished| did_not_finish(plugin, &unfinished))
}

fn did_not_finish(plugin: &Exec, unfinished: &process::Failure) -> Failure {
    match &unfinished.cause {
        Cause::Start(error) if error.kind() == ErrorKind::NotFound => {
            let hint = plugin.install_hint.as_deref();
            let remedy = hint.unwrap_or("Install it, or put it on PATH").trim();
            failure(plugin, "was not found", &[]).with_remedy(remedy)
        }
        Cause::TimedOut => {
            let problem = format!("did not finish in {} seconds", TIME_LIMIT.as_secs());
            let message = failure(plugin, &problem, &unfinished.stderr).message;
            Failure::new(FailureKind::StalledLogin, message)
        }
        other => failure(plugin, &other.to_string(), &unfinished.stderr),
    }
}

fn failure(plugin: &Exec, problem: &str, stderr: &[u8]) -> Failure {
    let mut message = format!("the credential plugin `{}` {problem}", plugin.command);
    let tail = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(STDERR_SHOWN)..]);
    let said = tail.trim().trim_end_matches('.');
    if !said.is_empty() {
        message += &format!(": {said}");
    }
    Failure::new(FailureKind::Credentials, message)
}

/// The `status` of what a plugin printed.
struct ExecCredential<'a> {
    token: Option<&'a str>,
    certificate_and_key: Option<(&'a str, &'a str)>,
    expires: Option<Timestamp>,
}

impl<'a> ExecCredential<'a> {
    /// The error completes the sentence "the credential plugin …".
    fn read(document: &'a Value, api_version: &str) -> Result<Self, &'static str> {
        // As with client-go, the kind may be left out, but not the version.
        let kind = type_field(document, "kind");
        if !document.is_object() || !matches!(kind, "" | "ExecCredential") {
            return Err("did not print an ExecCredential, and nothing else");
        }
        if type_field(document, "apiVersion") != api_version {
            return Err("answered with another apiVersion than the kubeconfig gives it");
        }
        let field = |key: &str| {
            document["status"][key]
                .as_str()
                .filter(|text| !text.is_empty())
        };
        let expires = match field("expirationTimestamp") {
            None | Some(UNSET_TIME) => None,
            Some(time) => Some(time.parse().map_err(|_| "gave an invalid expiry time")?),
        };
        let token = field("token");
        let certificate_and_key = match (field("clientCertificateData"), field("clientKeyData")) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err("gave only one of a certificate and its key"),
        };
        if token.is_none() && certificate_and_key.is_none() {
            return Err("gave neither a token nor a certificate and key");
        }
        Ok(Self {
            token,
            certificate_and_key,
            expires,
        })
    }

    fn to_credential(&self) -> Result<Credential, Failure> {
        let identity = match self.certificate_and_key {
            Some((certificate, key)) => {
                Some(Identity::from_pem(certificate.as_bytes(), key.as_bytes())?)
            }
            None => None,
        };
        let authorization = match self.token {
            Some(token) => Some(authorization("Bearer", token)?),
            None => None,
        };
        Ok(Credential {
            authorization,
            identity,
            expires: self.expires,
        })
    }
}

/// client-go finds `kind` and `apiVersion`, and no other key, whatever their case.
fn type_field<'a>(document: &'a Value, name: &str) -> &'a str {
    let mut members = document.as_object().into_iter().flatten();
    let found = members.find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map_or("", |(_, value)| text(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_time_that_was_never_set_is_no_expiry() {
        let status = json!({"token": "t", "expirationTimestamp": "0001-01-01T00:00:00Z"});
        let reply = json!({"apiVersion": "v", "status": status});
        assert_eq!(ExecCredential::read(&reply, "v").unwrap().expires, None);
    }

    #[test]
    fn a_reply_is_read_as_client_go_reads_it() {
        let status = json!({"token": "t"});
        let half = json!({"token": "t", "clientKeyData": "k"});
        for (reply, is_accepted) in [
            (
                json!({"kind": "ExecCredential", "apiVersion": "v", "status": status}),
                true,
            ),
            (json!({"apiVersion": "v", "status": status}), true),
            (json!({"APIVersion": "v", "status": status}), true),
            (
                json!({"kind": "", "apiVersion": "v", "status": status}),
                true,
            ),
            (
                json!({"kind": "Secret", "apiVersion": "v", "status": status}),
                false,
            ),
            (json!({"kind": "ExecCredential", "status": status}), false),
            (json!({"apiVersion": "v", "status": half}), false),
            (json!({"apiVersion": "v"}), false),
            (json!("t"), false),
        ] {
            assert_eq!(
                ExecCredential::read(&reply, "v").is_ok(),
                is_accepted,
                "{reply}"
            );
        }
    }
}

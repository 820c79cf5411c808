//! Credential plugins. What one writes to stdout is a credential, so no message ever quotes it.

use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::{Credential, header};
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::user::Exec;
use crate::transport::Identity;

/// Long enough for a person to finish a login in the browser.
const TIME_LIMIT: Duration = Duration::from_secs(180);
const OUTPUT_LIMIT: u64 = 1 << 20;
const STDERR_SHOWN: usize = 4000;

pub(super) async fn run(plugin: &Exec) -> Result<Credential, Failure> {
    let failed = |what: &str| {
        Failure::new(
            FailureKind::Credentials,
            format!("the credential plugin `{}` {what}", plugin.command),
        )
    };
    let spawned = Command::new(&plugin.command)
        .args(&plugin.args)
        .envs(plugin.env.iter().cloned())
        .env("KUBERNETES_EXEC_INFO", plugin.info()?.to_string())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn();
    let mut child = spawned.map_err(|error| match error.kind() {
        ErrorKind::NotFound => failed("was not found").with_remedy(
            plugin
                .install_hint
                .as_deref()
                .map_or("Install it, or put it on PATH", str::trim),
        ),
        _ => failed(&format!("could not be started: {error}")),
    })?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let (out, err) = child
        .stdout
        .take()
        .zip(child.stderr.take())
        .ok_or_else(|| failed("has no output"))?;
    let finished = tokio::time::timeout(TIME_LIMIT, async {
        let read_stdout = async { out.take(OUTPUT_LIMIT).read_to_end(&mut stdout).await };
        let finish =
            async { tokio::try_join!(read_stdout, child.wait()).map(|(_, status)| status) };
        let read_stderr = async { err.take(OUTPUT_LIMIT).read_to_end(&mut stderr).await };
        tokio::pin!(finish, read_stderr);
        // A browser or helper that the plugin started can hold stderr open long after the plugin is done.
        tokio::select! {
            _ = &mut read_stderr => finish.await,
            status = &mut finish => {
                let _ = tokio::time::timeout(Duration::from_millis(200), read_stderr).await;
                status
            }
        }
    });
    let problem = match finished.await {
        Ok(Ok(status)) if status.success() => match credential(&stdout, &plugin.api_version) {
            Ok(credential) => return credential,
            Err(problem) => problem.to_owned(),
        },
        Ok(Ok(status)) => format!("failed ({status})"),
        Ok(Err(error)) => format!("failed ({error})"),
        Err(_) => format!("did not finish in {} seconds", TIME_LIMIT.as_secs()),
    };
    let said = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(STDERR_SHOWN)..]);
    Err(match said.trim().trim_end_matches('.') {
        "" => failed(&problem),
        said => failed(&format!("{problem}: {said}")),
    })
}

/// The outer error says how the output is malformed; the inner one, why what it holds cannot be used.
fn credential(
    stdout: &[u8],
    api_version: &str,
) -> Result<Result<Credential, Failure>, &'static str> {
    let output = kube_yaml::document(&String::from_utf8_lossy(stdout)).unwrap_or(Value::Null);
    if output["kind"] != "ExecCredential" {
        return Err("did not print an ExecCredential, and nothing else");
    }
    if output["apiVersion"] != api_version {
        return Err("answered with another apiVersion than the kubeconfig gives it");
    }
    let field = |key: &str| {
        output["status"][key]
            .as_str()
            .filter(|text| !text.is_empty())
    };
    let expires = field("expirationTimestamp")
        .map(str::parse)
        .transpose()
        .map_err(|_| "gave an invalid expiry time")?;
    let (token, pair) = (
        field("token"),
        field("clientCertificateData").zip(field("clientKeyData")),
    );
    if token.is_none() && pair.is_none() {
        return Err("gave neither a token nor a certificate and key");
    }
    let identity =
        pair.map(|(certificate, key)| Identity::from_pem(certificate.as_bytes(), key.as_bytes()));
    Ok(identity.transpose().and_then(|identity| {
        Ok(Credential {
            authorization: token.map(|token| header("Bearer", token)).transpose()?,
            identity,
            expires,
        })
    }))
}

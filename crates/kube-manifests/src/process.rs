//! Runs Helm, Kustomize and Git with this crate's limits, and reads what they print as text.

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use kube_yaml::MAX_BYTES;
use plugin_support::process::{self, Cause, Options, OutputLimit};
use plugin_support::url;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::error::{Context, Error, Result};

/// How long stderr is still read once a program has ended.
const STDERR_WAIT: Duration = Duration::from_secs(2);

/// What a program printed, and whether it succeeded.
pub(crate) struct Finished {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// The standard output of a success, or the program's complaint.
    pub(crate) fn output(self) -> Result<String> {
        if self.succeeded {
            Ok(self.stdout)
        } else {
            Err(Error::new(self.complaint()))
        }
    }

    /// The program's last word, without the log lines before it.
    pub(crate) fn complaint(&self) -> &str {
        let stderr = self.stderr.trim();
        let error = stderr
            .strip_prefix("Error: ")
            .or_else(|| Some(stderr.split_once("\nError: ")?.1));
        let error = error
            .unwrap_or(stderr)
            .trim_end_matches("Use --debug flag to render out invalid YAML")
            .trim();
        if error.is_empty() {
            "the program failed without a message"
        } else {
            error
        }
    }
}

/// Flags that keep a user's text from being read as anything but their value.
pub(crate) trait Flags {
    /// Adds `--name=value`, unless the value is empty.
    fn option(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self;
    /// Adds `--name` if `on`.
    fn switch(&mut self, name: &str, on: bool) -> &mut Self;
}

impl Flags for Command {
    fn option(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        let mut flag = OsString::from(format!("--{name}="));
        flag.push(&value);
        self.args((!value.as_ref().is_empty()).then_some(flag))
    }

    fn switch(&mut self, name: &str, on: bool) -> &mut Self {
        self.args(on.then(|| format!("--{name}")))
    }
}

/// Runs a program to its end, or asks it to stop when the caller cancels.
///
/// `label` follows the program's name in the trace, so it must not be a user's text.
pub(crate) async fn run(
    command: &mut Command,
    label: &str,
    input: &str,
    cancel: &CancellationToken,
) -> Result<Finished> {
    let program = command.as_std().get_program().display().to_string();
    let options = Options {
        label,
        input: Some(input.as_bytes()),
        time_limit: None,
        output_limit: OutputLimit::FailAbove(MAX_BYTES),
        stderr_wait: STDERR_WAIT,
        cancel: Some(cancel),
    };
    let output = process::run(command, options)
        .await
        .map_err(|failure| explain(&program, failure.cause))?;
    let stdout =
        String::from_utf8(output.stdout).context(format!("the output of {program} is not text"))?;
    Ok(Finished {
        succeeded: output.status.success(),
        stdout,
        stderr: url::without_logins(&String::from_utf8_lossy(&output.stderr)),
    })
}

fn explain(program: &str, cause: Cause) -> Error {
    Error::new(match cause {
        Cause::Cancelled => return Error::cancelled(),
        Cause::Start(error) => format!("cannot run {program}: {error}"),
        Cause::Read(error) => format!("reading the output of {program}: {error}"),
        Cause::Wait(error) => format!("waiting for {program}: {error}"),
        Cause::TooMuchOutput => format!(
            "reading the output of {program}: it is longer than the limit of {} MiB",
            MAX_BYTES >> 20
        ),
        Cause::TimedOut => format!("{program} timed out"),
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn input_larger_than_a_pipe_passes_through() {
        let input = "x".repeat(1 << 20);
        let finished = run(
            &mut Command::new("cat"),
            "",
            &input,
            &CancellationToken::new(),
        )
        .await
        .unwrap();
        assert_eq!(finished.output().unwrap(), input);
    }

    #[tokio::test]
    async fn a_helper_that_keeps_stderr_open_is_not_waited_for() {
        let dir = tempfile::tempdir().unwrap();
        // The helper ends when the folder goes.
        let script = r#"while [ -d "$0" ]; do sleep 0.1; done >/dev/null & echo out; echo err >&2"#;
        let finished = run(
            Command::new("sh").args(["-c", script]).arg(dir.path()),
            "",
            "",
            &CancellationToken::new(),
        )
        .await;
        assert_eq!(
            finished.map(|it| it.stdout + &it.stderr).unwrap(),
            "out\nerr\n"
        );
    }

    #[tokio::test]
    async fn a_cancelled_program_gets_to_tidy_up() {
        let dir = tempfile::tempdir().unwrap();
        let script = "trap 'echo bye; touch tidied; exit 1' TERM; touch started; while :; do sleep 0.05; done";
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&dir);
        let cancel = CancellationToken::new();
        let (outcome, ()) = tokio::join!(run(&mut command, "", "", &cancel), async {
            while !dir.path().join("started").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            cancel.cancel();
        });
        assert_eq!(outcome.err(), Some(Error::cancelled()));
        assert!(dir.path().join("tidied").exists());
    }
}

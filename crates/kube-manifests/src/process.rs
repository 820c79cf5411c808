//! Runs Helm, Kustomize and Git with this crate's limits, and reads what they print as text.

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use kube_yaml::MAX_BYTES;
use plugin_support::process::{self, Cause, Options, OutputLimit};
use plugin_support::url;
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

    /// The program's error message, without the log lines before it.
    pub(crate) fn complaint(&self) -> &str {
        let stderr = self.stderr.trim();
        let error = match stderr.strip_prefix("Error: ") {
            Some(error) => error,
            None => stderr
                .split_once("\nError: ")
                .map_or(stderr, |(_, error)| error),
        };
        let error = error
            .trim_end_matches("Use --debug flag to render out invalid YAML")
            .trim();
        if error.is_empty() {
            "the program failed without a message"
        } else {
            error
        }
    }
}

/// A command line in the making. Its flags keep a user's text from being read as anything but their
/// value.
pub(crate) struct Command {
    inner: tokio::process::Command,
    /// What follows the program's name in the trace.
    label: &'static str,
}

impl Command {
    /// `subcommand` is the first arguments, such as `get values`. The trace shows no others.
    pub(crate) fn new(program: impl AsRef<OsStr>, subcommand: &'static str) -> Self {
        let mut inner = plugin_support::platform::command(program);
        inner.args(subcommand.split_whitespace());
        Self {
            inner,
            label: subcommand,
        }
    }

    /// Changes what follows the program's name in the trace.
    pub(crate) fn label(&mut self, label: &'static str) -> &mut Self {
        self.label = label;
        self
    }

    pub(crate) fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.inner.arg(argument);
        self
    }

    pub(crate) fn args(&mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        self.inner.args(arguments);
        self
    }

    /// Adds `--name=value`, unless the value is empty.
    pub(crate) fn option(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        if !value.as_ref().is_empty() {
            let mut flag = OsString::from(format!("--{name}="));
            flag.push(value);
            self.arg(flag);
        }
        self
    }

    /// Adds `--name` if `is_on`.
    pub(crate) fn switch(&mut self, name: &str, is_on: bool) -> &mut Self {
        if is_on {
            self.arg(format!("--{name}"));
        }
        self
    }

    pub(crate) fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.inner.env(name, value);
        self
    }

    pub(crate) fn env_remove(&mut self, name: &str) -> &mut Self {
        self.inner.env_remove(name);
        self
    }

    /// Runs the program to its end, or asks it to stop when the caller cancels.
    pub(crate) async fn run(
        &mut self,
        input: &str,
        cancel: &CancellationToken,
    ) -> Result<Finished> {
        let program = self.inner.as_std().get_program().display().to_string();
        let options = Options {
            label: self.label,
            input: Some(input.as_bytes()),
            time_limit: None,
            output_limit: OutputLimit::FailAbove(MAX_BYTES),
            stderr_wait: STDERR_WAIT,
            cancel: Some(cancel),
        };
        let output = process::run(&mut self.inner, options)
            .await
            .map_err(|failure| explain(&program, failure.cause))?;
        let stdout = String::from_utf8(output.stdout)
            .context(format!("the output of {program} is not text"))?;
        Ok(Finished {
            succeeded: output.status.success(),
            stdout,
            stderr: url::without_logins(&String::from_utf8_lossy(&output.stderr)),
        })
    }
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
        let finished = Command::new("cat", "")
            .run(&input, &CancellationToken::new())
            .await
            .unwrap();
        assert_eq!(finished.output().unwrap(), input);
    }

    #[tokio::test]
    async fn a_helper_that_keeps_stderr_open_is_not_waited_for() {
        let dir = tempfile::tempdir().unwrap();
        // The helper ends when the folder goes.
        let script = r#"while [ -d "$0" ]; do sleep 0.1; done >/dev/null & echo out; echo err >&2"#;
        let finished = Command::new("sh", "-c")
            .arg(script)
            .arg(dir.path())
            .run("", &CancellationToken::new())
            .await;
        assert_eq!(
            finished.map(|it| it.stdout + &it.stderr).unwrap(),
            "out\nerr\n"
        );
    }

    #[tokio::test]
    async fn a_cancelled_program_gets_to_tidy_up() {
        let dir = tempfile::tempdir().unwrap();
        let script = "trap 'echo bye; touch tidied; exit 1' TERM; touch started; \
                      while :; do sleep 0.05; done";
        let mut command = Command::new("sh", "-c");
        command.arg(script).inner.current_dir(&dir);
        let cancel = CancellationToken::new();
        let (outcome, ()) = tokio::join!(command.run("", &cancel), async {
            while !dir.path().join("started").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            cancel.cancel();
        });
        assert_eq!(outcome.err(), Some(Error::cancelled()));
        assert!(dir.path().join("tidied").exists());
    }
}

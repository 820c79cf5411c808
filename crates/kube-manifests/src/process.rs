//! Runs a program to its end, or stops it politely when the caller cancels.

use std::ffi::{OsStr, OsString};
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use kube_yaml::MAX_BYTES;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use crate::error::{Context, fail};
use crate::platform::ask_to_stop;
use crate::{Error, Result};
use plugin_support::url;

/// How long a program has to tidy up after it is asked to stop. Helm marks its release failed in that time.
const GRACE: Duration = Duration::from_secs(20);
/// How long stderr is still read once a program has ended.
const LAST_WORDS: Duration = Duration::from_secs(2);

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

pub(crate) async fn run(
    command: &mut Command,
    input: &str,
    cancel: &CancellationToken,
) -> Result<Finished> {
    if cancel.is_cancelled() {
        return Err(Error::cancelled());
    }
    let program = command.as_std().get_program().display().to_string();
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = command.spawn().context(format!("cannot run {program}"))?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async move {
        if let Some(mut stdin) = stdin {
            // A program that fails early does not read its input, and its exit status says so.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        Ok(())
    };
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let status = {
        let mut talk = pin!(async { tokio::try_join!(feed, drain(stdout, &mut out)) }.fuse());
        let mut listen = pin!(drain(stderr, &mut err).fuse());
        let mut ended = pin!(end(&mut child, cancel).fuse());
        let status = loop {
            let reading = tokio::select! {
                status = &mut ended => break status?,
                outcome = &mut talk => outcome.map(drop),
                outcome = &mut listen => outcome,
            };
            reading.context(format!("reading the output of {program}"))?;
        };
        if !talk.is_terminated() {
            let rest = cancel
                .run_until_cancelled(talk)
                .await
                .ok_or_else(Error::cancelled)?;
            rest.context(format!("reading the output of {program}"))?;
        }
        if !listen.is_terminated() {
            // A browser that a credential plugin started can hold stderr open for ever.
            let _ = tokio::time::timeout(LAST_WORDS, listen).await;
        }
        status
    };
    let stdout = String::from_utf8(out).context(format!("the output of {program} is not text"))?;
    let succeeded = status.context(format!("waiting for {program}"))?.success();
    Ok(Finished {
        succeeded,
        stdout,
        stderr: url::without_logins(&String::from_utf8_lossy(&err)),
    })
}

/// Waits for a program to end, and asks it to if the user interrupts.
async fn end(child: &mut Child, cancel: &CancellationToken) -> Result<io::Result<ExitStatus>> {
    if let Some(status) = cancel.run_until_cancelled(child.wait()).await {
        return Ok(status);
    }
    ask_to_stop(child);
    let _ = tokio::time::timeout(GRACE, child.wait()).await;
    Err(Error::cancelled())
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) -> Result<()> {
    if let Some(pipe) = pipe {
        pipe.take(MAX_BYTES as u64 + 1)
            .read_to_end(bytes)
            .await
            .map_err(Error::new)?;
    }
    if bytes.len() > MAX_BYTES {
        fail!("it is longer than the limit of {} MiB", MAX_BYTES >> 20);
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn input_larger_than_a_pipe_passes_through() {
        let input = "x".repeat(1 << 20);
        let finished = run(&mut Command::new("cat"), &input, &CancellationToken::new())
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
        let (outcome, ()) = tokio::join!(run(&mut command, "", &cancel), async {
            while !dir.path().join("started").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            cancel.cancel();
        });
        assert_eq!(outcome.err(), Some(Error::cancelled()));
        assert!(dir.path().join("tidied").exists());
    }
}

//! Runs a helper program, such as Helm or a credential plugin, and collects what it prints.
//!
//! The program stays in this process's group, so that it can use the terminal. It is killed if the
//! caller stops waiting for it.

use std::path::Path;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};
use tokio_util::sync::CancellationToken;

use crate::platform::{ProcessTree, ask_to_stop};

/// How long a cancelled program has to tidy up. Helm marks its release failed in that time.
const TIME_TO_STOP: Duration = Duration::from_secs(20);

/// A line that a program leaves unfinished for this long, such as a prompt, is shown as it is.
const PROMPT_PAUSE: Duration = Duration::from_millis(100);
const READ_BYTES: usize = 4096;

/// Takes one or more lines, without the last line break.
pub type ShowText<'a> = &'a (dyn Fn(&str) + Sync);

/// How a program is run.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// What follows the program's file name in the trace, such as `upgrade`. Never a user's text.
    pub label: &'a str,
    /// What the program reads. Without it, its standard input is the null device.
    pub input: Option<&'a [u8]>,
    /// After this long the program is killed.
    pub time_limit: Option<Duration>,
    /// How much is read of stdout, and of stderr.
    pub output_limit: OutputLimit,
    /// How long stderr is still read once the program has ended. Something that the program
    /// started, such as a browser for a login, can hold it open for ever.
    pub stderr_wait: Duration,
    /// Asks the program to stop, and kills it if it does not.
    pub cancel: Option<&'a CancellationToken>,
}

/// What happens to output beyond a number of bytes.
#[derive(Clone, Copy, Debug)]
pub enum OutputLimit {
    /// The run fails with [`Cause::TooMuchOutput`].
    FailAbove(usize),
    /// The pipe is closed, and what was read is kept.
    CutAt(usize),
}

/// A program that ran to its end. It has no `Debug`, since its output can be a credential.
pub struct Output {
    /// How it ended, which may be a failure.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
}

/// A program that did not run to its end.
pub struct Failure {
    /// Why not.
    pub cause: Cause,
    /// What it had written to its standard error by then.
    pub stderr: Vec<u8>,
}

/// Why a program did not run to its end.
#[derive(Debug)]
pub enum Cause {
    /// It could not be started.
    Start(io::Error),
    /// Its output could not be read.
    Read(io::Error),
    /// Its exit status could not be had.
    Wait(io::Error),
    /// It passed [`OutputLimit::FailAbove`].
    TooMuchOutput,
    /// It passed [`Options::time_limit`].
    TimedOut,
    /// [`Options::cancel`] stopped it.
    Cancelled,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(error) => write!(f, "could not be started: {error}"),
            Self::Read(error) | Self::Wait(error) => write!(f, "failed ({error})"),
            Self::TooMuchOutput => f.write_str("printed too much"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("was cancelled"),
        }
    }
}

/// Runs `command`, and emits one debug event with its file name, label, outcome and time.
pub async fn run(command: &mut Command, options: Options<'_>) -> Result<Output, Failure> {
    run_and_trace(command, options, None).await
}

/// Like [`run`], and passes what the program writes to stderr to `show` as it comes.
pub async fn run_showing_stderr(
    command: &mut Command,
    options: Options<'_>,
    show: ShowText<'_>,
) -> Result<Output, Failure> {
    run_and_trace(command, options, Some(show)).await
}

async fn run_and_trace(
    command: &mut Command,
    options: Options<'_>,
    show: Option<ShowText<'_>>,
) -> Result<Output, Failure> {
    let mut trace = Trace::start(command, options.label);
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let running = run_to_end(command, options, &mut stdout, &mut stderr, show);
    let outcome = match options.time_limit {
        Some(limit) => tokio::time::timeout(limit, running)
            .await
            .unwrap_or(Err(Cause::TimedOut)),
        None => running.await,
    };
    match outcome {
        Ok(status) => {
            trace.finish(format_args!("ended with {status}"));
            Ok(Output {
                status,
                stdout,
                stderr,
            })
        }
        Err(cause) => {
            trace.finish(&cause);
            Err(Failure { cause, stderr })
        }
    }
}

async fn run_to_end(
    command: &mut Command,
    options: Options<'_>,
    stdout: &mut Vec<u8>,
    stderr: &mut Vec<u8>,
    show: Option<ShowText<'_>>,
) -> Result<ExitStatus, Cause> {
    let cancel = options.cancel.cloned().unwrap_or_default();
    if cancel.is_cancelled() {
        return Err(Cause::Cancelled);
    }
    let stdin = match options.input {
        Some(_) => Stdio::piped(),
        None => Stdio::null(),
    };
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(Cause::Start)?;
    let mut tree = ProcessTree::of(&child);

    let write_input = write(child.stdin.take(), options.input.unwrap_or_default());
    let read_stdout = read(child.stdout.take(), stdout, options.output_limit, None);
    let mut exchange = pin!(async { tokio::try_join!(write_input, read_stdout) });
    let mut read_stderr = pin!(read(
        child.stderr.take(),
        stderr,
        options.output_limit,
        show
    ));
    let mut exit = pin!(wait_or_stop(&mut child, &cancel));
    let mut is_exchange_done = false;
    let mut is_stderr_done = false;

    // The pipes are served while the program stops too, or it could not tidy up.
    let status = loop {
        tokio::select! {
            status = &mut exit => break status?,
            outcome = &mut exchange, if !is_exchange_done => {
                outcome?;
                is_exchange_done = true;
            }
            outcome = &mut read_stderr, if !is_stderr_done => {
                outcome?;
                is_stderr_done = true;
            }
        }
    };
    // A child of the program may still be writing the output.
    while !is_exchange_done {
        tokio::select! {
            () = cancel.cancelled() => return Err(Cause::Cancelled),
            outcome = &mut exchange => {
                outcome?;
                is_exchange_done = true;
            }
            _ = &mut read_stderr, if !is_stderr_done => is_stderr_done = true,
        }
    }
    tree.release();
    if !is_stderr_done {
        let _ = tokio::time::timeout(options.stderr_wait, read_stderr).await;
    }
    Ok(status)
}

async fn write(pipe: Option<ChildStdin>, input: &[u8]) -> Result<(), Cause> {
    if let Some(mut pipe) = pipe {
        // A program that fails early does not read its input, and its exit status says so.
        let _ = pipe.write_all(input).await;
    }
    Ok(())
}

async fn read(
    pipe: Option<impl AsyncRead + Unpin>,
    bytes: &mut Vec<u8>,
    limit: OutputLimit,
    show: Option<ShowText<'_>>,
) -> Result<(), Cause> {
    let Some(pipe) = pipe else {
        return Ok(());
    };
    let to_read = match limit {
        OutputLimit::FailAbove(most) => most.saturating_add(1),
        OutputLimit::CutAt(most) => most,
    };
    let mut limited = pipe.take(to_read as u64);
    let outcome = match show {
        Some(show) => read_and_show(limited, bytes, show).await,
        None => limited.read_to_end(bytes).await.map(drop),
    };
    outcome.map_err(Cause::Read)?;
    match limit {
        OutputLimit::FailAbove(most) if bytes.len() > most => Err(Cause::TooMuchOutput),
        _ => Ok(()),
    }
}

async fn read_and_show(
    mut pipe: impl AsyncRead + Unpin,
    bytes: &mut Vec<u8>,
    show: ShowText<'_>,
) -> io::Result<()> {
    let mut shown = 0;
    let mut has_ended = false;
    while !has_ended {
        bytes.reserve(READ_BYTES);
        let is_within_line = shown < bytes.len();
        let mut is_paused = false;
        tokio::select! {
            count = pipe.read_buf(bytes) => has_ended = count? == 0,
            () = tokio::time::sleep(PROMPT_PAUSE), if is_within_line => is_paused = true,
        }
        if has_ended || is_paused || bytes.ends_with(b"\n") {
            let text = String::from_utf8_lossy(&bytes[shown..]);
            if !text.trim().is_empty() {
                show(text.trim());
            }
            shown = bytes.len();
        }
    }
    Ok(())
}

async fn wait_or_stop(child: &mut Child, cancel: &CancellationToken) -> Result<ExitStatus, Cause> {
    if let Some(status) = cancel.run_until_cancelled(child.wait()).await {
        return status.map_err(Cause::Wait);
    }
    ask_to_stop(child);
    let _ = tokio::time::timeout(TIME_TO_STOP, child.wait()).await;
    Err(Cause::Cancelled)
}

/// The debug event of one run. If the caller stops waiting, it is emitted on drop.
struct Trace {
    /// Such as `helm upgrade`. `None` if tracing is off, or the event has been emitted.
    name: Option<String>,
    started: Instant,
}

impl Trace {
    fn start(command: &Command, label: &str) -> Self {
        let mut name = None;
        if tracing::enabled!(tracing::Level::DEBUG) {
            let program = Path::new(command.as_std().get_program());
            let file_name = program.file_name().unwrap_or_default().display();
            name = Some(format!("{file_name} {label}"));
        }
        Self {
            name,
            started: Instant::now(),
        }
    }

    fn finish(&mut self, outcome: impl fmt::Display) {
        if let Some(name) = self.name.take() {
            let milliseconds = self.started.elapsed().as_millis();
            tracing::debug!("{} {outcome} after {milliseconds} ms", name.trim_end());
        }
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.finish("was killed, as it was no longer needed,");
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const OPTIONS: Options<'static> = Options {
        label: "test",
        input: None,
        time_limit: None,
        output_limit: OutputLimit::FailAbove(4),
        stderr_wait: Duration::from_secs(2),
        cancel: None,
    };

    async fn shell(script: &str, options: Options<'_>) -> Result<Output, Failure> {
        run(Command::new("sh").args(["-c", script]), options).await
    }

    #[tokio::test]
    async fn a_program_that_fails_still_has_its_output() {
        let outcome = shell("cat; printf out; printf err >&2; exit 3", OPTIONS).await;
        let output = outcome.ok().unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_eq!(output.stdout, b"out");
        assert_eq!(output.stderr, b"err");
    }

    #[tokio::test]
    async fn a_missing_program_is_told_apart() {
        let outcome = run(&mut Command::new("./no-such-program"), OPTIONS).await;
        let cause = outcome.err().unwrap().cause;
        assert!(matches!(cause, Cause::Start(error) if error.kind() == io::ErrorKind::NotFound));
    }

    #[tokio::test]
    async fn a_program_that_times_out_keeps_what_it_said() {
        let options = Options {
            time_limit: Some(Duration::from_secs(2)),
            ..OPTIONS
        };
        let outcome = shell("printf hm >&2; exec sleep 60", options).await;
        let failure = outcome.err().unwrap();
        assert!(matches!(failure.cause, Cause::TimedOut));
        assert_eq!(failure.stderr, b"hm");
    }

    #[tokio::test]
    async fn long_output_fails_or_is_cut() {
        let failure = shell("printf 12345", OPTIONS).await.err().unwrap();
        assert!(matches!(failure.cause, Cause::TooMuchOutput));
        let options = Options {
            output_limit: OutputLimit::CutAt(4),
            ..OPTIONS
        };
        let output = shell("printf 12345", options).await.ok().unwrap();
        assert_eq!(output.stdout, b"1234");
    }
}

//! Runs one local command in a process group of its own.

use std::io::ErrorKind;
use std::process::{ExitStatus, Stdio};

use pulumi_provider::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};

use super::shell::Shell;
use crate::common::{GRACE, Printed, Text};
use crate::platform::{self, Group};
use crate::secrecy::Secrecy;
use crate::transcript::{Stream, Transcript};

/// How much of a stream is read at a time.
const READ_BYTES: usize = 64 << 10;

pub async fn run(
    cx: &Context,
    shell: &Shell,
    command: &Text,
    previous: &Printed,
    secrecy: Secrecy,
) -> Result<Printed> {
    if cx.is_cancelled() {
        return Err(Error::new("interrupted before the command started"));
    }
    let (mut child, mut group) = start(cx, shell, &command.value, previous)?;
    let mut transcript = Transcript::new(cx, command, shell.shown(), secrecy);
    let ended = {
        let input = shell.feed.stdin.as_deref().unwrap_or_default();
        let mut running = std::pin::pin!(run_to_end(&mut child, input, &mut transcript));
        tokio::select! {
            ended = &mut running => ended,
            () = group.stopped_by_terminal() => Err(Error::new(
                "it tried to use the terminal, as for a password, but a command cannot ask \
                 questions. Give it the answer in stdin or environment; for sudo, run `sudo -v` \
                 first or use `sudo -S`",
            )),
            () = cx.cancelled() => {
                group.terminate();
                tokio::time::timeout(GRACE, running).await.ok();
                Err(Error::new("interrupted"))
            }
        }
    };
    let outcome = ended.and_then(|status| {
        // It ended by itself, so whatever it left in the background is meant to stay.
        group.release();
        match status.code() {
            Some(0) => Ok(()),
            Some(code) => Err(Error::new(format!("exit status {code}"))),
            None => Err(Error::new(status)),
        }
    });
    drop(group);
    transcript.finish(outcome)
}

fn start(cx: &Context, shell: &Shell, command: &str, previous: &Printed) -> Result<(Child, Group)> {
    let default = platform::SHELL.map(String::from);
    let interpreter = match shell.interpreter.as_deref() {
        None | Some([]) => &default,
        Some(words) => words,
    };
    let mut process = platform::command(&interpreter[0], shell.dir());
    process.args(&interpreter[1..]).arg(command);
    process
        .envs(shell.feed.environment.iter().flatten())
        .envs(shell.feed.previous_output(cx, previous));
    process.stdin(if shell.feed.stdin.is_some() {
        Stdio::piped()
    } else {
        Stdio::null()
    });
    if let Some(dir) = shell.dir() {
        if !dir.is_dir() {
            return Err(Error::new(format!(
                "dir: there is no folder {}; create it first",
                dir.display()
            )));
        }
        process.current_dir(dir);
    }
    let spawned = Group::spawn(process.stdout(Stdio::piped()).stderr(Stdio::piped()));
    spawned.map_err(|error| {
        Error::from(error).context(format!("starting the interpreter {}", interpreter[0]))
    })
}

/// Writes and reads at once, so that no full pipe can block the command.
async fn run_to_end(
    child: &mut Child,
    input: &str,
    transcript: &mut Transcript<'_>,
) -> Result<ExitStatus> {
    let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(Error::new("the command has no pipes"));
    };
    let write = write_input(child.stdin.take(), input);
    let read = read_output(stdout, stderr, transcript);
    tokio::try_join!(write, read)?;
    Ok(child.wait().await?)
}

async fn write_input(stdin: Option<ChildStdin>, input: &str) -> Result<()> {
    let Some(mut stdin) = stdin else {
        return Ok(());
    };
    match stdin.write_all(input.as_bytes()).await {
        Ok(()) => Ok(()),
        // A command need not read its input.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Reads until both streams have closed.
async fn read_output(
    mut stdout: ChildStdout,
    mut stderr: ChildStderr,
    transcript: &mut Transcript<'_>,
) -> Result<()> {
    let mut stdout_buffer = vec![0; READ_BYTES];
    let mut stderr_buffer = vec![0; READ_BYTES];
    let mut stdout_is_open = true;
    let mut stderr_is_open = true;
    loop {
        tokio::select! {
            count = stdout.read(&mut stdout_buffer), if stdout_is_open => match count? {
                0 => stdout_is_open = false,
                count => transcript.push(Stream::Stdout, &stdout_buffer[..count])?,
            },
            count = stderr.read(&mut stderr_buffer), if stderr_is_open => match count? {
                0 => stderr_is_open = false,
                count => transcript.push(Stream::Stderr, &stderr_buffer[..count])?,
            },
            else => return Ok(()),
        }
    }
}

//! Runs one local command in a process group of its own.

use std::io::ErrorKind;
use std::process::Stdio;

use pulumi_provider::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::unix::{self, Group};
use super::{Logging, Shell};
use crate::common::{GRACE, Printed, Text};
use crate::transcript::{Stream, Transcript};

pub async fn run(
    cx: &Context,
    shell: &Shell,
    command: &Text,
    previous: &Printed,
) -> Result<Printed> {
    if cx.is_cancelled() {
        return Err(Error::new("interrupted before the command started"));
    }
    let (mut child, mut group) = start(cx, shell, &command.text, previous)?;
    let logs_stdout = !matches!(shell.logging, Some(Logging::None | Logging::Stderr));
    let logs_stderr = !matches!(shell.logging, Some(Logging::None | Logging::Stdout));
    let mut transcript = Transcript::new(cx, command, [logs_stdout, logs_stderr]);
    let outcome = {
        let mut running = std::pin::pin!(converse(
            &mut child,
            shell.feed.stdin.as_deref(),
            &mut transcript
        ));
        tokio::select! {
            ended = &mut running => ended,
            () = cx.cancelled() => {
                group.terminate();
                tokio::time::timeout(GRACE, running).await.ok();
                Err(Error::new("interrupted"))
            }
        }
    };
    let outcome = outcome.and_then(|status| {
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
    let default = unix::SHELL.map(String::from);
    let interpreter = shell
        .interpreter
        .as_deref()
        .filter(|words| !words.is_empty())
        .unwrap_or(&default);
    let mut process = Command::new(&interpreter[0]);
    process.args(&interpreter[1..]).arg(command);
    process
        .envs(shell.feed.environment.iter().flatten())
        .envs(shell.feed.previous_output(cx, previous));
    process.stdin(if shell.feed.stdin.is_some() {
        Stdio::piped()
    } else {
        Stdio::null()
    });
    if let Some(dir) = shell.dir.as_ref().filter(|dir| !dir.as_os_str().is_empty()) {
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
async fn converse(
    child: &mut Child,
    input: Option<&str>,
    transcript: &mut Transcript<'_>,
) -> Result<std::process::ExitStatus> {
    let (stdin, Some(mut stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(Error::new("the command has no pipes"));
    };
    let write = async {
        let Some(mut stdin) = stdin else {
            return Ok(());
        };
        match stdin.write_all(input.unwrap_or_default().as_bytes()).await {
            // A command need not read its input.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::from(error)),
            _ => Ok(()),
        }
    };
    let read = async {
        let (mut out, mut err, mut open) = (vec![0; 1 << 16], vec![0; 1 << 16], [true; 2]);
        loop {
            let (stream, bytes) = tokio::select! {
                count = stdout.read(&mut out), if open[0] => (Stream::Stdout, &out[..count?]),
                count = stderr.read(&mut err), if open[1] => (Stream::Stderr, &err[..count?]),
                else => return Ok(()),
            };
            open[stream as usize] = !bytes.is_empty();
            transcript.push(stream, bytes)?;
        }
    };
    tokio::try_join!(write, read)?;
    Ok(child.wait().await?)
}

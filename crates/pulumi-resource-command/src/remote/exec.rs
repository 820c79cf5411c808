//! Runs one command over SSH.

use pulumi_provider::prelude::*;
use russh::client::Msg;
use russh::{Channel, ChannelMsg, ChannelReadHalf, Sig};

use super::connection::Session;
use super::{Command, Logging, unless_cancelled};
use crate::common::{GRACE, Printed, Text};
use crate::transcript::{Stream, Transcript};

pub async fn run(
    cx: &Context,
    inputs: &Command,
    command: &Text,
    previous: &Printed,
) -> Result<Printed> {
    let (_session, channel) = unless_cancelled(cx, prepare(cx, inputs, previous)).await?;
    channel.exec(true, command.text.as_str()).await?;
    let (mut reader, writer) = channel.split();
    let logs_stdout = !matches!(inputs.logging, Some(Logging::None | Logging::Stderr));
    let logs_stderr = !matches!(inputs.logging, Some(Logging::None | Logging::Stdout));
    let mut transcript = Transcript::new(cx, command, [logs_stdout, logs_stderr]);
    let write = async {
        // A command need not read its input, so only reading decides the outcome.
        writer
            .data(inputs.feed.stdin.as_deref().unwrap_or_default().as_bytes())
            .await
            .ok();
        writer.eof().await.ok();
        std::future::pending().await
    };
    let ending = tokio::select! {
        ending = read(&mut reader, &mut transcript) => ending,
        never = write => never,
        () = cx.cancelled() => Err(Error::new("interrupted")),
    };
    if ending.is_err() {
        // There is no SIGTERM first: once that has ended the shell, OpenSSH passes no signal to the rest of its group.
        let closed =
            async { while !matches!(reader.wait().await, None | Some(ChannelMsg::Close)) {} };
        if tokio::time::timeout(GRACE, async {
            tokio::join!(writer.signal(Sig::KILL), closed)
        })
        .await
        .is_err()
        {
            cx.warning("the host did not confirm that it ended the command, which may still be running there");
        }
    }
    let outcome = ending.flatten();
    transcript.finish(outcome)
}

/// Opens a channel and sets its environment.
async fn prepare(
    cx: &Context,
    inputs: &Command,
    previous: &Printed,
) -> Result<(Session, Channel<Msg>)> {
    let session = inputs.connection.expose().open(cx).await?;
    let mut channel = session.channel().await?;
    for (name, value) in inputs.feed.environment.iter().flatten() {
        if !set_variable(&mut channel, name, value).await? {
            return Err(Error::new(format!(
                "the host refused to set {name}; add it to AcceptEnv in its sshd_config"
            )));
        }
    }
    for (name, value) in inputs.feed.previous_output(cx, previous) {
        if !set_variable(&mut channel, name, value).await? {
            cx.warning(format!(
                "the host refused to set {name}; add it to AcceptEnv in its sshd_config, or set \
                 addPreviousOutputInEnv to false"
            ));
        }
    }
    Ok((session, channel))
}

async fn set_variable(channel: &mut Channel<Msg>, name: &str, value: &str) -> Result<bool> {
    channel.set_env(true, name, value).await?;
    accepted(channel).await
}

/// The host's answer to the last request on a channel.
pub async fn accepted(channel: &mut Channel<Msg>) -> Result<bool> {
    loop {
        match channel
            .wait()
            .await
            .ok_or_else(|| Error::new("the host closed the connection"))?
        {
            ChannelMsg::Success => return Ok(true),
            ChannelMsg::Failure => return Ok(false),
            _ => {}
        }
    }
}

/// How the command ended. The outer error means that it has not.
async fn read(reader: &mut ChannelReadHalf, transcript: &mut Transcript<'_>) -> Result<Result<()>> {
    let mut outcome = Err(Error::new("the connection closed before the command ended"));
    while let Some(message) = reader.wait().await {
        match message {
            ChannelMsg::Data { data } => transcript.push(Stream::Stdout, &data)?,
            ChannelMsg::ExtendedData { data, .. } => transcript.push(Stream::Stderr, &data)?,
            ChannelMsg::ExitStatus { exit_status: 0 } => outcome = Ok(()),
            ChannelMsg::ExitStatus { exit_status } => {
                outcome = Err(Error::new(format!("exit status {exit_status}")))
            }
            ChannelMsg::ExitSignal { signal_name, .. } => {
                outcome = Err(Error::new(format!("signal {signal_name:?}")))
            }
            ChannelMsg::Failure => return Ok(Err(Error::new("the host refused to run a command"))),
            ChannelMsg::Close => break,
            _ => {}
        }
    }
    Ok(outcome)
}

//! Reaching a machine: directly or through a jump host, with retries and a check of its key.

use std::sync::Arc;
use std::time::Duration;

use pulumi_provider::prelude::*;
use russh::client::{self, Handle, Msg};
use russh::{Channel, ChannelMsg};

use super::host::Host;
use super::host_key::Verifier;
use super::login::Credentials;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// How to reach a machine over SSH.
#[derive(Default, Properties)]
#[pulumi(module = "remote")]
pub struct Connection {
    #[pulumi(flatten)]
    target: Host,
    /// A jump host to go through.
    proxy: Option<Host>,
}

/// A connection that has logged in.
pub struct Session {
    target: Handle<Verifier>,
    _jump: Option<Handle<Verifier>>,
}

impl Session {
    pub async fn channel(&self) -> Result<Channel<Msg>> {
        Ok(self.target.channel_open_session().await?)
    }
}

impl Connection {
    pub async fn open(&self, cx: &Context) -> Result<Session> {
        let jump = match &self.proxy {
            Some(proxy) => Some(dial(cx, proxy, None, "connection.proxy").await?),
            None => None,
        };
        Ok(Session {
            target: dial(cx, &self.target, jump.as_ref(), "connection").await?,
            _jump: jump,
        })
    }
}

/// Connects and logs in, trying as often as `host` allows. `property` is where the program wrote
/// it.
async fn dial(
    cx: &Context,
    host: &Host,
    jump: Option<&Handle<Verifier>>,
    property: &str,
) -> Result<Handle<Verifier>> {
    let credentials = Credentials::of(host).map_err(|error| error.context(property))?;
    let verifier = Verifier::new(cx, host.host_key.as_deref(), property)?;
    let seconds = match host.per_dial_timeout {
        0 => u32::MAX,
        seconds => seconds,
    };
    let time_limit = Duration::from_secs(seconds.into());
    let retries_for_ever = host.dial_error_limit < 0;
    let mut failures = 0;
    let mut pause = FIRST_PAUSE;
    loop {
        let attempt = dial_once(host, jump, verifier.clone(), &credentials);
        let error = match tokio::time::timeout(time_limit, attempt).await {
            Ok(Ok(handle)) => return Ok(handle),
            Ok(Err(error)) => error,
            Err(_) => Error::new(format!("no answer within {seconds} s")),
        };
        failures += 1;
        if !retries_for_ever && failures > host.dial_error_limit {
            return Err(error.context(format!("{property} failed {failures} time(s)")));
        }
        cx.status(format!("{property} failed, trying again: {error}"));
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }
}

async fn dial_once(
    host: &Host,
    jump: Option<&Handle<Verifier>>,
    verifier: Verifier,
    credentials: &Credentials<'_>,
) -> Result<Handle<Verifier>> {
    let mut config = client::Config::default();
    config.preferred = verifier.algorithms();
    config.nodelay = true;
    let config = Arc::new(config);
    let mut handle = match jump {
        Some(jump) => {
            let tunnel = jump
                .channel_open_direct_tcpip(&host.host, host.port.into(), "127.0.0.1", 0)
                .await?;
            client::connect_stream(config, tunnel.into_stream(), verifier).await?
        }
        None => client::connect(config, (&*host.host, host.port), verifier).await?,
    };
    credentials.log_in(&mut handle).await?;
    Ok(handle)
}

/// The host's answer to the last request on a channel.
pub async fn accepted(channel: &mut Channel<Msg>) -> Result<bool> {
    loop {
        match channel.wait().await {
            Some(ChannelMsg::Success) => return Ok(true),
            Some(ChannelMsg::Failure) => return Ok(false),
            Some(_) => {}
            None => return Err(Error::new("the host closed the connection")),
        }
    }
}

/// Gives up on `work` when the user interrupts or the timeout passes.
pub async fn unless_cancelled<T>(cx: &Context, work: impl Future<Output = Result<T>>) -> Result<T> {
    match cx.cancellation_token().run_until_cancelled(work).await {
        Some(outcome) => outcome,
        None => Err(Error::new("interrupted")),
    }
}

//! Reaching a machine: directly or through a jump host, with retries and a check of its key.

use std::sync::Arc;
use std::time::Duration;

use pulumi_provider::prelude::*;
use russh::client::{self, Handle, Msg};
use russh::{Channel, ChannelMsg};

use super::algorithms;
use super::host::Host;
use super::host_key::{Trust, Verifier, is_first_seen, public_key};
use super::login::Credentials;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The longest that a connection is silent. A shorter `perDialTimeout` takes its place.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
/// A host is dead once this many keep-alives are unanswered, and the next is due.
const MOST_UNANSWERED: usize = 7;

/// How to reach a machine over SSH.
#[derive(Clone, Default, Properties)]
#[pulumi(module = "remote")]
pub struct Connection {
    #[pulumi(flatten)]
    target: Host,
    /// A jump host to go through.
    proxy: Option<Host>,
}

impl Connection {
    /// A private address names another machine behind another jump host.
    fn has_address_of(&self, other: &Self) -> bool {
        let is_same_jump = match (&self.proxy, &other.proxy) {
            (Some(one), Some(other)) => one.has_address_of(other),
            (one, other) => one.is_none() && other.is_none(),
        };
        is_same_jump && self.target.has_address_of(&other.target)
    }

    pub fn without_first_seen_keys(&self) -> Self {
        let mut connection = self.clone();
        for host in connection.proxy.iter_mut().chain([&mut connection.target]) {
            host.host_key.take_if(|key| is_first_seen(key));
        }
        connection
    }

    /// Whether it leads to the same account on the same machine, as far as it says.
    pub fn leads_to(&self, last: &Reached) -> bool {
        let last = last.connection.expose();
        let key_of = |host: &Host| public_key(host.host_key.as_deref()?);
        let is_same_key = match (key_of(&self.target), key_of(&last.target)) {
            (Some(new), Some(old)) => new.key_data() == old.key_data(),
            _ => true,
        };
        is_same_key && self.has_address_of(last) && self.target.user == last.target.user
    }
}

/// Where a resource last connected. The keys have no output of their own, because the official
/// plugin's framework refuses a state with a property that it does not know.
#[derive(Default, Properties)]
pub struct Reached {
    /// How the machine was reached. `hostKey` is the key that it is expected to have.
    pub connection: Secret<Connection>,
}

impl Reached {
    /// The connection for a preview or a refresh. It tries once, and has no password for a machine
    /// whose key is not known.
    pub fn for_looking(&self) -> Connection {
        let mut connection = self.connection.expose().clone();
        for host in connection.proxy.iter_mut().chain([&mut connection.target]) {
            host.dial_error_limit = 0;
            if host.host_key.is_none() {
                host.password = None;
            }
        }
        connection
    }
}

impl ReachedPlan {
    /// A key that the program does not give is unknown until the step has run.
    pub fn by(connection: &Planned<Secret<Connection>>) -> Self {
        let mut value = connection.value().clone();
        if let Some(target) = value.as_object_mut() {
            target.entry("hostKey".into()).or_insert(Value::Unknown);
            if let Some(proxy) = target.get_mut("proxy").and_then(Value::as_object_mut) {
                proxy.entry("hostKey".into()).or_insert(Value::Unknown);
            }
        }
        Self {
            connection: Planned::from_value(value),
        }
    }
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

    pub fn is_lost(&self) -> bool {
        self.target.is_closed()
    }
}

/// A connection, with the keys that its machines must present.
pub struct Route<'a> {
    cx: &'a Context,
    connection: &'a Connection,
    target: Verifier,
    jump: Option<(&'a Host, Verifier)>,
}

impl<'a> Route<'a> {
    pub fn new(cx: &'a Context, connection: &'a Connection, last: Option<&Reached>) -> Self {
        let last = last.map(|last| last.connection.expose());
        let last_target = last
            .filter(|last| connection.has_address_of(last))
            .map(|last| &last.target);
        let jump = connection.proxy.as_ref().map(|proxy| {
            let last_proxy = last
                .and_then(|last| last.proxy.as_ref())
                .filter(|last| proxy.has_address_of(last));
            let trust = trust(proxy, last_proxy);
            (proxy, Verifier::new(cx, trust, "connection.proxy"))
        });
        Self {
            cx,
            connection,
            target: Verifier::new(cx, trust(&connection.target, last_target), "connection"),
            jump,
        }
    }

    pub async fn open(&self) -> Result<Session> {
        let jump = match &self.jump {
            Some((proxy, verifier)) => Some(dial(self.cx, proxy, None, verifier).await?),
            None => None,
        };
        let target = &self.connection.target;
        Ok(Session {
            target: dial(self.cx, target, jump.as_ref(), &self.target).await?,
            _jump: jump,
        })
    }

    /// The property at whose address a machine answered that is not the remembered one.
    pub fn stranger(&self) -> Option<&'static str> {
        let jump = self.jump.as_ref().map(|(_, verifier)| verifier);
        let mut verifiers = jump.into_iter().chain([&self.target]);
        Some(verifiers.find(|it| it.has_met_stranger())?.property)
    }

    /// What to remember for the next time.
    pub fn reached(&self) -> Reached {
        let with_key = |host: &Host, verifier: &Verifier| Host {
            host_key: verifier.trusted_key(),
            ..host.clone()
        };
        let jump = self.jump.as_ref();
        let connection = Secret::new(Connection {
            target: with_key(&self.connection.target, &self.target),
            proxy: jump.map(|(proxy, verifier)| with_key(proxy, verifier)),
        });
        Reached { connection }
    }
}

/// `last` is what was remembered of the same address.
fn trust(host: &Host, last: Option<&Host>) -> Trust {
    let remembered = last.and_then(|last| last.host_key.as_ref());
    match (&host.host_key, remembered) {
        (Some(given), _) if !is_first_seen(given) => Trust::Given(given.clone()),
        (Some(key), _) | (None, Some(key)) => Trust::Remembered(key.clone()),
        (None, None) => Trust::Any,
    }
}

/// Connects and logs in, trying as often as `host` allows.
async fn dial(
    cx: &Context,
    host: &Host,
    jump: Option<&Handle<Verifier>>,
    verifier: &Verifier,
) -> Result<Handle<Verifier>> {
    let property = verifier.property;
    let credentials = Credentials::of(host).map_err(|error| error.context(property))?;
    let seconds = match host.per_dial_timeout {
        0 => u32::MAX,
        seconds => seconds,
    };
    let time_limit = Duration::from_secs(seconds.into());
    let mut config = client::Config::default();
    config.preferred = algorithms::offered(verifier.algorithm()?);
    config.nodelay = true;
    config.keepalive_interval = Some(KEEP_ALIVE_INTERVAL.min(time_limit));
    config.keepalive_max = MOST_UNANSWERED;
    let config = Arc::new(config);
    let retries_for_ever = host.dial_error_limit < 0;
    let mut failures = 0;
    let mut pause = FIRST_PAUSE;
    loop {
        let attempt = dial_once(host, jump, config.clone(), verifier.clone(), &credentials);
        let error = match tokio::time::timeout(time_limit, attempt).await {
            Ok(Ok(handle)) => return Ok(handle),
            Ok(Err(error)) => error,
            Err(_) => Error::new(format!("no answer within {seconds} s")),
        };
        if verifier.has_met_stranger() {
            return Err(error.context(property));
        }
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
    config: Arc<client::Config>,
    verifier: Verifier,
    credentials: &Credentials<'_>,
) -> Result<Handle<Verifier>> {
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

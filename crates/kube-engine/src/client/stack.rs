//! The order of the layers.
//!
//! On its way out, an attempt gets credentials (`authenticate`), waits for its turn (`limit`) and
//! goes to the transport. If it fails, three layers are asked in turn whether to try again:
//! `authenticate`, `route` and `retry`. `trace` reports the attempt and that decision.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, USER_AGENT};
use http_body_util::Full;
use tokio::time::{Instant, sleep, timeout_at};

use super::authenticate::{self, Renewal};
use super::call::Call;
use super::limit::Limits;
use super::lines::Lines;
use super::reply::{RawReply, Reply, read_raw_reply, read_refusal, read_reply};
use super::retry::Retry;
use super::route::{self, Route};
use super::settings::Settings;
use super::trace::{self, Next};
use crate::credentials::{Credential, Credentials};
use crate::error::{Error, Failure, FailureKind, Result};
use crate::kubeconfig::Connection;
use crate::transport::{FailedAttempt, Lane, Response, Transport};

/// How long a request with no deadline of its own may take, retries included.
const DEFAULT_LIMIT: Duration = Duration::from_secs(120);
/// The limit on one attempt. The API server itself gives up after a minute.
const ATTEMPT_LIMIT: Duration = Duration::from_secs(75);

/// Sends requests to one API server as one user.
pub(crate) struct Client {
    pub connection: Connection,
    pub settings: Settings,
    credentials: Credentials,
    limits: Limits,
    transport: Transport,
}

impl Client {
    pub fn new(connection: Connection, settings: Settings) -> Self {
        Self {
            credentials: Credentials::new(connection.user.clone()),
            limits: Limits::new(&settings),
            transport: Transport::new(connection.endpoint.clone()),
            connection,
            settings,
        }
    }

    /// Fetches credentials ahead of a request.
    pub async fn log_in(&self) -> Result<()> {
        self.credentials.current().await?;
        Ok(())
    }

    /// Sends a request and reads the whole reply.
    pub async fn send(&self, call: &Call) -> Result<Reply> {
        Box::pin(self.run(call, Lane::Requests, read_reply)).await
    }

    /// Sends a request and reads the whole reply, which may be of any type.
    pub async fn send_for_bytes(&self, call: &Call) -> Result<RawReply> {
        Box::pin(self.run(call, Lane::Requests, read_raw_reply)).await
    }

    /// Sends a request and leaves the reply to be read line by line.
    pub async fn stream(&self, call: &Call) -> Result<Lines> {
        let open = |response| std::future::ready(Ok(Lines::new(response)));
        Box::pin(self.run(call, Lane::Streams, open)).await
    }

    /// Makes attempts until one succeeds or the layers give up.
    async fn run<T, F: Future<Output = Result<T>>>(
        &self,
        call: &Call,
        lane: Lane,
        read: fn(Response) -> F,
    ) -> Result<T> {
        let deadline = call
            .deadline
            .unwrap_or_else(|| Instant::now() + DEFAULT_LIMIT);
        let mut recovery = Recovery::new(self, call, deadline);
        loop {
            let credential = self.credentials.current().await?;
            let began = Instant::now();
            let outcome = self.attempt(call, &credential, deadline, lane, read).await;
            let took = began.elapsed();
            let mut failed = match outcome {
                Ok((status, answer)) => {
                    trace::success(call, status, took);
                    return Ok(answer);
                }
                Err(failed) => failed,
            };
            let next = recovery.decide(&mut failed, &credential).await;
            trace::failure(call, &failed.error, took, &next);
            match next {
                Next::LogInAgain | Next::ConfirmNotFound => {}
                Next::RetryIn(pause) => {
                    if let Some(observer) = &call.on_retry {
                        observer(&failed.error);
                    }
                    sleep(pause).await;
                }
                Next::GiveUp(error) => return Err(error),
            }
        }
    }

    async fn attempt<T, F: Future<Output = Result<T>>>(
        &self,
        call: &Call,
        credential: &Credential,
        deadline: Instant,
        lane: Lane,
        read: fn(Response) -> F,
    ) -> Result<(StatusCode, T), FailedAttempt> {
        let request = self
            .http_request(call, credential, lane)
            .map_err(FailedAttempt::unsent)?;

        let Ok(_in_flight) = timeout_at(deadline, self.limits.turn()).await else {
            return Err(FailedAttempt::unsent(self.timed_out()));
        };
        let attempt_limit = self.settings.timeout.unwrap_or(ATTEMPT_LIMIT);
        let deadline = deadline.min(Instant::now() + attempt_limit);

        let connecting = self.transport.connect(lane, credential.identity.as_ref());
        let Ok(connected) = timeout_at(deadline, connecting).await else {
            return Err(FailedAttempt::unsent(self.timed_out()));
        };
        let connection = connected.map_err(FailedAttempt::unsent)?;

        let exchange = async {
            let response = connection.send(request).await?;
            let status = response.head.status;
            if !status.is_success() {
                return Err(FailedAttempt::sent(read_refusal(response).await));
            }
            let answer = read(response).await.map_err(FailedAttempt::sent)?;
            Ok((status, answer))
        };
        match timeout_at(deadline, exchange).await {
            Ok(outcome) => outcome,
            Err(_) => Err(FailedAttempt::sent(self.timed_out())),
        }
    }

    fn http_request(
        &self,
        call: &Call,
        credential: &Credential,
        lane: Lane,
    ) -> Result<http::Request<Full<Bytes>>> {
        let user_agent = call.user_agent.as_ref();
        let mut request = http::Request::builder()
            .method(&call.method)
            .uri(format!("{}{}", self.connection.server(), call.target))
            .header(ACCEPT, &*call.accept)
            .header(USER_AGENT, user_agent.unwrap_or(&self.settings.user_agent));
        if lane == Lane::Requests && self.connection.compression {
            request = request.header(ACCEPT_ENCODING, "gzip");
        }
        request = authenticate::add_headers(request, credential, &self.connection.user);
        if let Some(content_type) = call.content_type.as_deref() {
            request = request.header(CONTENT_TYPE, content_type);
        }
        request
            .body(Full::new(call.body.clone()))
            .map_err(|error| Error::InvalidRequest(format!("cannot form a request: {error}")))
    }

    fn timed_out(&self) -> Failure {
        let message = format!(
            "timed out waiting for {} to answer",
            self.connection.server()
        );
        Failure::new(FailureKind::Timeout, message)
    }

    /// A probe is a request within a request, so its future needs a box and a named type.
    fn send_probe(&self, probe: Call) -> Pin<Box<dyn Future<Output = Result<Reply>> + Send + '_>> {
        Box::pin(async move { self.send(&probe).await })
    }
}

/// What the layers remember between the attempts at one request.
struct Recovery<'a> {
    client: &'a Client,
    call: &'a Call,
    deadline: Instant,
    renewal: Renewal<'a>,
    /// Whether a probe got through just before the current attempt.
    probe_got_through: bool,
    retry: Retry,
}

impl<'a> Recovery<'a> {
    fn new(client: &'a Client, call: &'a Call, deadline: Instant) -> Self {
        Self {
            client,
            call,
            deadline,
            renewal: Renewal::new(&client.credentials),
            probe_got_through: false,
            retry: Retry::new(deadline, call.patience, call.is_repeatable(), call.dry_run),
        }
    }

    async fn decide(&mut self, failed: &mut FailedAttempt, credential: &Arc<Credential>) -> Next {
        let got_through_before = std::mem::take(&mut self.probe_got_through);

        if self.renewal.is_due(&failed.error, credential).await {
            return Next::LogInAgain;
        }

        if route::needs_probe(self.call, &failed.error) {
            let send = |probe| self.client.send_probe(probe);
            let route = route::probe(self.call, self.deadline, send).await;
            self.probe_got_through = route != Route::Lost;
            match route {
                Route::Steady if got_through_before => route::believe(&mut failed.error),
                Route::Steady | Route::Unsteady => return Next::ConfirmNotFound,
                Route::Lost => {}
            }
        }

        match self.retry.pause_after(failed) {
            Ok(pause) => Next::RetryIn(pause),
            Err(error) => Next::GiveUp(error),
        }
    }
}

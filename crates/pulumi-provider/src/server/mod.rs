//! The plugin process: its port, its calls in flight and its end.

mod dispatch;
mod logs;

use std::cell::Cell;
use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

pub(crate) use logs::LogQueue;

use crate::platform::signalled;
use crate::redact::Redactor;
use crate::wire::grpc::{self, Client};
use crate::{Context, Error, Provider, Result};

/// Enough for code that recurses through [`MAX_DEPTH`](crate::MAX_DEPTH) levels. Untouched pages cost nothing.
const STACK_SIZE: usize = 16 << 20;
const MOST_WORKERS: usize = 4;
const ENGINE_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// How long cancelled calls get to clean up at exit. The engine kills a plugin after five seconds.
const GRACE: Duration = Duration::from_secs(3);

thread_local! {
    static PANIC_PLACE: Cell<String> = const { Cell::new(String::new()) };
}

struct Server<P> {
    provider: P,
    /// Started by hand, to serve any number of runs.
    attached: bool,
    engine: Mutex<Option<Client>>,
    cancellation: Mutex<CancellationToken>,
    redactor: Redactor,
    /// Each call holds this for reading, so that the exit can wait for them all.
    calls: tokio::sync::RwLock<()>,
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    let workers = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .clamp(2, MOST_WORKERS);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    Ok(builder
        .worker_threads(workers)
        .thread_stack_size(STACK_SIZE)
        .enable_all()
        .build()?)
}

/// Serves until a signal comes or the engine goes. With no address, waits for an engine to attach.
pub(crate) fn run(provider: impl Provider, engine_address: Option<&str>) -> Result<()> {
    // The usual hook prints the panic's message, which may quote a secret.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(|place| format!(" at {place}"))
            .unwrap_or_default();
        eprintln!("panicked{place}");
        PANIC_PLACE.set(place);
    }));
    let runtime = runtime()?;
    let outcome = runtime.block_on(serve(provider, engine_address));
    runtime.shutdown_timeout(Duration::from_millis(100));
    outcome
}

async fn serve(provider: impl Provider, engine_address: Option<&str>) -> Result<()> {
    let engine = engine_address.map(Client::new).transpose()?;
    let server = Arc::new(Server {
        provider,
        attached: engine.is_none(),
        engine: Mutex::new(engine.clone()),
        cancellation: Mutex::default(),
        redactor: Redactor::default(),
        calls: tokio::sync::RwLock::default(),
    });
    let signalled = signalled()?;
    let (listener, port) = grpc::listen().await?;
    writeln!(std::io::stdout(), "{port}")?;
    let handler = server.clone();
    tokio::select! {
        outcome = grpc::serve(listener, move |path, request| handler.clone().spawn(path, request)) => outcome?,
        () = signalled => {}
        () = gone(engine) => {}
    }
    server.cancel();
    drop(tokio::time::timeout(GRACE, server.calls.write()).await);
    Ok(())
}

/// Completes once the engine has been unreachable twice running. Any answer, even a refusal, shows it alive.
async fn gone(engine: Option<Client>) {
    let Some(engine) = engine else {
        return std::future::pending().await;
    };
    let mut misses = 0;
    while misses < 2 {
        tokio::time::sleep(if misses == 0 {
            ENGINE_CHECK_INTERVAL
        } else {
            Duration::from_secs(1)
        })
        .await;
        match engine
            .stream("/grpc.health.v1.Health/Check", Bytes::new())
            .await
        {
            Err(status) if status.code() == tonic::Code::Unavailable => misses += 1,
            _ => misses = 0,
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<P: Provider> Server<P> {
    /// Runs a call as a task of its own, so that a dropped connection cannot stop it halfway through a change.
    fn spawn(self: Arc<Self>, path: String, request: Bytes) -> grpc::Replies {
        let task = tokio::spawn(async move { self.answer(&path, request).await });
        Box::pin(async { task.await? })
    }

    async fn answer(&self, path: &str, request: Bytes) -> Result<Vec<Bytes>> {
        let _in_flight = self.calls.read().await;
        let logs = LogQueue::start(lock(&self.engine).clone());
        let cx = Context::new(
            logs.clone(),
            self.redactor.sibling(),
            lock(&self.cancellation).child_token(),
        );
        let outcome = AssertUnwindSafe(self.dispatch(&cx, path, request))
            .catch_unwind()
            .await;
        let outcome = outcome.unwrap_or_else(|panic| Err(self.panic_error(&*panic)));
        logs.flush().await;
        outcome.map_err(|error| error.map_text(|text| cx.redact(text)))
    }

    fn panic_error(&self, panic: &(dyn std::any::Any + Send)) -> Error {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let (name, place, message) = (
            self.provider.name(),
            PANIC_PLACE.take(),
            message.unwrap_or("no message"),
        );
        Error::new(format!(
            "the {name} provider panicked{place}: {message}. This is a bug in the provider"
        ))
    }

    fn attach(&self, address: &str) -> Result<()> {
        if self.attached && !address.is_empty() {
            *lock(&self.engine) = Some(Client::new(address)?);
        }
        Ok(())
    }

    fn cancel(&self) {
        let mut cancellation = lock(&self.cancellation);
        cancellation.cancel();
        if self.attached {
            // Every run ends with a Cancel, which must not reach the next run.
            *cancellation = CancellationToken::new();
        }
    }
}

//! Carries one call's logs to the engine, in order.

use tokio::sync::{mpsc, oneshot};

use crate::Log;
use crate::wire::grpc::Client;
use crate::wire::{self, Wire};

/// When this many messages are waiting, a status line is dropped: nobody would see it before the next.
const BACKLOG: usize = 256;

enum Entry {
    Log(Log),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(crate) struct LogQueue(mpsc::UnboundedSender<Entry>);

impl LogQueue {
    /// Starts a task that delivers logs until the last clone is dropped. With no engine they go to stderr.
    pub(super) fn start(engine: Option<Client>) -> Self {
        let (sender, mut entries) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(entry) = entries.recv().await {
                match (entry, &engine) {
                    (Entry::Flush(done), _) => drop(done),
                    (Entry::Log(log), _) if log.ephemeral && entries.len() > BACKLOG => {}
                    // An engine that cannot take a log cannot be told so either.
                    (Entry::Log(log), Some(engine)) => drop(Box::pin(engine.stream(wire::LOG, log.into_bytes())).await),
                    (Entry::Log(log), None) => eprintln!("{}", log.message),
                }
            }
        });
        Self(sender)
    }

    pub(crate) fn push(&self, log: Log) {
        self.0.send(Entry::Log(log)).ok();
    }

    /// Waits until everything logged so far is delivered.
    pub(super) async fn flush(&self) {
        let (done, delivered) = oneshot::channel();
        self.0.send(Entry::Flush(done)).ok();
        delivered.await.ok();
    }
}

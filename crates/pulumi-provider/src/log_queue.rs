//! Carries one call's logs to the engine, in order.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{mpsc, oneshot};

use crate::Log;
use crate::wire::grpc::Client;
use crate::wire::{self, Wire};

/// When this many messages are waiting, status lines come faster than anyone can read them.
const BACKLOG: usize = 4096;

enum Entry {
    Log(Log),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(crate) struct LogQueue {
    sender: mpsc::UnboundedSender<Entry>,
    waiting: Arc<AtomicUsize>,
}

impl LogQueue {
    /// Starts a task that delivers logs until the last clone is dropped. With no engine they go to
    /// stderr.
    pub(crate) fn start(engine: Option<Client>) -> Self {
        let (sender, mut entries) = mpsc::unbounded_channel();
        let waiting = Arc::<AtomicUsize>::default();
        let queue = Self {
            sender,
            waiting: waiting.clone(),
        };
        tokio::spawn(async move {
            while let Some(entry) = entries.recv().await {
                waiting.fetch_sub(1, Ordering::Relaxed);
                match entry {
                    // Boxed, since most calls never log, and each has this task.
                    Entry::Log(log) => Box::pin(deliver(engine.as_ref(), log)).await,
                    Entry::Flush(done) => {
                        let _ = done.send(());
                    }
                }
            }
        });
        queue
    }

    fn send(&self, entry: Entry) {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        self.sender.send(entry).ok();
    }

    pub(crate) fn is_backed_up(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > BACKLOG
    }

    pub(crate) fn push(&self, log: Log) {
        self.send(Entry::Log(log));
    }

    /// Waits until everything logged so far is delivered.
    pub(crate) async fn flush(&self) {
        let (done, delivered) = oneshot::channel();
        self.send(Entry::Flush(done));
        delivered.await.ok();
    }
}

async fn deliver(engine: Option<&Client>, log: Log) {
    let Some(engine) = engine else {
        eprintln!("{}", log.message);
        return;
    };
    // An engine that cannot take a log cannot be told so either.
    let _ = engine.stream(wire::LOG, log.into_bytes()).await;
}

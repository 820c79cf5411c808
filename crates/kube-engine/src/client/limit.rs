//! The layer that paces requests: a cap on those in flight, and a rate limit if one is set.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep};

use super::settings::Settings;

const IN_FLIGHT: usize = 64;
const DEFAULT_QPS: f64 = 50.0;
const DEFAULT_BURST: u32 = 120;

pub(super) struct Limits {
    in_flight: Semaphore,
    bucket: Option<Mutex<Bucket>>,
}

impl Limits {
    pub fn new(settings: &Settings) -> Self {
        Self {
            in_flight: Semaphore::new(IN_FLIGHT),
            bucket: Bucket::new(settings).map(Mutex::new),
        }
    }

    /// Waits until a request may be sent. It counts as in flight while the result is held.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        if let Some(bucket) = &self.bucket {
            let wait = bucket.lock().reserve(Instant::now());
            sleep(wait).await;
        }
        self.in_flight.acquire().await.ok()
    }
}

/// A token bucket.
struct Bucket {
    qps: f64,
    burst: f64,
    tokens: f64,
    /// When `tokens` was last brought up to date.
    at: Instant,
}

impl Bucket {
    /// `None` if there is to be no rate limit.
    fn new(settings: &Settings) -> Option<Self> {
        let qps = match (settings.qps, settings.burst) {
            (Some(qps), _) if qps > 0.0 => qps,
            (None, Some(_)) => DEFAULT_QPS,
            _ => return None,
        };
        let burst = match settings.burst {
            None | Some(0) => DEFAULT_BURST,
            Some(burst) => burst,
        };
        Some(Self {
            qps,
            burst: burst.into(),
            tokens: burst.into(),
            at: Instant::now(),
        })
    }

    /// Takes a token, on credit if need be, and says how long until it is due.
    fn reserve(&mut self, now: Instant) -> Duration {
        let earned = (now - self.at).as_secs_f64() * self.qps;
        self.tokens = self.burst.min(self.tokens + earned) - 1.0;
        self.at = now;
        let owed = self.tokens.min(0.0).abs();
        Duration::try_from_secs_f64(owed / self.qps).unwrap_or(Duration::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_the_rest_is_spaced() {
        let at = Instant::now();
        let mut bucket = Bucket {
            qps: 0.5,
            burst: 2.0,
            tokens: 2.0,
            at,
        };
        assert_eq!([(); 4].map(|()| bucket.reserve(at).as_secs()), [0, 0, 2, 4]);
        let later = at + Duration::from_secs(3600);
        assert_eq!([(); 3].map(|()| bucket.reserve(later).as_secs()), [0, 0, 2]);
    }

    #[test]
    fn there_is_no_rate_limit_unless_one_is_set() {
        let limited = |qps, burst| {
            Limits::new(&Settings {
                qps,
                burst,
                ..Settings::default()
            })
            .bucket
            .is_some()
        };
        assert!(!limited(None, None) && !limited(Some(-1.0), Some(5)));
        assert!(limited(Some(5.0), None) && limited(None, Some(5)));
    }
}

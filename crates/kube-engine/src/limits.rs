//! Pacing: a cap on requests in flight, and a rate limit for those who ask for one.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep};

use crate::cluster::Settings;

const IN_FLIGHT: usize = 64;
const DEFAULT_QPS: f64 = 50.0;
const DEFAULT_BURST: u32 = 120;

pub(crate) struct Limits {
    in_flight: Semaphore,
    bucket: Option<Mutex<Bucket>>,
}

impl Limits {
    pub fn new(settings: &Settings) -> Self {
        let qps = settings
            .qps
            .or(settings.burst.map(|_| DEFAULT_QPS))
            .filter(|&qps| qps > 0.0);
        let burst = f64::from(
            settings
                .burst
                .filter(|&burst| burst > 0)
                .unwrap_or(DEFAULT_BURST),
        );
        let bucket = qps.map(|qps| {
            Mutex::new(Bucket {
                qps,
                burst,
                tokens: burst,
                at: Instant::now(),
            })
        });
        Self {
            in_flight: Semaphore::new(IN_FLIGHT),
            bucket,
        }
    }

    /// Waits until a request may be sent. It counts as in flight while the result is held.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        if let Some(bucket) = &self.bucket {
            let wait = bucket
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .reserve(Instant::now());
            sleep(wait).await;
        }
        self.in_flight.acquire().await.ok()
    }
}

struct Bucket {
    qps: f64,
    burst: f64,
    tokens: f64,
    at: Instant,
}

impl Bucket {
    /// Takes a token, on credit if need be, and says how long until it is due.
    fn reserve(&mut self, now: Instant) -> Duration {
        self.tokens = self
            .burst
            .min(self.tokens + (now - self.at).as_secs_f64() * self.qps)
            - 1.0;
        self.at = now;
        Duration::try_from_secs_f64(self.tokens.min(0.0).abs() / self.qps).unwrap_or(Duration::MAX)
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

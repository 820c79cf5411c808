//! The CPU time and memory of the plugin processes that the CLI starts, sampled from Linux's `/proc`.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use testbed::Launcher;

const INTERVAL: Duration = Duration::from_millis(10);

/// `/proc` counts CPU time in these, whatever the kernel's own rate.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Usage {
    /// User and system time of all plugin processes, and of the children they have waited for.
    pub cpu_seconds: f64,
    /// The highest resident size of any one plugin process.
    pub peak_mib: f64,
}

/// Samples while `work` runs. There is no usage on a system without `/proc`.
pub fn during<T>(launcher: &Launcher, work: impl FnOnce() -> T) -> (T, Option<Usage>) {
    let mut latest = BTreeMap::new();
    let result = thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        let latest = &mut latest;
        scope.spawn(move || {
            while finished.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                latest.extend(launcher.pids().into_iter().filter_map(|pid| Some((pid, sample(pid)?))));
            }
        });
        work()
    });
    let total =
        |a: Usage, b: Usage| Usage { cpu_seconds: a.cpu_seconds + b.cpu_seconds, peak_mib: a.peak_mib.max(b.peak_mib) };
    (result, latest.into_values().reduce(total))
}

fn sample(pid: i32) -> Option<Usage> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let peak_kib: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // Fields 14 to 17 are utime, stime, cutime and cstime. The second is a name in brackets, which may hold spaces.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
    let ticks: f64 = times.filter_map(|field| field.parse::<f64>().ok()).sum();
    Some(Usage { cpu_seconds: ticks / TICKS_PER_SECOND, peak_mib: peak_kib / 1024.0 })
}

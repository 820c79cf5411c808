//! The CPU time and memory of plugin processes, sampled from Linux's `/proc`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

const INTERVAL: Duration = Duration::from_millis(10);

/// `/proc/<pid>/stat` counts CPU time in these, whatever the kernel's own rate.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Usage {
    /// User and system time of all plugin processes, and of the children they have waited for.
    pub cpu_seconds: f64,
    /// The highest resident size of any one plugin process.
    pub peak_mib: f64,
}

/// Samples the processes that `pids` lists while `work` runs. There is no usage on a system without
/// `/proc`.
pub fn during<T>(
    pids: impl Fn() -> Vec<i32> + Send,
    work: impl FnOnce() -> T,
) -> (T, Option<Usage>) {
    let mut processes = BTreeMap::<i32, Process>::new();
    let result = thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        let processes = &mut processes;
        scope.spawn(move || {
            let mut is_over = false;
            while !is_over {
                is_over = finished.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
                for pid in pids() {
                    processes.entry(pid).or_default().sample(pid);
                }
            }
        });
        work()
    });
    let total = |a: Usage, b: Usage| Usage {
        cpu_seconds: a.cpu_seconds + b.cpu_seconds,
        peak_mib: a.peak_mib.max(b.peak_mib),
    };
    (
        result,
        processes.values().filter_map(Process::usage).reduce(total),
    )
}

/// The last that was seen of a process.
#[derive(Default)]
struct Process {
    peak_kib: Option<f64>,
    /// The nanoseconds that each thread has run. A thread that has ended keeps its last figure.
    threads: BTreeMap<OsString, f64>,
    own_ticks: f64,
    children_ticks: f64,
}

impl Process {
    fn sample(&mut self, pid: i32) -> Option<()> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        self.peak_kib = Some(first_number(status.split_once("VmHWM:")?.1)?);
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // Fields 14 to 17 are utime, stime, cutime and cstime. The second is a name in brackets,
        // which may hold spaces.
        let ticks: Vec<f64> = stat
            .rsplit_once(')')?
            .1
            .split_whitespace()
            .skip(11)
            .take(4)
            .flat_map(str::parse)
            .collect();
        let [user, system, children_user, children_system] = ticks[..] else {
            return None;
        };
        self.own_ticks = user + system;
        self.children_ticks = children_user + children_system;
        for thread in fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten() {
            let times = fs::read_to_string(thread.path().join("schedstat")).unwrap_or_default();
            if let Some(nanoseconds) = first_number(&times) {
                self.threads.insert(thread.file_name(), nanoseconds);
            }
        }
        Some(())
    }

    /// Ticks are rounded down, and the threads' times miss one that lived between samples, so the
    /// larger is nearer.
    fn usage(&self) -> Option<Usage> {
        let own = (self.threads.values().sum::<f64>() / 1e9).max(self.own_ticks / TICKS_PER_SECOND);
        Some(Usage {
            cpu_seconds: own + self.children_ticks / TICKS_PER_SECOND,
            peak_mib: self.peak_kib? / 1024.0,
        })
    }
}

fn first_number(text: &str) -> Option<f64> {
    text.split_whitespace().next()?.parse().ok()
}

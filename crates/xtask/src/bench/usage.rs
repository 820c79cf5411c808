//! The CPU time and memory of plugin processes, sampled from Linux's `/proc`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use super::tree::{self, Tree, first_number};

const INTERVAL: Duration = Duration::from_millis(10);

/// `/proc/<pid>/stat` counts CPU time in these, whatever the kernel's own rate.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Usage {
    /// User and system time of all plugin processes.
    pub own_cpu_seconds: f64,
    /// The same, with that of the programs that they have waited for.
    pub cpu_seconds: f64,
    /// The highest resident size of any one plugin process.
    pub peak_mib: f64,
    /// The most memory that the plugins and their programs held at one moment.
    pub peak_with_programs_mib: f64,
    /// How many processes the plugins were seen to run.
    pub programs: usize,
}

/// Samples the processes that `pids` lists while `work` runs. There is no usage on a system without
/// `/proc`.
pub fn during<T>(
    pids: impl Fn() -> Vec<i32> + Send,
    work: impl FnOnce() -> T,
) -> (T, Option<Usage>) {
    let mut processes = BTreeMap::<i32, Process>::new();
    let mut tree = Tree::default();
    let result = thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        let processes = &mut processes;
        let tree = &mut tree;
        scope.spawn(move || {
            let mut is_over = false;
            while !is_over {
                is_over = finished.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
                let pids = pids();
                tree.sample(&pids);
                for pid in pids {
                    processes.entry(pid).or_default().sample(pid);
                }
            }
        });
        work()
    });
    (result, total(&processes, &tree))
}

fn total(processes: &BTreeMap<i32, Process>, tree: &Tree) -> Option<Usage> {
    let peaks = processes.values().filter_map(|process| process.peak_kib);
    let peak_kib = peaks.reduce(f64::max)?;
    let own_cpu_seconds = processes.values().map(Process::own_seconds).sum();
    let children_ticks: f64 = processes.values().map(|it| it.children_ticks).sum();
    Some(Usage {
        own_cpu_seconds,
        cpu_seconds: own_cpu_seconds + children_ticks / TICKS_PER_SECOND,
        peak_mib: peak_kib / 1024.0,
        peak_with_programs_mib: tree.peak_kib / 1024.0,
        programs: tree.programs.len(),
    })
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
        const USER_TIME: usize = 14;
        self.peak_kib = Some(tree::kib(pid, "status", "VmHWM:")?);
        let [user, system, children_user, children_system] = tree::stat_fields(pid, USER_TIME)?;
        self.own_ticks = (user + system) as f64;
        self.children_ticks = (children_user + children_system) as f64;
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
    fn own_seconds(&self) -> f64 {
        (self.threads.values().sum::<f64>() / 1e9).max(self.own_ticks / TICKS_PER_SECOND)
    }
}

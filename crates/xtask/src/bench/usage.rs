//! The CPU time and memory of the plugin processes that the CLI starts, sampled from Linux's `/proc`.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use tempfile::TempDir;

/// Notes its process id, and becomes the plugin.
const LAUNCHER: &str = r#"#!/bin/sh
here=$(dirname "$(readlink "$0")")
echo $$ >> "$here/pids"
exec "$here/pulumi-resource-kubernetes" "$@"
"#;

const INTERVAL: Duration = Duration::from_millis(10);

/// `/proc` counts CPU time in these, whatever the kernel's own rate.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Usage {
    /// User and system time of all plugin processes, and of the children they have waited for.
    pub cpu_seconds: f64,
    /// The highest resident size of any one plugin process.
    pub peak_mib: f64,
}

pub struct Meter(TempDir);

impl Meter {
    pub fn new(plugin: &Path) -> Result<Self> {
        let meter = Self(tempfile::tempdir()?);
        symlink(plugin, meter.0.path().join("pulumi-resource-kubernetes"))?;
        fs::write(meter.launcher(), LAUNCHER)?;
        fs::set_permissions(meter.launcher(), fs::Permissions::from_mode(0o755))?;
        Ok(meter)
    }

    /// The program to link in as the plugin.
    pub fn launcher(&self) -> PathBuf {
        self.0.path().join("launcher")
    }

    /// Samples while `work` runs. There is no usage on a system without `/proc`.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> (T, Option<Usage>) {
        let mut latest = BTreeMap::new();
        let result = thread::scope(|scope| {
            let (_working, finished) = mpsc::channel::<()>();
            let latest = &mut latest;
            scope.spawn(move || {
                while finished.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let pids = fs::read_to_string(self.0.path().join("pids")).unwrap_or_default();
                    latest.extend(pids.lines().filter_map(|pid| Some((pid.to_owned(), sample(pid)?))));
                }
            });
            work()
        });
        let total = |a: Usage, b: Usage| Usage {
            cpu_seconds: a.cpu_seconds + b.cpu_seconds,
            peak_mib: a.peak_mib.max(b.peak_mib),
        };
        (result, latest.into_values().reduce(total))
    }
}

fn sample(pid: &str) -> Option<Usage> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let peak_kib: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // Fields 14 to 17 are utime, stime, cutime and cstime. The second is a name in brackets, which may hold spaces.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
    let ticks: f64 = times.filter_map(|field| field.parse::<f64>().ok()).sum();
    Some(Usage { cpu_seconds: ticks / TICKS_PER_SECOND, peak_mib: peak_kib / 1024.0 })
}

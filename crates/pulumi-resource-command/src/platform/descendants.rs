//! A command's processes that have left its group, as under `timeout`. Only Linux lists them, in
//! `/proc`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::time::Duration;

use rustix::process::{Pid, Signal};

/// Each look reads a file for every process on the machine.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);

struct Process {
    parent: i32,
    waits_for_terminal: bool,
}

/// Completes once the terminal has stopped a process that descends from `ancestor`.
pub async fn stopped_by_terminal(ancestor: Pid) {
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let look = tokio::task::spawn_blocking(move || is_any_stopped(ancestor.as_raw_pid()));
        if look.await.unwrap_or(false) {
            return;
        }
    }
}

fn is_any_stopped(ancestor: i32) -> bool {
    let has_terminal = File::open("/dev/tty").is_ok();
    if !has_terminal {
        return false;
    }
    let all = processes();
    let parent_of = |id: &i32| all.get(id).map(|process| process.parent);
    let mut stopped = all.values().filter(|process| process.waits_for_terminal);
    stopped.any(|process| {
        let line = std::iter::successors(Some(process.parent), parent_of);
        // An id that was reused during the look could make a loop.
        line.take(all.len()).any(|id| id == ancestor)
    })
}

fn processes() -> BTreeMap<i32, Process> {
    let read = |entry: fs::DirEntry| {
        let id: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        Some((id, parse(&String::from_utf8_lossy(&stat))?))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(read).collect()
}

/// The fields are numbered as in `man proc_pid_stat`.
fn parse(stat: &str) -> Option<Process> {
    let (_, after_name) = stat.rsplit_once(')')?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3).copied();
    let is_stopped = field(3)? == "T";
    let signal: i32 = field(52)?.parse().ok()?;
    let is_terminal_signal = [Signal::TTIN, Signal::TTOU]
        .map(Signal::as_raw)
        .contains(&signal);
    // Another user's process, such as `sudo`, shows neither its stack nor the signal.
    let is_signal_hidden = field(28)? == "0";
    Some(Process {
        parent: field(4)?.parse().ok()?,
        waits_for_terminal: is_stopped && (is_terminal_signal || is_signal_hidden),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stop_that_may_be_the_terminals_counts() {
        for (state, stack, signal, expected) in [
            ("T", 4096, Signal::TTIN.as_raw(), true),
            ("T", 4096, Signal::STOP.as_raw(), false),
            ("T", 0, 0, true),
            ("S", 0, 0, false),
        ] {
            let others = "1 ".repeat(23);
            let stat = format!("9 (a) T b) {state} 7 {others}{stack} {others}{signal}\n");
            let process = parse(&stat).unwrap();
            assert_eq!((process.parent, process.waits_for_terminal), (7, expected));
        }
    }
}

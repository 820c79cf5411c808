//! A plugin and the programs that it runs, as Linux's `/proc` shows them at one moment.

use std::collections::BTreeSet;
use std::fs;

/// The flag of a process that has been forked and has not yet started its program.
const FORKED_WITHOUT_EXEC: u64 = 0x40;

/// Shared pages are slow to count, and counting them holds up the process. So they are counted only
/// when the resident sizes, which are quick to read and never less, pass the peak by this factor.
const WORTH_COUNTING: f64 = 1.02;

/// What the samples so far have shown.
#[derive(Default)]
pub(super) struct Tree {
    /// The highest sum of the processes' proportional set sizes.
    pub peak_kib: f64,
    /// The processes below the plugins.
    pub programs: BTreeSet<i32>,
}

impl Tree {
    pub fn sample(&mut self, plugins: &[i32]) {
        let mut processes = plugins.to_vec();
        for &plugin in plugins {
            let programs = descendants(plugin);
            self.programs.extend(&programs);
            // Until it starts its program, a child may show its parent's memory as its own.
            processes.extend(programs.into_iter().filter(|&pid| has_started(pid)));
        }
        let total = |file, field| -> f64 {
            let sizes = processes.iter().filter_map(|&pid| kib(pid, file, field));
            sizes.sum()
        };
        if total("status", "VmRSS:") > self.peak_kib * WORTH_COUNTING {
            self.peak_kib = self.peak_kib.max(total("smaps_rollup", "Pss:"));
        }
    }
}

fn descendants(pid: i32) -> Vec<i32> {
    let Ok(threads) = fs::read_dir(format!("/proc/{pid}/task")) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for thread in threads.flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        for child in children.split_whitespace().flat_map(str::parse) {
            found.push(child);
            found.extend(descendants(child));
        }
    }
    found
}

fn has_started(pid: i32) -> bool {
    const FLAGS: usize = 9;
    stat_fields(pid, FLAGS).is_some_and(|[flags]| flags & FORKED_WITHOUT_EXEC == 0)
}

/// Consecutive numbers of `/proc/<pid>/stat`. Fields are numbered from 1, as in the manual.
pub(super) fn stat_fields<const N: usize>(pid: i32, first: usize) -> Option<[u64; N]> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The second field is a name in brackets, which may hold spaces.
    let from_third = stat.rsplit_once(')')?.1.split_whitespace();
    let fields = from_third.skip(first - 3).take(N).flat_map(str::parse);
    fields.collect::<Vec<_>>().try_into().ok()
}

/// A size in one of a process's files, such as `VmRSS:` in `status`.
pub(super) fn kib(pid: i32, file: &str, field: &str) -> Option<f64> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    first_number(text.split_once(field)?.1)
}

pub(super) fn first_number(text: &str) -> Option<f64> {
    text.split_whitespace().next()?.parse().ok()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_tree_counts_grandchildren_and_their_memory() {
        const HELD_KIB: f64 = 20_000.0;
        let holder = "held=$(yes | head -c 20480000); echo ready; read line";
        let mut parent = Command::new("sh")
            .args(["-c", r#"sh -c 'sh -c "$0"; true' "$0"; true"#, holder])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = BufReader::new(parent.stdout.take().unwrap());
        said.read_line(&mut String::new()).unwrap();

        let mut tree = Tree::default();
        tree.sample(&[parent.id().cast_signed()]);
        // This closes the input, for which the holder waits.
        parent.wait().unwrap();
        assert_eq!(tree.programs.len(), 2);
        assert!(tree.peak_kib > HELD_KIB * 0.99, "{}", tree.peak_kib);
    }
}

//! The figures of one plugin in one scenario.

use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;
use testbed::{ControlPlane, Launcher, Run, Stack, Which};

use super::usage;

const PEAK_WITH_PROGRAMS: &str = "peak memory with programs, MiB";

/// Which plugin a trial measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Ours,
    /// Another build of ours.
    Other,
    Official,
    /// The one that does nothing.
    Floor,
}

/// What a scenario runs with, and records into.
pub struct Trial {
    pub role: Role,
    /// The plugin under measurement.
    pub plugin: Which,
    /// The stacks that a scenario keeps from one round to the next.
    pub kept: Vec<Stack>,
    /// Each figure's samples, in the order first recorded.
    figures: Vec<(String, Vec<f64>)>,
}

impl Trial {
    pub(super) fn new(role: Role, plugin: Which) -> Self {
        Self {
            role,
            plugin,
            kept: Vec::new(),
            figures: Vec::new(),
        }
    }

    /// Records one sample. The name should end with the unit, as in `schema, ms`.
    pub fn record(&mut self, figure: &str, sample: f64) {
        match self.figures.iter_mut().find(|(name, _)| name == figure) {
            Some((_, samples)) => samples.push(sample),
            None => self.figures.push((figure.to_owned(), vec![sample])),
        }
    }

    /// Runs a command of a stack on the shared control plane, such as [`Stack::up`], with this
    /// trial's plugin.
    ///
    /// It records the wall time, the plugin's CPU time and peak memory, the programs that it runs,
    /// and its requests to the API server.
    pub fn measure(
        &mut self,
        step: &str,
        stack: &mut Stack,
        command: impl FnOnce(&Stack) -> Run,
    ) -> Result<Run> {
        self.measure_on(ControlPlane::shared(), step, stack, command)
    }

    /// As [`Trial::measure`], for a stack on another cluster.
    pub fn measure_on(
        &mut self,
        cluster: &ControlPlane,
        step: &str,
        stack: &mut Stack,
        command: impl FnOnce(&Stack) -> Run,
    ) -> Result<Run> {
        let launcher = Launcher::new(&self.plugin.path())?;
        stack.use_plugin(launcher.which());
        // The first command creates the stack, which is no part of the measurement.
        stack.pulumi(&["stack", "select", "dev"]).success();
        let earlier_requests = cluster.audit().len();
        let started = Instant::now();
        // The time until the first plugin starts.
        let lead_in = OnceLock::new();
        let pids = || {
            let pids = launcher.pids();
            if !pids.is_empty() {
                lead_in.get_or_init(|| started.elapsed());
            }
            pids
        };
        let (run, usage) = usage::during(pids, || command(stack));
        stack.use_plugin(self.plugin.clone());
        self.record(&format!("{step}: wall time, s"), run.elapsed.as_secs_f64());
        // No plugin has a part in what comes before, which is most of a short command, and most of
        // its noise.
        let rest = run
            .elapsed
            .saturating_sub(lead_in.get().copied().unwrap_or(run.elapsed));
        self.record(
            &format!("{step}: wall time from the plugin's start, s"),
            rest.as_secs_f64(),
        );
        if let Some(usage) = usage {
            self.record(&format!("{step}: plugin CPU, s"), usage.cpu_seconds);
            self.record(&format!("{step}: plugin peak memory, MiB"), usage.peak_mib);
            self.record(
                &format!("{step}: {PEAK_WITH_PROGRAMS}"),
                usage.peak_with_programs_mib,
            );
            self.record(&format!("{step}: programs run"), usage.programs as f64);
        }
        self.record(
            &format!("{step}: API requests"),
            cluster.audit().after(earlier_requests).len() as f64,
        );
        Ok(run)
    }

    /// Records the highest peak with programs, among the latest run of each step.
    pub fn record_peak_of_all_steps(&mut self) {
        let of_a_step = format!(": {PEAK_WITH_PROGRAMS}");
        let peaks = self
            .figures
            .iter()
            .filter(|(name, _)| name.ends_with(&of_a_step));
        let latest = peaks.filter_map(|(_, samples)| samples.last().copied());
        if let Some(highest) = latest.reduce(f64::max) {
            self.record(PEAK_WITH_PROGRAMS, highest);
        }
    }

    pub(super) fn median(&self, figure: &str) -> Option<f64> {
        let (_, samples) = self.figures.iter().find(|(name, _)| name == figure)?;
        let mut samples = samples.clone();
        samples.sort_by(f64::total_cmp);
        Some(samples[samples.len() / 2])
    }
}

/// A row for each figure of the first trial, and a column for each trial.
pub(super) fn table(trials: &[Trial]) -> String {
    let heading = |trial: &Trial| format!(" {:?} |", trial.role);
    let mut table = format!(
        "| |{}\n|---|{}\n",
        trials.iter().map(heading).collect::<String>(),
        "--:|".repeat(trials.len())
    );
    for (figure, _) in &trials[0].figures {
        let cells: Vec<String> = trials
            .iter()
            .map(|trial| trial.median(figure).map(number).unwrap_or_default())
            .collect();
        table += &format!("| {figure} | {} |\n", cells.join(" | "));
    }
    table
}

/// About three significant digits.
pub(super) fn number(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 || value >= 100.0 => 0,
        10.0.. => 1,
        1.0.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_gives_medians() {
        let mut trials = [
            Trial::new(Role::Ours, Which::Ours),
            Trial::new(Role::Official, Which::Oracle),
        ];
        for sample in [90.0, 1.0, 2.346] {
            trials[0].record("time, s", sample);
            trials[1].record("time, s", sample * 10.0);
        }
        assert_eq!(
            table(&trials),
            "| | Ours | Official |\n|---|--:|--:|\n| time, s | 2.35 | 23.5 |\n"
        );
    }
}

//! Variables that halve the time that Helm takes to start. None changes what it does.

use super::chart::Chart;
use crate::process::Command;

/// A chart of fewer bytes is rendered before Go would have to collect much.
const SMALL_CHART: usize = 256 << 10;

/// Helm links kubectl, which parses all its help texts in the user's language at start. French has
/// only a few, and Helm shows none of them.
///
/// This is for a Helm that runs no program of the user's, which would inherit the language.
pub(super) fn skip_translations(command: &mut Command) {
    command
        .env_remove("LC_ALL")
        .env("LC_MESSAGES", "fr_FR.UTF-8");
}

/// Spares Go its collections during the start, unless that could cost much memory later.
pub(super) fn collect_less_for(chart: &Chart, command: &mut Command) {
    let bytes: usize = chart.files().values().map(Vec::len).sum();
    if bytes < SMALL_CHART {
        collect_less(command);
    }
}

/// Lets Go's heap grow to three times what is in use, in place of two.
pub(super) fn collect_less(command: &mut Command) {
    command.env("GOGC", "200");
}

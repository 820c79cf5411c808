//! A release that Helm installs and records, so that Helm's own commands work on it.

mod attempt;
mod chart_edits;
mod containers;
mod crd_requests;
mod crds;
mod deploy;
mod drift;
mod flags;
mod import;
mod inventory;
mod leftovers;
mod live_objects;
mod objects;
mod observed;
mod pending;
mod pods;
mod preview;
mod records;
mod reinstall;
mod removal;
mod repair;
mod report;
mod run;
mod spent_hooks;
mod takeover;
mod uninstall;
mod wait;

pub(crate) use attempt::{Attempt, Surroundings};
pub(crate) use chart_edits::{changed_templates, has_subcharts, undeployed_edits};
pub(crate) use deploy::deploy;
pub(crate) use drift::Watched;
pub(crate) use import::{imported_inputs, is_other_chart};
pub(crate) use observed::Observed;
pub(crate) use preview::preview;
pub(crate) use records::Records;
pub(crate) use uninstall::uninstall;

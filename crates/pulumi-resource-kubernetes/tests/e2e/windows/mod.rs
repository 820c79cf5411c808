//! The Windows programs under Wine. `TESTBED_WINDOWS` names the folder that holds both plugins, with
//! Helm and Kustomize in `bundled`.

mod commands;
mod deploying;
mod installing;
mod logins;
mod process;
mod wine;

//! The Windows programs under Wine. `TESTBED_WINDOWS` names the folder that holds both plugins and
//! `bundled/helm.exe`.

mod commands;
mod deploying;
mod installing;
mod logins;
mod process;
mod wine;

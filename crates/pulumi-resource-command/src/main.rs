//! Pulumi's `command` provider, for the published SDK. It is also the worked example of
//! `pulumi-provider`'s typed layer: each resource is a struct of its inputs, and knows nothing of
//! the plugin protocol.

mod common;
mod local;
mod platform;
mod remote;
mod secrecy;
mod transcript;

use std::process::ExitCode;

use pulumi_provider::Package;

/// The official release whose behaviour we match.
const MATCHED: &str = "1.2.1";

fn main() -> ExitCode {
    Package::new("command", MATCHED)
        .description(
            "Runs commands and copies files, locally or over SSH, as part of a deployment.",
        )
        .resource::<local::Command>()
        .function::<local::Run>()
        .resource::<remote::Command>()
        .resource::<remote::CopyToRemote>()
        .resource::<remote::CopyFile>()
        .serve()
}

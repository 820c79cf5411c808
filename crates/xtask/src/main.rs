//! The project's own commands, run as `cargo xtask <command>`. Each sets up the tools that it
//! needs.

mod bench;
mod codegen;
mod cycles;
mod demo;
mod dist;
mod lint;
mod protobuf;
mod record;
mod shell;
mod test;
mod units;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// The project's own commands. Each sets up the tools that it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Deploy an example to a local cluster, break it and mend it
    Demo {
        /// Also draw the README's picture
        #[arg(long)]
        picture: bool,
    },
    /// Run the formatter, the linters and every test
    Test {
        /// Run only these phases
        #[arg(value_name = "PHASE")]
        phases: Vec<test::Phase>,
        /// Generate SDKs for real CRDs and compile them
        #[arg(long, exclusive = true)]
        sdks: bool,
        /// Run the lifecycle's tests on another release of Kubernetes
        #[arg(long, exclusive = true, value_name = "1.NN")]
        kubernetes: Option<String>,
    },
    /// Build the release archives
    Dist {
        /// Build only for these platforms
        #[arg(value_name = "PLATFORM")]
        platforms: Vec<dist::Platform>,
        /// Also deploy with each that can run here
        #[arg(long = "try")]
        rehearse: bool,
    },
    /// Measure the plugin beside the official provider
    Bench {
        /// The benchmarks to run, or the sets `helm` and `all`. With no name, they are listed
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        options: bench::Options,
    },
    /// Write the generated files
    Codegen {
        /// Run only this generator
        name: Option<String>,
        /// Write nothing, and fail if a file is stale
        #[arg(long)]
        check: bool,
    },
    /// Record what a release stores, as a format version
    Record {
        /// A clean checkout of the release
        release: PathBuf,
        /// The folder in `formats` that holds the programs
        version: u32,
    },
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    let Some(command) = arguments.command else {
        return Ok(Arguments::command().print_help()?);
    };
    match command {
        Command::Demo { picture } => demo::run(picture),
        Command::Test { sdks: true, .. } => test::sdks(),
        Command::Test {
            kubernetes: Some(release),
            ..
        } => test::on_kubernetes(&release),
        Command::Test { phases, .. } => test::run(&phases),
        Command::Dist {
            platforms,
            rehearse,
        } => dist::run(&platforms, rehearse),
        Command::Bench { names, .. } if names.is_empty() => {
            bench::list();
            Ok(())
        }
        Command::Bench { names, options } => bench::run(&names, &options),
        Command::Codegen { name, check } => codegen::run(name.as_deref(), check),
        Command::Record { release, version } => record::run(&release, version),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parses(line: &str) -> bool {
        Arguments::try_parse_from(format!("xtask {line}").split_whitespace()).is_ok()
    }

    #[test]
    fn every_documented_form_parses() {
        for line in [
            "",
            "demo",
            "demo --picture",
            "test",
            "test clippy cycles",
            "test --sdks",
            "test --kubernetes 1.21",
            "dist",
            "dist --try",
            "dist linux-amd64 darwin-arm64",
            "bench",
            "bench all",
            "bench configmaps yaml --quick",
            "bench startup --plugin new --beside old",
            "codegen",
            "codegen --check",
            "codegen protobuf --check",
            "record ../release 2",
        ] {
            assert!(parses(line), "{line}");
        }
    }

    #[test]
    fn a_form_that_would_ignore_an_argument_is_refused() {
        for line in [
            "test clipy",
            "test clippy --sdks",
            "test --sdks --kubernetes 1.21",
            "bench --quick",
        ] {
            assert!(!parses(line), "{line}");
        }
    }
}

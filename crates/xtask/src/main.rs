//! The project's own commands, run as `cargo xtask <command>`. Each sets up the tools that it needs.

mod bench;
mod codegen;
mod demo;
mod dist;
mod lint;
mod protobuf;
mod shell;
mod test;

use std::process::ExitCode;

use anyhow::{Result, bail};

const USAGE: &str = "\
Usage: cargo xtask <command>

  demo                       Deploy an example to a local control plane
  test                       Run the formatter, the linters and every test
  test <phase>...            Run only these phases, as the summary names them
  test --sdks                Generate SDKs for real CRDs and compile them
  test --kubernetes <1.NN>   Run the lifecycle's tests on another release of Kubernetes
  dist [--try]               Build the release archives; --try also installs and deploys with them
  bench                      List the benchmarks
  bench <name>... [--quick]  Measure these, or `all`, beside the official provider; --quick runs once, unoptimised
  codegen [<name>] [--check] Write the generated files; --check only fails on stale ones";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match run(&args.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &[&str]) -> Result<()> {
    match args {
        [] | ["help"] | [.., "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["demo"] => demo::run(),
        ["dist"] => dist::run(false),
        ["dist", "--try"] => dist::run(true),
        ["test", "--sdks"] => test::sdks(),
        ["test", "--kubernetes", release] => test::on_kubernetes(release),
        ["test", phases @ ..] => test::run(phases),
        ["bench"] => {
            bench::list();
            Ok(())
        }
        ["bench", names @ .., "--quick"] => bench::run(names, true),
        ["bench", names @ ..] => bench::run(names, false),
        ["codegen"] => codegen::run(None, false),
        ["codegen", "--check"] => codegen::run(None, true),
        ["codegen", name] => codegen::run(Some(name), false),
        ["codegen", name, "--check"] => codegen::run(Some(name), true),
        _ => bail!("there is no command `{}`\n\n{USAGE}", args.join(" ")),
    }
}

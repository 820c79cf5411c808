//! The command line of a plugin binary.

use std::io::Write;
use std::process::ExitCode;

use crate::{Context, Error, GetSchemaRequest, Provider, Result, Severity, install, server};

/// Runs `provider` as a plugin. Call it from `main`, outside any async runtime.
///
/// Started by the Pulumi CLI, it serves until the CLI ends it. Started by a person, it answers `--help`,
/// `--version`, `install`, `uninstall`, `doctor` and `schema`, or with no argument prints a port for
/// `PULUMI_DEBUG_PROVIDERS`.
pub fn serve(provider: impl Provider) -> ExitCode {
    let args: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|arg| arg.to_string_lossy().into_owned())
        .collect();
    match run(provider, &args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(provider: impl Provider, args: &[String]) -> Result<()> {
    let binary = format!("pulumi-resource-{}", provider.name());
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args[..] {
        _ if args.first() == Some(&"help") || args.contains(&"--help") || args.contains(&"-h") => {
            print(&help(&provider))
        }
        ["--version" | "-V" | "-version" | "version"] => {
            print(&format!("{binary} {}", provider.version()))
        }
        ["install", ref rest @ ..] => install::install(&provider, rest),
        ["uninstall", ref rest @ ..] => install::uninstall(provider.name(), rest),
        ["doctor"] => doctor(&provider),
        ["schema"] => {
            let cx = Context::detached();
            print(
                &server::runtime()?
                    .block_on(provider.get_schema(&cx, GetSchemaRequest::default()))?,
            )
        }
        // The engine's flags come first, and may be ones that we have never heard of.
        [.., address] if is_address(address) => server::run(provider, Some(address)),
        [] => server::run(provider, None),
        _ => Err(Error::new(format!(
            "cannot make sense of `{}`; see `{binary} --help`",
            args.join(" ")
        ))),
    }
}

/// Makes every check, even after one has failed.
fn doctor(provider: &impl Provider) -> Result<()> {
    let (plugin, cx) = (install::diagnose(provider), Context::detached());
    let rest = server::runtime()?.block_on(provider.diagnose(&cx));
    for log in cx.logs() {
        print(&format!(
            "{}: {}",
            if log.severity == Severity::Info {
                "ok"
            } else {
                "warning"
            },
            log.message
        ))?;
    }
    let problems: Vec<_> = [plugin, rest]
        .iter()
        .filter_map(|it| Some(cx.redact(it.as_ref().err()?.message())))
        .collect();
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::new(problems.join("\nerror: ")))
    }
}

fn is_address(arg: &str) -> bool {
    arg.rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
}

/// Prints a line. A reader that has left, as `head` does, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn help(provider: &impl Provider) -> String {
    let name = provider.name();
    format!(
        "The `{name}` provider for Pulumi. The Pulumi CLI starts it when a program needs it.

Usage: pulumi-resource-{name} [COMMAND]

Commands:
  install [VERSION...]    Copy this program into the CLI's plugin folder, and keep what it displaces.
                          By default it takes each version that this project's SDK and stacks ask for.
      --check             Change nothing, and fail if the CLI would run another plugin
      --stack NAME        Look at this stack and not at all of them (repeatable)
      --force             Install even as a version that this provider does not support
  uninstall [VERSION...]  Remove what `install` copied, and put back what it displaced
  doctor                  Say which plugin the CLI will pick, and whether it has what it needs
  schema                  Print the package schema

Options:
  -h, --help              Print this help
  -V, --version           Print the version

With no command it prints a port and waits, for PULUMI_DEBUG_PROVIDERS={name}:<port>."
    )
}

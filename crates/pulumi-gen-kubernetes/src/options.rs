//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand};

/// Each language's usual name, and Pulumi's.
const LANGUAGES: [(&str, &str); 5] = [
    ("typescript", "nodejs"),
    ("python", "python"),
    ("go", "go"),
    ("csharp", "dotnet"),
    ("java", "java"),
];

/// Makes a Pulumi package schema, and SDKs, from a Kubernetes OpenAPI document.
#[derive(Parser)]
#[command(
    bin_name = "pulumi-gen-kubernetes",
    no_binary_name = true,
    args_override_self = true
)]
struct CommandLine {
    /// Print this program's version
    #[arg(long, short = 'V')]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the schema
    Schema(SchemaOptions),
    /// Have `pulumi package gen-sdk` write SDKs
    Sdk {
        /// Required: typescript, python, go, csharp, java or all; repeat it for several
        #[arg(long)]
        language: Vec<String>,
        /// Where the SDKs go, each replacing its own subfolder; the default is sdk
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
        #[command(flatten)]
        schema: SchemaOptions,
    },
}

#[derive(Args, Debug)]
pub struct SchemaOptions {
    /// An OpenAPI v2 document; the default is to ask the cluster for its own
    #[arg(long, value_name = "FILE")]
    pub openapi: Option<PathBuf>,
    /// The cluster's kubeconfig; the default is kubectl's
    #[arg(long, value_name = "FILE", value_parser = NonEmptyStringValueParser::new())]
    pub kubeconfig: Option<String>,
    /// The context in it; the default is the current one
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub context: Option<String>,
    /// The SDKs' version, which is the version of the plugin that they ask for
    #[arg(long, value_name = "X.Y.Z", value_parser = NonEmptyStringValueParser::new())]
    pub sdk_version: Option<String>,
}

/// What a command line asks for.
pub enum Request {
    /// The help, or the version.
    Print(String),
    Generate(Options),
}

#[derive(Debug)]
pub struct Options {
    /// By Pulumi's names. With none, the schema is printed.
    pub languages: Vec<&'static str>,
    pub out: Option<PathBuf>,
    pub schema: SchemaOptions,
}

impl Request {
    /// `words` are the arguments after the program's name.
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let line = match CommandLine::try_parse_from(words) {
            Ok(line) => line,
            Err(help) if help.kind() == ErrorKind::DisplayHelp => {
                return Ok(Request::Print(help.to_string()));
            }
            Err(error) => return Err(explain(&error, words)),
        };
        if line.version {
            return Ok(Request::Print(env!("CARGO_PKG_VERSION").to_owned()));
        }
        Ok(match line.command {
            Some(command) => Request::Generate(Options::of(command)?),
            None => Request::Print(CommandLine::command().render_help().to_string()),
        })
    }
}

impl Options {
    fn of(command: Command) -> Result<Self> {
        let options = match command {
            Command::Schema(schema) => Self {
                languages: Vec::new(),
                out: None,
                schema,
            },
            Command::Sdk {
                language,
                out,
                schema,
            } => Self {
                languages: pulumi_names(&language)?,
                out,
                schema,
            },
        };
        let schema = &options.schema;
        let names_cluster = schema.kubeconfig.is_some() || schema.context.is_some();
        ensure!(
            !(names_cluster && schema.openapi.is_some()),
            "give either --openapi or a cluster, not both"
        );
        Ok(options)
    }
}

/// Says what is wrong in one line.
fn explain(error: &clap::Error, words: &[OsString]) -> anyhow::Error {
    let detail = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let command = words.first().cloned().unwrap_or_default();
    // clap names an option with its placeholder, as in `--out <FOLDER>`.
    let argument = detail(ContextKind::InvalidArg);
    let option = argument.split(' ').next().unwrap_or_default();
    match error.kind() {
        ErrorKind::InvalidSubcommand => anyhow!(
            "there is no command `{}`; choose schema or sdk",
            detail(ContextKind::InvalidSubcommand)
        ),
        ErrorKind::UnknownArgument if command == option => {
            anyhow!("there is no command `{option}`; choose schema or sdk")
        }
        ErrorKind::UnknownArgument => anyhow!(
            "`{}` has no option {option}; --help lists the options",
            command.display()
        ),
        ErrorKind::InvalidValue => anyhow!("{option} needs a value"),
        other => anyhow!("{other}; --help lists the options"),
    }
}

/// Pulumi's names for the languages that `--language` asks for.
fn pulumi_names(asked: &[String]) -> Result<Vec<&'static str>> {
    ensure!(!asked.is_empty(), "say which SDK to make, with --language");
    let mut names = Vec::new();
    for name in asked {
        let before = names.len();
        for (usual, pulumi) in LANGUAGES {
            if name == usual || name == pulumi || name == "all" {
                names.push(pulumi);
            }
        }
        ensure!(
            names.len() > before,
            "there is no language `{name}`; choose from {}",
            LANGUAGES.map(|(usual, _)| usual).join(", ")
        );
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(line: &str) -> Result<Request> {
        let words: Vec<OsString> = line.split_whitespace().map(OsString::from).collect();
        Request::parse(&words)
    }

    fn parse(line: &str) -> Result<Options> {
        match request(line)? {
            Request::Generate(options) => Ok(options),
            Request::Print(text) => panic!("{line} prints {text}"),
        }
    }

    #[test]
    fn each_command_has_help() {
        for (line, wanted) in [
            ("", "Print the schema"),
            ("help", "Print the schema"),
            ("-h", "Print the schema"),
            ("schema --help", "--openapi <FILE>"),
            ("sdk --out x --help", "Usage: pulumi-gen-kubernetes sdk"),
            ("--version", env!("CARGO_PKG_VERSION")),
        ] {
            let Ok(Request::Print(text)) = request(line) else {
                panic!("{line} prints nothing");
            };
            assert!(text.contains(wanted), "{line}: {text}");
        }
    }

    #[test]
    fn languages_go_by_either_name() {
        let options = parse("sdk --language typescript --language=dotnet --out=a=b").unwrap();
        assert_eq!(
            (options.languages, options.out),
            (vec!["nodejs", "dotnet"], Some("a=b".into()))
        );
        assert_eq!(parse("sdk --language all").unwrap().languages.len(), 5);
    }

    #[test]
    fn each_mistake_is_named() {
        for (line, cause) in [
            ("make", "no command `make`"),
            ("sdk", "with --language"),
            (
                "sdk --language rust",
                "no language `rust`; choose from typescript",
            ),
            ("sdk --out --language go", "--out needs a value"),
            ("schema --language go", "`schema` has no option --language"),
            ("schema --openapi a.json --context prod", "not both"),
            ("schema --context=", "--context needs a value"),
        ] {
            assert!(
                parse(line).unwrap_err().to_string().contains(cause),
                "{line}"
            );
        }
    }
}

//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

pub const USAGE: &str = "\
Makes a Pulumi package schema, and SDKs, from a Kubernetes OpenAPI document.

Usage: pulumi-gen-kubernetes schema [options]
       pulumi-gen-kubernetes sdk --language <language>... [--out <folder>] [options]

  schema                 Print the schema
  sdk                    Have `pulumi package gen-sdk` write SDKs

  --language <language>  typescript, python, go, csharp, java or all; repeat it for several
  --out <folder>         Where the SDKs go, each replacing its own subfolder; the default is sdk
  --openapi <file>       An OpenAPI v2 document; the default is to ask the cluster for its own
  --kubeconfig <file>    The cluster's kubeconfig; the default is kubectl's
  --context <name>       The context in it; the default is the current one
  --sdk-version <x.y.z>  The SDKs' version, which is the version of the plugin that they ask for";

/// Each language's usual name, and Pulumi's.
const LANGUAGES: [(&str, &str); 5] = [
    ("typescript", "nodejs"),
    ("python", "python"),
    ("go", "go"),
    ("csharp", "dotnet"),
    ("java", "java"),
];

#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// By Pulumi's names. With none, the schema is printed.
    pub languages: Vec<&'static str>,
    pub out: Option<PathBuf>,
    pub openapi: Option<PathBuf>,
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    pub sdk_version: Option<String>,
}

impl Options {
    pub fn parse(command: &str, words: &[String]) -> Result<Self> {
        ensure!(
            ["schema", "sdk"].contains(&command),
            "there is no command `{command}`; choose schema or sdk"
        );
        let (mut options, mut words) = (Self::default(), words.iter().map(String::as_str));
        while let Some(word) = words.next() {
            let (flag, attached) = word
                .split_once('=')
                .map_or((word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || {
                let value = attached
                    .or_else(|| words.next())
                    .filter(|it| !it.is_empty() && !it.starts_with("--"));
                value.with_context(|| format!("{flag} needs a value"))
            };
            match (command, flag) {
                ("sdk", "--language") => options.languages.extend(languages(value()?)?),
                ("sdk", "--out") => options.out = Some(value()?.into()),
                (_, "--openapi") => options.openapi = Some(value()?.into()),
                (_, "--kubeconfig") => options.kubeconfig = Some(value()?.into()),
                (_, "--context") => options.context = Some(value()?.into()),
                (_, "--sdk-version") => options.sdk_version = Some(value()?.into()),
                _ => bail!("`{command}` has no option {flag}; --help lists the options"),
            }
        }
        ensure!(
            command == "schema" || !options.languages.is_empty(),
            "say which SDK to make, with --language"
        );
        let names_cluster = options.kubeconfig.is_some() || options.context.is_some();
        ensure!(
            !(names_cluster && options.openapi.is_some()),
            "give either --openapi or a cluster, not both"
        );
        Ok(options)
    }
}

fn languages(name: &str) -> Result<Vec<&'static str>> {
    let named = LANGUAGES
        .into_iter()
        .filter(|(usual, pulumi)| [*usual, *pulumi, "all"].contains(&name));
    let named: Vec<_> = named.map(|(_, pulumi)| pulumi).collect();
    ensure!(
        !named.is_empty(),
        "there is no language `{name}`; choose from {}",
        LANGUAGES.map(|it| it.0).join(", ")
    );
    Ok(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        Options::parse(&words[0], &words[1..])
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
        ] {
            assert!(
                parse(line).unwrap_err().to_string().contains(cause),
                "{line}"
            );
        }
    }
}

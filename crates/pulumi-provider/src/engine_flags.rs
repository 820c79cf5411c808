//! The command line of the CLI that started this process.

use std::env;
use std::path::Path;
use std::sync::LazyLock;

use crate::Urn;
use crate::platform::{parent_arguments_at_any_cost, parent_folder};

/// The CLI's commands that have a provider read.
const VERBS: [&str; 6] = ["destroy", "import", "preview", "refresh", "up", "update"];

/// The short flags of `pulumi import` that take no value, and so may come before another.
const SHORT_SWITCHES: [char; 5] = ['d', 'e', 'j', 'Q', 'y'];

const CONFIG_FILE: &str = "--config-file=";

/// The flags that choose the stack, and its file of configuration.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct StackChoice {
    pub stack: Option<String>,
    pub config_file: Option<String>,
}

impl StackChoice {
    /// It has no flag if the parent process is not the CLI, or its command line cannot be read.
    pub fn of_engine() -> &'static Self {
        static CHOICE: LazyLock<StackChoice> = LazyLock::new(|| {
            let arguments = parent_arguments_at_any_cost();
            let variable = |name: &str| env::var(name).ok();
            let flags = Flags::new(&arguments, &variable);
            let choice = flags.verb().map(|_| flags.stack_choice());
            choice.unwrap_or_default()
        });
        &CHOICE
    }

    /// Whether the file of configuration is named from a folder that is not known. The CLI would
    /// read it as empty.
    pub fn has_lost_config_file(&self) -> bool {
        let flag = self.config_file.as_deref();
        let path = flag
            .and_then(|it| it.strip_prefix(CONFIG_FILE))
            .map(Path::new);
        path.is_some_and(|it| it.is_relative() && !it.exists())
    }

    /// The flags to try in turn, for another CLI to choose the stack that `urn` is in.
    pub fn flags_for(&self, urn: &Urn) -> Vec<Option<String>> {
        match &self.stack {
            Some(flag) if flag.rsplit(['=', '/']).next() == Some(urn.stack()) => {
                vec![Some(flag.clone())]
            }
            // A URN lacks the organization, which the selected stack has.
            _ => vec![Some(format!("--stack={}", urn.stack())), None],
        }
    }
}

/// The CLI's own arguments. The last use of a flag counts, and a variable stands in for none.
pub(crate) struct Flags<'a> {
    arguments: &'a [String],
    variable: &'a dyn Fn(&str) -> Option<String>,
}

impl<'a> Flags<'a> {
    pub fn new(arguments: &'a [String], variable: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self {
            arguments: arguments.split(|it| it == "--").next().unwrap_or_default(),
            variable,
        }
    }

    pub fn verb(&self) -> Option<&str> {
        let mut words = self.arguments.iter().map(String::as_str);
        words.find(|it| VERBS.contains(it))
    }

    pub fn stack_choice(&self) -> StackChoice {
        let stack = self.text("stack", Some('s'));
        // A plugin runs in the program's folder, which need not be the CLI's.
        let from_cli = |path: String| parent_folder().unwrap_or_default().join(path);
        let config_file = self.text("config-file", None).map(from_cli);
        StackChoice {
            stack: stack.map(|name| format!("--stack={name}")),
            config_file: config_file.map(|path| format!("{CONFIG_FILE}{}", path.display())),
        }
    }

    pub fn switch(&self, long: &str) -> Option<bool> {
        let value_of = |argument: &String| match after_long(argument, long)? {
            "" => Some("true".to_owned()),
            rest => rest.strip_prefix('=').map(str::to_owned),
        };
        let given = self.arguments.iter().rev().find_map(value_of);
        let value = given.or_else(|| self.in_variable(long))?;
        Some(matches!(&*value.to_ascii_lowercase(), "true" | "t" | "1"))
    }

    pub fn text(&self, long: &str, short: Option<char>) -> Option<String> {
        let value_at = |position: usize| {
            let argument = &self.arguments[position];
            let rest = after_long(argument, long).or_else(|| after_short(argument, short?))?;
            match rest {
                "" => self.arguments.get(position + 1).cloned(),
                _ => Some(rest.strip_prefix('=').unwrap_or(rest).to_owned()),
            }
        };
        let given = (0..self.arguments.len()).rev().find_map(value_at);
        given.or_else(|| self.in_variable(long))
    }

    fn in_variable(&self, long: &str) -> Option<String> {
        let name = long.to_ascii_uppercase().replace('-', "_");
        (self.variable)(&format!("PULUMI_OPTION_{name}"))
    }
}

fn after_long<'a>(argument: &'a str, long: &str) -> Option<&'a str> {
    let rest = argument.strip_prefix("--")?.strip_prefix(long)?;
    (rest.is_empty() || rest.starts_with('=')).then_some(rest)
}

fn after_short(argument: &str, short: char) -> Option<&str> {
    let letters = argument.strip_prefix('-')?;
    letters
        .trim_start_matches(SHORT_SWITCHES)
        .strip_prefix(short)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_config_file_that_is_not_here_is_lost() {
        for (path, expected) in [("Cargo.toml", false), ("live.yaml", true)] {
            let choice = StackChoice {
                stack: None,
                config_file: Some(format!("{CONFIG_FILE}{path}")),
            };
            assert_eq!(choice.has_lost_config_file(), expected, "{path}");
        }
    }

    #[test]
    fn only_the_engine_s_flag_tells_the_organization() {
        let urn = Urn::new("prod", "shop", "a:b:C", "it");
        for (line, expected) in [
            ("up -s acme/shop/prod", vec![Some("--stack=acme/shop/prod")]),
            ("up --stack=prod", vec![Some("--stack=prod")]),
            ("up", vec![Some("--stack=prod"), None]),
            ("up -m -sorry", vec![Some("--stack=prod"), None]),
        ] {
            let arguments: Vec<_> = line.split(' ').map(String::from).collect();
            let choice = Flags::new(&arguments, &|_| None).stack_choice();
            let flags = choice.flags_for(&urn);
            assert_eq!(Vec::from_iter(flags.iter().map(Option::as_deref)), expected);
        }
    }
}

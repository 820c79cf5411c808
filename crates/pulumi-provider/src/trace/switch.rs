//! Learns whether the user wants the trace.
//!
//! The Pulumi CLI does not tell a plugin about `--debug`, in its arguments, its environment or the
//! handshake. But the CLI is the plugin's parent process, so its command line can be read.

use std::env;

use crate::platform::parent_arguments;

/// Turns the trace on or off, whatever the CLI was given.
const PLUGIN_VARIABLE: &str = "PULUMI_PROVIDER_DEBUG";
/// Newer CLIs take this in place of `--debug`, and the plugin inherits it.
const CLI_VARIABLE: &str = "PULUMI_OPTION_DEBUG";
/// The CLI's short flags that take no value, and so may come before `d` in one argument.
const SHORT_SWITCHES: &str = "efjQry";

/// For a plugin that a person started.
pub(crate) fn is_asked_of_plugin() -> bool {
    variable(PLUGIN_VARIABLE).unwrap_or(false)
}

/// For a plugin that the Pulumi CLI started.
pub(crate) fn is_asked_of_engine() -> bool {
    variable(PLUGIN_VARIABLE)
        .or_else(|| debug_flag(&parent_arguments()))
        .or_else(|| variable(CLI_VARIABLE))
        .unwrap_or(false)
}

fn variable(name: &str) -> Option<bool> {
    parse_bool(&env::var(name).ok()?)
}

/// A boolean, as Go reads one.
fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Some(true),
        "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

/// What the last `--debug` or `-d` among the CLI's arguments says.
fn debug_flag(arguments: &[String]) -> Option<bool> {
    let flags = arguments.iter().take_while(|argument| *argument != "--");
    flags.filter_map(|flag| debug_value(flag)).last()
}

fn debug_value(argument: &str) -> Option<bool> {
    if let Some(rest) = argument.strip_prefix("--debug") {
        return match rest {
            "" => Some(true),
            _ => parse_bool(rest.strip_prefix('=')?),
        };
    }
    // Short flags combine: `-yd` is `-y -d`, but `-sdev` is `-s dev`.
    let letters = argument.strip_prefix('-')?;
    let after_switches = letters.trim_start_matches(|letter| SHORT_SWITCHES.contains(letter));
    let rest = after_switches.strip_prefix('d')?;
    match rest.strip_prefix('=') {
        Some(value) => parse_bool(value),
        None => Some(true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_is_read_as_the_cli_reads_it() {
        for (line, expected) in [
            ("up --debug", Some(true)),
            ("up --debug=true", Some(true)),
            ("preview -d", Some(true)),
            ("up -yd", Some(true)),
            ("up -dy", Some(true)),
            ("up -fyds dev", Some(true)),
            ("up -d=false", Some(false)),
            ("up -d --debug=0", Some(false)),
            ("up", None),
            ("destroy --diff", None),
            ("up -sdev", None),
            ("up -ysdev", None),
            ("up --debugger --attach-debugger", None),
            ("package add x -- --debug", None),
        ] {
            let arguments: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(debug_flag(&arguments), expected, "{line}");
        }
    }
}

//! The properties that local and remote commands share.

use std::collections::BTreeMap;
use std::time::Duration;

use pulumi_provider::prelude::*;

use crate::secrecy::{HasSecret, Marked, Secrecy};

/// How long an interrupted command has to end before it is killed.
pub const GRACE: Duration = Duration::from_secs(2);

/// Linux refuses to start a program with a variable over 128 KiB, its name included.
const LONGEST_VARIABLE: usize = 128 * 1024 - 32;

pub type Text = Marked<String>;

#[derive(Default, Properties)]
pub struct Steps {
    /// The command to run on creation, and on update if there is no `update`.
    pub create: Option<Text>,
    /// The command to run when any input changes.
    pub update: Option<Text>,
    /// The command to run on deletion.
    pub delete: Option<Text>,
    /// Values whose change replaces the resource.
    #[pulumi(replace_on_change)]
    pub triggers: Option<Vec<Value>>,
}

impl Steps {
    pub fn on_update(&self) -> Option<&Text> {
        self.update.as_ref().or(self.create.as_ref())
    }
}

#[derive(Clone, Default, Properties)]
pub struct Feed {
    /// Text for the command's standard input.
    pub stdin: Option<String>,
    /// Variables to add to the command's environment.
    pub environment: Option<BTreeMap<String, String>>,
    /// Whether `PULUMI_COMMAND_STDOUT` and `PULUMI_COMMAND_STDERR` hold the last run's output. True
    /// if unset.
    pub add_previous_output_in_env: Option<bool>,
    #[pulumi(flatten)]
    pub has_secret: HasSecret,
}

impl FeedPlan {
    /// Nobody knows what a command will print, but it is secret if any input is.
    pub fn printed(&self) -> PrintedPlan {
        let stream = Planned::from_value(Value::Unknown.secret_if(self.has_secret.0));
        PrintedPlan {
            stdout: stream.clone(),
            stderr: stream,
        }
    }
}

impl Feed {
    /// A secret reaches a command as an input, or as what the last one printed.
    pub fn secrecy(&self, previous: &Printed) -> Secrecy {
        let is_given_secret_output = self.add_previous_output_in_env != Some(false)
            && [&previous.stdout, &previous.stderr]
                .iter()
                .any(|stream| stream.is_secret && !stream.value.is_empty());
        if self.has_secret.0 || is_given_secret_output {
            Secrecy::Known
        } else {
            Secrecy::None
        }
    }

    /// Encrypts output that another plugin stored in plain text, although an input is secret.
    pub fn protect(&self, stored: &mut Printed) {
        for stream in [&mut stored.stdout, &mut stored.stderr] {
            stream.is_secret |= self.has_secret.0 && !stream.value.is_empty();
        }
    }

    /// The variables that tell a command what the last one printed.
    pub fn previous_output<'a>(
        &self,
        cx: &Context,
        previous: &'a Printed,
    ) -> Vec<(&'static str, &'a str)> {
        let mut variables = Vec::new();
        if self.add_previous_output_in_env == Some(false) {
            return variables;
        }
        for (name, text) in [
            ("PULUMI_COMMAND_STDOUT", previous.stdout.value.as_str()),
            ("PULUMI_COMMAND_STDERR", previous.stderr.value.as_str()),
        ] {
            if text.len() > LONGEST_VARIABLE || text.contains('\0') {
                cx.warning(format!(
                    "{name} is not set, because the last output is binary or over 128 KiB. \
                     Set addPreviousOutputInEnv to false to silence this"
                ));
            } else if !text.is_empty() {
                variables.push((name, text));
            }
        }
        variables
    }
}

#[derive(Default, Properties)]
pub struct Printed {
    /// The command's standard output, less one final newline.
    pub stdout: Text,
    /// The command's standard error, less one final newline.
    pub stderr: Text,
}

/// What an import finds. These resources leave nothing to look for, so any id is found, and the
/// next update fills it in.
pub fn imported<R: Resource<Outputs: Default>>(id: String, inputs: R) -> State<R> {
    State {
        id,
        inputs,
        outputs: R::Outputs::default(),
    }
}

pub fn random_id(prefix: &str) -> String {
    format!("{prefix}{:08x}", fastrand::u32(..))
}

//! Fields that outlive their removal from the program because another manager holds them, and the way to end that.

use kube_types::Object;
use kube_types::fields::{self, Entry};
use pulumi_provider::Context;
use serde_json::Value as Json;

use crate::config::Options;

/// The option, and the annotation under `pulumi.com/`, that names managers, separated by commas.
const OPTION: &str = "takeOverFieldsFrom";
const FIELDS_SHOWN: usize = 5;

/// The managers whose fields a resource makes its own.
pub(crate) struct Takeover(String);

impl Takeover {
    pub fn of(options: &Options, inputs: &Json) -> Self {
        let annotation = inputs
            .annotation(&format!("pulumi.com/{OPTION}"))
            .map(str::to_owned);
        Self(
            annotation
                .or_else(|| options.own.text(OPTION))
                .unwrap_or_default(),
        )
    }

    pub fn covers(&self, entry: Entry<'_>) -> bool {
        !entry.manager().is_empty() && self.0.split(',').any(|name| name.trim() == entry.manager())
    }

    /// Warns of each manager, other than those that `is_ours`, that holds a field which `old` has and `new` has not.
    pub fn warn_of_leftovers(
        cx: &Context,
        old: &Json,
        new: &Json,
        live: &Json,
        is_ours: impl Fn(Entry<'_>) -> bool,
    ) {
        // An update inherits the once-declared fields of this stand-in for an unknown owner.
        let lets_go = |entry: Entry<'_>| is_ours(entry) || entry.manager() == "before-first-apply";
        for entry in
            fields::entries(live).filter(|entry| !entry.is_subresource() && !lets_go(*entry))
        {
            let held = entry.fields().leaves();
            let removed = held.iter().filter(|field| field.find(new).is_none());
            let paths: Vec<_> = removed
                .filter_map(|field| Some(format!("`{}`", field.locate(old)?)))
                .collect();
            if paths.is_empty() {
                continue;
            }
            let (shown, manager) = (
                paths[..paths.len().min(FIELDS_SHOWN)].join(", "),
                entry.manager(),
            );
            let more = if paths.len() > FIELDS_SHOWN {
                " and more"
            } else {
                ""
            };
            cx.warning(format!(
                "The program no longer declares {shown}{more}, but the manager {manager:?} holds that too, so it stays \
                 on the object. To take over all of that manager's fields, and remove those that the program does not \
                 declare, add the annotation `pulumi.com/{OPTION}: {manager}`."
            ));
        }
    }
}

//! Forwards each event through the [`Context`] of the call that emitted it.

use std::cell::RefCell;
use std::fmt::{self, Write};

use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::context::Context;

/// This project's libraries. Their events hold no body, header or credential.
const LIBRARIES: [&str; 4] = [
    "kube_engine",
    "kube_manifests",
    "plugin_support",
    "pulumi_provider",
];
/// How the crate of a binary `pulumi-resource-<name>` starts.
const PLUGIN_PREFIX: &str = "pulumi_resource_";

tokio::task_local! {
    /// The context of the call that this task serves.
    static CALL: RefCell<Option<Context>>;
}

/// Runs a call so that [`attach_to`] can say where its events go.
pub(crate) fn in_call<F: Future>(call: F) -> impl Future<Output = F::Output> {
    CALL.scope(RefCell::new(None), call)
}

/// Sends the later events of this call through `cx`.
pub(crate) fn attach_to(cx: &Context) {
    if LevelFilter::current() >= Level::DEBUG {
        // A test may call a provider with no server around it.
        let _ = CALL.try_with(|call| call.replace(Some(cx.clone())));
    }
}

/// Starts forwarding the events of `crates`, of the binary and of this project's libraries.
///
/// `outside_call` takes the lines that belong to no call, and must mask them. If the provider's
/// author has set a global subscriber, it stays.
pub(crate) fn install(
    crates: Vec<&'static str>,
    outside_call: impl Fn(&str) + Send + Sync + 'static,
) {
    let _ = tracing::subscriber::set_global_default(Forwarder {
        crates,
        outside_call: Box::new(outside_call),
    });
}

/// The first name of a Rust path.
pub(crate) fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or_default()
}

struct Forwarder {
    crates: Vec<&'static str>,
    outside_call: Box<dyn Fn(&str) + Send + Sync>,
}

impl Forwarder {
    /// Only listed crates pass. Any other may log bodies and headers, and those that carry our
    /// own log messages would loop.
    fn is_own(&self, module_path: &str) -> bool {
        let name = crate_of(module_path);
        name.starts_with(PLUGIN_PREFIX) || LIBRARIES.contains(&name) || self.crates.contains(&name)
    }
}

impl Subscriber for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.is_span()
            && *metadata.level() <= Level::DEBUG
            && metadata.module_path().is_some_and(|path| self.is_own(path))
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::DEBUG)
    }

    fn event(&self, event: &Event<'_>) {
        // `Event::dispatch` can be called without asking first.
        if !self.enabled(event.metadata()) {
            return;
        }
        let mut line = Line::default();
        event.record(&mut line);
        let line = line.message + &line.fields;
        match CALL.try_with(|call| call.borrow().clone()) {
            Ok(Some(cx)) => cx.debug(line.trim_start()),
            _ => (self.outside_call)(line.trim_start()),
        }
    }

    // No span is enabled, so the rest have nothing to do.

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

/// An event as text: its message, and then ` name=value` for each other field.
#[derive(Default)]
struct Line {
    message: String,
    fields: String,
}

impl Visit for Line {
    /// A string is written as it is: Rust's escapes could hide a secret from the redactor.
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            name => write!(self.fields, " {name}={value:?}"),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_crates_are_forwarded() {
        let forwarder = Forwarder {
            crates: vec!["shop"],
            outside_call: Box::new(|_| {}),
        };
        for (module_path, expected) in [
            ("shop", true),
            ("shop::orders", true),
            ("pulumi_resource_file", true),
            ("kube_engine::request", true),
            ("plugin_support::process", true),
            ("shopping", false),
            ("kube_client::client", false),
            ("h2::codec::framed_write", false),
            ("hyper_util::client", false),
            ("russh::client", false),
        ] {
            assert_eq!(forwarder.is_own(module_path), expected, "{module_path}");
        }
    }
}

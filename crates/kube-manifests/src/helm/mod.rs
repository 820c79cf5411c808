//! Helm, run as a program: finding charts, rendering them and managing releases.
//!
//! Helm 3.14 and later and Helm 4 give the same results here; the differences in their flags stay
//! inside.

pub mod amend;
mod api_questions;
mod cache;
mod chart;
mod client;
mod complaint;
mod dependencies;
mod deployment;
mod digest;
mod fetch;
mod gateway;
mod hook;
mod ignore;
mod kind_order;
mod library;
mod loader;
mod local;
mod nulls;
mod outage;
mod own_version;
mod package;
pub mod pending;
pub mod post_render;
mod printing;
mod pull;
mod range;
pub mod record;
mod recorded_chart;
mod release;
mod remote;
mod repositories;
mod revision;
mod runner;
mod sections;
mod source;
mod staleness;
mod template;
mod tuning;

pub use self::api_questions::may_ask_about;
pub use self::chart::Chart;
pub use self::client::Helm;
pub use self::deployment::{Action, Deployment};
pub use self::gateway::{Gateway, Opening};
pub use self::hook::Hook;
pub use self::kind_order::uninstall_place;
pub use self::library::Library;
pub use self::record::Record;
pub use self::recorded_chart::RecordedChart;
pub use self::revision::{Entry, Revision};
pub use self::runner::Settings;
pub use self::source::{Dependencies, Preference, Repository, Source};
pub use self::template::{PostRenderer, Rendered, Template};

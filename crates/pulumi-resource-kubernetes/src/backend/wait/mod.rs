//! Waiting as Pulumi's user sees it: settings in, status lines and reasons out.
//!
//! The rules themselves are in [`kube_engine::ready`].

mod limits;
mod logs;
mod report;
mod waiter;

pub(crate) use waiter::Waiter;

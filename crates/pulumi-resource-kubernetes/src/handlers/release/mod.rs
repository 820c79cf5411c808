//! `helm.sh/v3:Release`: a release that Helm installs and records.

mod check;
mod delete;
mod read;
mod write;

pub(crate) use check::{check, diff};
pub(crate) use delete::delete;
pub(crate) use read::read;
pub(crate) use write::{create, update};

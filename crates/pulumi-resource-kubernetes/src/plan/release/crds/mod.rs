//! What to do about a CRD in a chart's `crds/` that differs from the cluster's.

mod changes;
mod schema;
#[cfg(test)]
mod tests;
mod verdict;

pub(crate) use changes::Changes;
pub(crate) use schema::dropped_fields;
pub(crate) use verdict::{ChartVersion, Facts, Verdict, judge, mark, patch};

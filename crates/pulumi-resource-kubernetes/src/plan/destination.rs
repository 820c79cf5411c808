//! What a plan must know about the place where objects go.

/// The ways in which a cluster and a render directory differ.
#[derive(Clone, Copy)]
pub(crate) struct Destination {
    /// It refuses an object with a value of the wrong type.
    pub refuses_wrong_types: bool,
    /// It can complete a `generateName`.
    pub generates_names: bool,
    /// An object stays in its namespace even when the provider has no default namespace any more.
    pub keeps_namespaces: bool,
    /// It can run the hooks of a chart.
    pub runs_hooks: bool,
    /// A refresh reads objects back from it.
    pub can_be_read: bool,
    /// Secrets end up in files that are not encrypted.
    pub exposes_secrets: bool,
    /// Every resource is written on every run, changed or not.
    pub rewrites_unchanged: bool,
}

impl Destination {
    pub const CLUSTER: Self = Self {
        refuses_wrong_types: true,
        generates_names: true,
        keeps_namespaces: true,
        runs_hooks: true,
        can_be_read: true,
        exposes_secrets: false,
        rewrites_unchanged: false,
    };

    pub const fn directory(always_render: bool) -> Self {
        Self {
            // A rendered file may hold placeholders for another tool to fill in.
            refuses_wrong_types: false,
            generates_names: false,
            keeps_namespaces: false,
            runs_hooks: false,
            can_be_read: false,
            exposes_secrets: true,
            rewrites_unchanged: always_render,
        }
    }
}

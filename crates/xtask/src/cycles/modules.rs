//! What is known of a crate's modules once their text has been read.

use std::path::PathBuf;

/// An index into the list of a crate's modules.
pub type ModuleId = usize;

/// The module that `crate::` names.
pub const ROOT: ModuleId = 0;

#[derive(Default)]
pub struct Module {
    /// Such as `crate::plan::diff`.
    pub name: String,
    pub parent: Option<ModuleId>,
    /// An inline module has its parent's file.
    pub file: PathBuf,
    /// The names that it declares or imports.
    pub bindings: Vec<Binding>,
    pub globs: Vec<Glob>,
    /// The paths that it depends on.
    pub mentions: Vec<Mention>,
}

pub struct Binding {
    pub name: String,
    pub meaning: Meaning,
    pub is_private: bool,
}

pub enum Meaning {
    Module(ModuleId),
    /// A type or a trait that this module defines. A path can go on after it.
    Type(ModuleId),
    /// A function, a constant or a macro that this module defines. A path ends at it.
    Value(ModuleId),
    Import(Vec<String>),
}

/// `use path::*`.
pub struct Glob {
    pub path: Vec<String>,
    pub is_private: bool,
}

pub struct Mention {
    pub path: Vec<String>,
    pub line: usize,
    pub place: Place,
}

/// Where a path is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// In code, or in a private `use` of one name.
    Code,
    /// Before the `*` of a private `use`.
    Glob,
    /// As the `T` of `impl T`.
    InherentImpl,
}

/// A module, its parent, and so on up to the root.
pub fn ancestors(modules: &[Module], module: ModuleId) -> impl Iterator<Item = ModuleId> {
    std::iter::successors(Some(module), |&module| modules[module].parent)
}

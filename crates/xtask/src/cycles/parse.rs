//! Reads a crate's files, and notes what each module declares, imports and mentions.

use std::mem;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, Item, Meta, Type, UseTree, Visibility};

use super::attributes::{attributes, is_test_only, path_attribute};
use super::modules::{Binding, Glob, Meaning, Mention, Module, ModuleId, Place, ROOT};
use super::tokens::paths_in;

/// Gives the text of a file, if there is one.
pub type ReadFile<'a> = &'a dyn Fn(&Path) -> Option<String>;

pub fn parse_crate(root: &Path, read: ReadFile) -> Result<Vec<Module>> {
    let mut parser = Parser {
        read,
        modules: vec![Module {
            name: "crate".to_owned(),
            file: root.to_owned(),
            ..Module::default()
        }],
        current: ROOT,
        folder: root.with_file_name(""),
        variables: Vec::new(),
        error: None,
    };
    let text = read(root).with_context(|| format!("cannot read {}", root.display()))?;
    parser.visit_file(&parse_file(root, &text)?);
    match parser.error {
        Some(error) => Err(error),
        None => Ok(parser.modules),
    }
}

fn parse_file(file: &Path, text: &str) -> Result<syn::File> {
    syn::parse_file(text).with_context(|| format!("cannot parse {}", file.display()))
}

/// An item or a `use` inside a function is taken as one of the module around it.
struct Parser<'a> {
    read: ReadFile<'a>,
    modules: Vec<Module>,
    current: ModuleId,
    /// Where the files of the current module's children are.
    folder: PathBuf,
    /// The local variables in scope, which hide items of the same name.
    variables: Vec<String>,
    error: Option<anyhow::Error>,
}

impl Parser<'_> {
    fn bind(&mut self, name: &Ident, meaning: Meaning, visibility: &Visibility) {
        self.modules[self.current].bindings.push(Binding {
            name: name.to_string(),
            meaning,
            is_private: is_private(visibility),
        });
    }

    fn mention<'i>(&mut self, path: impl IntoIterator<Item = &'i Ident>, place: Place) {
        let path: Vec<&Ident> = path.into_iter().collect();
        let Some(last) = path.last() else { return };
        if path.len() == 1 && self.variables.iter().any(|variable| *last == variable) {
            return;
        }
        self.modules[self.current].mentions.push(Mention {
            line: last.span().start().line,
            path: path.iter().map(ToString::to_string).collect(),
            place,
        });
    }

    fn declare(&mut self, item: &Item) {
        let a_type = Meaning::Type(self.current);
        let a_value = Meaning::Value(self.current);
        match item {
            Item::Enum(item) => self.bind(&item.ident, a_type, &item.vis),
            Item::Struct(item) => self.bind(&item.ident, a_type, &item.vis),
            Item::Trait(item) => self.bind(&item.ident, a_type, &item.vis),
            Item::Type(item) => self.bind(&item.ident, a_type, &item.vis),
            Item::Union(item) => self.bind(&item.ident, a_type, &item.vis),
            Item::Const(item) => self.bind(&item.ident, a_value, &item.vis),
            Item::Static(item) => self.bind(&item.ident, a_value, &item.vis),
            Item::Fn(item) => self.bind(&item.sig.ident, a_value, &item.vis),
            Item::Macro(item) => self.declare_macro(item),
            _ => {}
        }
    }

    fn declare_macro(&mut self, item: &syn::ItemMacro) {
        let Some(name) = &item.ident else { return };
        self.bind(name, Meaning::Value(self.current), &Visibility::Inherited);
        let mut attributes = item.attrs.iter();
        if attributes.any(|attribute| attribute.path().is_ident("macro_export")) {
            self.modules[ROOT].bindings.push(Binding {
                name: name.to_string(),
                meaning: Meaning::Value(self.current),
                is_private: false,
            });
        }
    }

    fn import(&mut self, prefix: &[&Ident], tree: &UseTree, visibility: &Visibility) {
        match tree {
            UseTree::Path(tree) => {
                self.import(&[prefix, &[&tree.ident]].concat(), &tree.tree, visibility);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(prefix, tree, visibility);
                }
            }
            UseTree::Name(tree) => self.import_name(prefix, &tree.ident, None, visibility),
            UseTree::Rename(tree) => {
                self.import_name(prefix, &tree.ident, Some(&tree.rename), visibility);
            }
            UseTree::Glob(_) => {
                self.modules[self.current].globs.push(Glob {
                    path: prefix.iter().map(ToString::to_string).collect(),
                    is_private: is_private(visibility),
                });
                if is_private(visibility) {
                    self.mention(prefix.iter().copied(), Place::Glob);
                }
            }
        }
    }

    fn import_name(
        &mut self,
        prefix: &[&Ident],
        name: &Ident,
        rename: Option<&Ident>,
        visibility: &Visibility,
    ) {
        let mut path = prefix.to_vec();
        if name != "self" {
            path.push(name);
        }
        let Some(&last) = path.last() else { return };
        let meaning = Meaning::Import(path.iter().map(ToString::to_string).collect());
        self.bind(rename.unwrap_or(last), meaning, visibility);
        if is_private(visibility) {
            self.mention(path, Place::Code);
        }
    }

    fn enter_module(&mut self, item: &syn::ItemMod) -> Result<()> {
        let parent = self.current;
        let name = item.ident.to_string();
        let mut folder = self.folder.join(name.trim_start_matches("r#"));
        let mut file = self.modules[parent].file.clone();
        let parsed;
        let items = if let Some((_, inline)) = &item.content {
            inline
        } else {
            let candidates = match path_attribute(&item.attrs) {
                Some(path) => {
                    let named = file.with_file_name(path);
                    folder = named.with_file_name("");
                    vec![named]
                }
                None => vec![folder.with_extension("rs"), folder.join("mod.rs")],
            };
            let mut readable = candidates
                .into_iter()
                .filter_map(|file| Some(((self.read)(&file)?, file)));
            let Some((text, found)) = readable.next() else {
                bail!("{}: cannot read the file of `mod {name}`", file.display());
            };
            file = found;
            parsed = parse_file(&file, &text)?;
            if is_test_only(&parsed.attrs) {
                return Ok(());
            }
            &parsed.items
        };

        let child = self.modules.len();
        self.bind(&item.ident, Meaning::Module(child), &item.vis);
        self.modules.push(Module {
            name: format!("{}::{name}", self.modules[parent].name),
            parent: Some(parent),
            file,
            ..Module::default()
        });
        self.current = child;
        let parent_folder = mem::replace(&mut self.folder, folder);
        for item in items {
            self.visit_item(item);
        }
        self.folder = parent_folder;
        self.current = parent;
        Ok(())
    }

    /// Forgets the variables that `visit` declares.
    fn in_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.variables.len();
        visit(self);
        self.variables.truncate(outer);
    }
}

/// Defines methods of [`Visit`] that skip a node under `#[cfg(test)]`.
macro_rules! skip_test_code {
    ($($method:ident: $node:ident,)*) => {$(
        fn $method(&mut self, node: &syn::$node) {
            if !is_test_only(&node.attrs) {
                self.in_scope(|parser| visit::$method(parser, node));
            }
        }
    )*};
}

impl Visit<'_> for Parser<'_> {
    skip_test_code! {
        visit_arm: Arm,
        visit_expr_block: ExprBlock,
        visit_expr_call: ExprCall,
        visit_expr_closure: ExprClosure,
        visit_expr_if: ExprIf,
        visit_expr_method_call: ExprMethodCall,
        visit_field: Field,
        visit_field_value: FieldValue,
        visit_impl_item_const: ImplItemConst,
        visit_impl_item_fn: ImplItemFn,
        visit_stmt_macro: StmtMacro,
        visit_trait_item_fn: TraitItemFn,
        visit_variant: Variant,
    }

    fn visit_item(&mut self, item: &Item) {
        if !is_test_only(attributes(item)) {
            self.declare(item);
            self.in_scope(|parser| visit::visit_item(parser, item));
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if let Err(error) = self.enter_module(item) {
            self.error.get_or_insert(error);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.import(&[], &item.tree, &item.vis);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, Type::Path(implemented)) = (&item.trait_, &*item.self_ty) {
            self.mention(idents(&implemented.path), Place::InherentImpl);
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.in_scope(|parser| visit::visit_block(parser, block));
    }

    /// The value comes first, since `let diff = diff()` calls a function.
    fn visit_local(&mut self, local: &syn::Local) {
        if is_test_only(&local.attrs) {
            return;
        }
        if let Some(value) = &local.init {
            self.visit_local_init(value);
        }
        self.visit_pat(&local.pat);
    }

    /// A name in a pattern is a new variable, unless it is spelt like a constant or a variant.
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = pattern.ident.to_string();
        if name.starts_with(char::is_uppercase) {
            self.mention([&pattern.ident], Place::Code);
        } else {
            self.variables.push(name);
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.mention(idents(path), Place::Code);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        self.visit_path(&invocation.path);
        for path in paths_in(invocation.tokens.clone()) {
            self.mention(&path, Place::Code);
        }
    }

    /// A lone word in an attribute is one of its options, not an item.
    fn visit_attribute(&mut self, attribute: &Attribute) {
        let Meta::List(list) = &attribute.meta else {
            return;
        };
        for path in paths_in(list.tokens.clone()) {
            if path.len() > 1 {
                self.mention(&path, Place::Code);
            }
        }
    }

    /// The path in `pub(in path)` is no dependency.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn idents(path: &syn::Path) -> impl Iterator<Item = &Ident> {
    path.segments.iter().map(|segment| &segment.ident)
}

fn is_private(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Inherited)
}

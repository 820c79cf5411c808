//! Follows each path to the module that defines what it names.

use super::modules::{Meaning, Module, ModuleId, Place, ROOT, ancestors};

pub struct Dependency {
    pub from: ModuleId,
    pub to: ModuleId,
    /// The file, the line and the text that cause it.
    pub evidence: String,
}

pub fn dependencies(modules: &[Module]) -> Vec<Dependency> {
    let mut resolver = Resolver {
        modules,
        in_progress: Vec::new(),
    };
    let mut dependencies = Vec::new();
    for (user, module) in modules.iter().enumerate() {
        for mention in &module.mentions {
            for target in resolver.resolve(user, &mention.path) {
                let definer = match target {
                    Target::Type(definer) | Target::Value(definer) => definer,
                    // A glob can bring in a trait, which is used without being named.
                    Target::Module(definer) if mention.place == Place::Glob => definer,
                    Target::Module(_) | Target::OtherCrate => continue,
                };
                let location = format!("{}:{}", module.file.display(), mention.line);
                let path = mention.path.join("::");
                dependencies.push(match mention.place {
                    Place::Code => Dependency {
                        from: user,
                        to: definer,
                        evidence: format!("{location}: {path}"),
                    },
                    Place::Glob => Dependency {
                        from: user,
                        to: definer,
                        evidence: format!("{location}: {path}::*"),
                    },
                    Place::InherentImpl => Dependency {
                        from: definer,
                        to: user,
                        evidence: format!("{location}: impl {path}"),
                    },
                });
            }
        }
    }
    dependencies
}

/// What a path names. A type or a value comes with the module that defines it.
#[derive(Clone, Copy)]
enum Target {
    Module(ModuleId),
    Type(ModuleId),
    Value(ModuleId),
    OtherCrate,
}

struct Resolver<'a> {
    modules: &'a [Module],
    /// The names being looked up, so that imports that lead to each other come to an end.
    in_progress: Vec<(ModuleId, &'a str)>,
}

impl<'a> Resolver<'a> {
    /// There can be several targets: a module and a function may share a name, and `#[cfg]` may
    /// choose between two items.
    fn resolve(&mut self, user: ModuleId, path: &'a [String]) -> Vec<Target> {
        let Some((first, rest)) = path.split_first() else {
            return Vec::new();
        };
        let mut targets = self.look_up(user, first, user);
        for name in rest {
            let mut next = Vec::new();
            for target in targets {
                match target {
                    Target::Module(module) => {
                        let found = self.look_up(module, name, user);
                        if found.is_empty() {
                            // A macro defines it there.
                            next.push(Target::Type(module));
                        }
                        next.extend(found);
                    }
                    Target::Type(_) | Target::OtherCrate => next.push(target),
                    Target::Value(_) => {}
                }
            }
            targets = next;
        }
        targets
    }

    /// What `name` means in `module`, as far as `user` may see.
    fn look_up(&mut self, module: ModuleId, name: &'a str, user: ModuleId) -> Vec<Target> {
        let parent = self.modules[module].parent;
        match name {
            "crate" => return vec![Target::Module(ROOT)],
            "self" => return vec![Target::Module(module)],
            "super" => return parent.map(Target::Module).into_iter().collect(),
            _ => {}
        }
        let mut targets = self.declared(module, name, user);
        if self.in_progress.contains(&(module, name)) {
            return targets;
        }
        self.in_progress.push((module, name));
        targets.extend(self.imported(module, name, user));
        if targets.is_empty() {
            targets = self.imported_by_glob(module, name, user);
        }
        self.in_progress.pop();
        targets
    }

    fn declared(&self, module: ModuleId, name: &str, user: ModuleId) -> Vec<Target> {
        let mut targets = Vec::new();
        for meaning in self.meanings(module, name, user) {
            match *meaning {
                Meaning::Module(child) => targets.push(Target::Module(child)),
                Meaning::Type(definer) => targets.push(Target::Type(definer)),
                Meaning::Value(definer) => targets.push(Target::Value(definer)),
                Meaning::Import(_) => {}
            }
        }
        targets
    }

    fn imported(&mut self, module: ModuleId, name: &str, user: ModuleId) -> Vec<Target> {
        let mut targets = Vec::new();
        for meaning in self.meanings(module, name, user) {
            if let Meaning::Import(path) = meaning {
                let found = self.resolve(module, path);
                if found.is_empty() {
                    targets.push(Target::OtherCrate);
                }
                targets.extend(found);
            }
        }
        targets
    }

    fn imported_by_glob(&mut self, module: ModuleId, name: &'a str, user: ModuleId) -> Vec<Target> {
        let mut targets = Vec::new();
        for glob in &self.modules[module].globs {
            if glob.is_private && !self.is_within(user, module) {
                continue;
            }
            for source in self.resolve(module, &glob.path) {
                if let Target::Module(source) = source {
                    targets.extend(self.look_up(source, name, module));
                }
            }
        }
        targets
    }

    fn meanings(&self, module: ModuleId, name: &str, user: ModuleId) -> Vec<&'a Meaning> {
        let sees_private = self.is_within(user, module);
        let bindings = self.modules[module].bindings.iter();
        bindings
            .filter(|binding| binding.name == name && (sees_private || !binding.is_private))
            .map(|binding| &binding.meaning)
            .collect()
    }

    fn is_within(&self, inner: ModuleId, outer: ModuleId) -> bool {
        ancestors(self.modules, inner).any(|ancestor| ancestor == outer)
    }
}

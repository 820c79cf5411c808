//! The move from an older component to its newer form. `plan::older` decides what moves.
//!
//! Only the stack's state tells whether there is an older form, and it is slow to load. So a
//! component that has found nothing to move notes that in its outputs, and does not look again.

use kube_manifests::Id;
use kube_manifests::helm::Hook;
use kube_types::Object;
use pulumi_provider::{Alias, Component, ConstructRequest, Map, Value};

use super::content::Content;
use super::stored::Stored;
use crate::handlers::session::Session;
use crate::model::token::token_of;
use crate::plan::children::{Child, child_name};
use crate::plan::older::{self, Inheritance};
use crate::settings::RUN_HELM_HOOKS;

/// The output that says that there is nothing to move.
const SETTLED: &str = "__settled";
/// The output that lists the hooks that are children, as they were of the older Chart.
const KEPT_HOOKS: &str = "__keptHooks";

/// One run's look at a component's past.
pub(super) struct Move<'a> {
    component: &'a Component,
    /// `None` if the state was not looked at.
    stored: Option<Stored<'a>>,
    inheritance: Inheritance,
    kept_hooks: Vec<String>,
    is_settled: bool,
}

impl<'a> Move<'a> {
    pub async fn prepare(
        session: &'a Session,
        component: &'a Component,
        request: &ConstructRequest,
    ) -> Self {
        let outputs = component.last_outputs().await.unwrap_or_default();
        let listed = outputs.get(KEPT_HOOKS).and_then(Value::as_array);
        let listed = listed.into_iter().flatten().filter_map(Value::as_str);
        let mut this = Self {
            component,
            stored: None,
            inheritance: Inheritance::default(),
            kept_hooks: listed.map(str::to_owned).collect(),
            is_settled: true,
        };
        // Whoever asks for real hooks may have taken the kept ones out of the state.
        let may_give_up_hooks =
            !this.kept_hooks.is_empty() && session.settings.get(&RUN_HELM_HOOKS) == Some(true);
        if outputs.contains_key(SETTLED) && !may_give_up_hooks {
            return this;
        }
        let stored = Stored::read(session, component).await;
        if may_give_up_hooks && stored.has(component.urn()) {
            this.kept_hooks.clear();
        }

        let prefix = request.inputs.get("resourcePrefix").and_then(Value::as_str);
        let mut owners = older::namesakes(component.urn(), prefix.unwrap_or_default());
        let has_namesake = owners.iter().any(|urn| stored.has(urn));
        // The older form may give up its objects in any later run.
        this.is_settled = !has_namesake;
        // After an alias of the program's, the older children are saved under the new component.
        if component.has_aliases() {
            owners.push(component.urn().clone());
        }
        if has_namesake || component.has_aliases() {
            let provider = request.providers.get("kubernetes");
            let provider = provider.map_or("", String::as_str);
            // The engine's own list of the state has neither parents nor providers.
            match session.connection.saved.any(component.urn()).await {
                Ok(saved) => {
                    this.inheritance = Inheritance::of(&owners, provider, &saved.resources)
                }
                Err(reason) => this.give_up(&reason.to_string(), has_namesake),
            }
        }
        this.stored = Some(stored);
        this
    }

    fn give_up(&mut self, reason: &str, has_namesake: bool) {
        self.is_settled = false;
        if has_namesake {
            self.component.context().warning(format!(
                "The state has an older component of this name, but its objects cannot move \
                 here, since {reason}"
            ));
        }
    }

    /// Makes ordinary objects of the hooks that the older Chart deployed. They would otherwise be
    /// deleted, and one may be the application's Secret or volume.
    pub fn keep_hooks(&mut self, content: &mut Content, namespace: &str, prefix: &str) {
        let id_of = |object: &kube_manifests::Object| {
            let mut id = object.id();
            if id.namespace.is_empty() {
                id.namespace = namespace.to_owned();
            }
            id
        };
        // A chart may declare one object both as a hook and as an ordinary object.
        let is_ordinary = |id: &Id| content.manifest.objects.iter().any(|it| id_of(it) == *id);
        let is_kept = |hook: &Hook| {
            let id = id_of(&hook.0);
            self.is_child(hook, &id, prefix) && !is_ordinary(&id)
        };
        let runnable = content.hooks.as_mut().map(|chart| &mut chart.hooks);
        let mut kept = Vec::new();
        for hooks in runnable.into_iter().chain([&mut content.skipped_hooks]) {
            kept.extend(hooks.extract_if(.., |hook| is_kept(hook)));
        }
        self.kept_hooks = kept.iter().map(key_of).collect();
        let objects = kept.into_iter().map(|hook| hook.0);
        content.manifest.objects.extend(objects);
    }

    fn is_child(&self, hook: &Hook, id: &Id, prefix: &str) -> bool {
        let token = token_of(hook.0.api_version(), hook.0.kind());
        let is_stored = |stored: &Stored<'_>| {
            let names = [id.namespace.as_str(), ""].map(|it| child_name(prefix, it, &id.name));
            names.iter().any(|name| stored.has_child(&token, name))
        };
        self.kept_hooks.contains(&key_of(hook))
            || self.inheritance.find(id).is_some()
            || self.stored.as_ref().is_some_and(is_stored)
    }

    /// Gives each child that the older form had an alias to its URN there.
    pub fn add_aliases(&mut self, children: &mut [Child]) {
        let Some(stored) = &self.stored else {
            return;
        };
        let mut has_moves = false;
        for child in children {
            if let Some(urn) = self.inheritance.find(&child.id)
                && !stored.has_child(&child.token, &child.name)
            {
                child.aliases.push(Alias::Urn(urn.clone()));
                has_moves = true;
            }
        }
        if !has_moves {
            return;
        }
        // `--target` may leave some of them for a later run.
        self.is_settled = false;
        if let Some(urn) = &self.inheritance.protected
            && !self.component.has_aliases()
        {
            self.component.context().warning(format!(
                "The older component is protected, so Pulumi will not drop it from the state. \
                 Give this one an alias with the type `{}`.",
                urn.type_token()
            ));
        }
    }

    /// What the component is to store.
    pub fn into_outputs(self) -> Map {
        let mut outputs = Map::new();
        if self.is_settled {
            outputs.insert(SETTLED.into(), true.into());
        }
        if !self.kept_hooks.is_empty() {
            let hooks = self.kept_hooks.into_iter().map(Value::from);
            outputs.insert(KEPT_HOOKS.into(), Value::Array(hooks.collect()));
        }
        outputs
    }
}

/// It lacks the namespace, so that the hook follows a Chart to another.
fn key_of(hook: &Hook) -> String {
    format!("{}/{}", hook.0.kind(), hook.0.name())
}

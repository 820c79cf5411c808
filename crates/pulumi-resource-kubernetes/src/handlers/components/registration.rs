//! Registers a component's children with the engine, and runs a chart's hooks around them.

use futures_util::future::join_all;
use parking_lot::Mutex;
use pulumi_provider::{Component, Map, Registered, Result, Value};
use tokio::sync::SetOnce;

use crate::backend::Live;
use crate::helm::hooks::Hooks;
use crate::model::token::token_of;
use crate::plan::children::Child;

/// A component's children on their way to the engine.
pub(super) struct Children<'a> {
    component: &'a Component,
    slots: Vec<Slot>,
}

struct Slot {
    precedes_hooks: bool,
    /// Taken when its registration starts.
    child: Mutex<Option<Child>>,
    outcome: SetOnce<Result<Registered>>,
}

impl<'a> Children<'a> {
    pub fn new(component: &'a Component, children: Vec<Child>) -> Self {
        let slot = |child: Child| Slot {
            precedes_hooks: child.precedes_hooks,
            child: Mutex::new(Some(child)),
            outcome: SetOnce::new(),
        };
        Self {
            component,
            slots: children.into_iter().map(slot).collect(),
        }
    }

    /// Registers each child as soon as its dependencies are there.
    ///
    /// If they went one after another, a Deployment could wait for ever for something behind it.
    pub async fn register_all(self) -> Result<Vec<Registered>> {
        join_all(self.slots.iter().map(|slot| self.register(slot))).await;
        let outcomes = self
            .slots
            .into_iter()
            .filter_map(|slot| slot.outcome.into_inner());
        outcomes.collect()
    }

    /// Registers the children between the hooks that are due, and then the record of those.
    pub async fn register_around(
        self,
        hooks: &Hooks,
        live: Live<'_>,
        preview: bool,
    ) -> Result<Vec<Registered>> {
        let component = self.component;
        let cx = component.context();
        let run = async |event| {
            if preview {
                hooks.preview(cx, event);
                return Ok(());
            }
            hooks.run(cx, live, event).await
        };

        let due = hooks.due_events(live.cluster).await?;
        self.register_those_before_hooks().await?;
        if let Some(events) = due {
            run(events.before).await?;
        }
        let registered = self.register_all().await?;
        if let Some(events) = due {
            run(events.after).await?;
        }
        register_record(component, hooks, hooks.checksum.as_str().into()).await?;
        Ok(registered)
    }

    async fn register_those_before_hooks(&self) -> Result<()> {
        let first: Vec<_> = self
            .slots
            .iter()
            .filter(|slot| slot.precedes_hooks)
            .collect();
        join_all(first.iter().map(|slot| self.register(slot))).await;
        for slot in first {
            slot.outcome.wait().await.clone()?;
        }
        Ok(())
    }

    /// Sets the slot's outcome, unless it has been registered before.
    async fn register(&self, slot: &Slot) {
        let Some(child) = slot.child.lock().take() else {
            return;
        };
        slot.outcome.set(self.send(child).await).ok();
    }

    async fn send(&self, child: Child) -> Result<Registered> {
        let mut registration = self
            .component
            .child(&child.token, &child.name, child.inputs);
        registration.retain_on_delete |= child.retain_on_delete;
        for position in child.dependencies {
            let dependency = self.slots[position].outcome.wait().await.clone()?;
            registration.dependencies.push(dependency.urn);
        }
        let mut registered = self.component.register(registration).await?;
        // Only the reference is needed, and the outputs of a set of CRDs are large.
        registered.outputs = Map::new();
        Ok(registered)
    }
}

/// Registers the ConfigMap that records what the hooks last ran for.
pub(super) async fn register_record(
    component: &Component,
    hooks: &Hooks,
    checksum: Value,
) -> Result<()> {
    // Charts for different clusters may share a release's name and namespace.
    let name = format!(
        "{}:{}/{}",
        component.urn().name(),
        hooks.namespace,
        hooks.record_name
    );
    let record = component.child(token_of("v1", "ConfigMap"), name, hooks.record(checksum));
    component.register(record).await?;
    Ok(())
}

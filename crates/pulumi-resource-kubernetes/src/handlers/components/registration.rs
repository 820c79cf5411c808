//! Registers a component's children with the engine, between a Chart's hook steps.

use futures_util::future::join_all;
use parking_lot::Mutex;
use pulumi_provider::{Component, Map, Registered, Result, Urn};
use tokio::sync::SetOnce;

use super::hooks::{Step, Steps};
use crate::model::token::CONFIG_MAP;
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

    /// Gives the children, among which the steps do not count.
    pub async fn register(self, steps: Option<Steps>) -> Result<Vec<Registered>> {
        let Some(Steps { pre, post }) = steps else {
            return self.register_some(|_| true, None).await;
        };
        let mut pre_step = None;
        if let Some(step) = pre {
            let first = self.register_some(|slot| slot.precedes_hooks, None).await?;
            let dependencies = first.into_iter().map(|child| child.urn).collect();
            pre_step = Some(self.register_step(step, dependencies).await?);
        }
        let all = self.register_some(|_| true, pre_step.as_ref()).await?;
        let dependencies = all.iter().map(|child| child.urn.clone()).chain(pre_step);
        self.register_step(post, dependencies.collect()).await?;
        Ok(all)
    }

    /// Registers each chosen child as soon as its dependencies are there.
    ///
    /// If they went one after another, a Deployment could wait for ever for something behind it.
    async fn register_some(
        &self,
        is_chosen: fn(&Slot) -> bool,
        pre_step: Option<&Urn>,
    ) -> Result<Vec<Registered>> {
        let chosen = self.slots.iter().filter(|slot| is_chosen(slot));
        let outcomes = join_all(chosen.map(|slot| self.register_once(slot, pre_step))).await;
        outcomes.into_iter().collect()
    }

    async fn register_once(&self, slot: &Slot, pre_step: Option<&Urn>) -> Result<Registered> {
        let child = slot.child.lock().take();
        if let Some(child) = child {
            slot.outcome.set(self.send(child, pre_step).await).ok();
        }
        slot.outcome.wait().await.clone()
    }

    async fn send(&self, child: Child, pre_step: Option<&Urn>) -> Result<Registered> {
        let mut registration = self
            .component
            .child(&child.token, &child.name, child.inputs);
        registration.retain_on_delete |= child.retain_on_delete;
        registration.dependencies.extend(pre_step.cloned());
        for position in child.dependencies {
            let dependency = self.slots[position].outcome.wait().await.clone()?;
            registration.dependencies.push(dependency.urn);
        }
        let mut registered = self.component.register(registration).await?;
        // Only the reference is needed, and outputs may be large.
        registered.outputs = Map::new();
        Ok(registered)
    }

    async fn register_step(&self, step: Step, dependencies: Vec<Urn>) -> Result<Urn> {
        let mut registration = self.component.child(CONFIG_MAP, step.name, step.inputs);
        registration.dependencies = dependencies;
        Ok(self.component.register(registration).await?.urn)
    }
}

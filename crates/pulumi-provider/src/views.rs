//! Rows under a resource in a preview's tree, for the things that the resource manages.
//!
//! These are Pulumi's resource views. Outside a preview the engine stores them, and then only a
//! provider that knows of them can delete their resource without breaking the state. So they are
//! offered in previews alone.
//!
//! The CLI crashes on an update or a delete of a view that is not in the state. So a change is
//! published as a refresh, whose row has the same sign and which the summary does not count.

use std::sync::Arc;

use crate::context::ViewService;
use crate::wire::pb::view_step::Op;
use crate::wire::{self, pb};
use crate::{Context, Map, Result, Urn};

/// One thing that a resource manages, and what will become of it.
#[derive(Clone, Debug)]
pub struct View {
    /// A type token, such as `kubernetes:apps/v1:Deployment`.
    pub type_token: String,
    /// Unique among all the stack's views of this type. It is shown as it is.
    pub name: String,
    /// What will become of it.
    pub change: ViewChange,
}

/// What will become of a [`View`].
#[derive(Clone, Debug)]
pub enum ViewChange {
    /// It will be created with these inputs.
    Create(Map),
    /// It will change, as this message says.
    Update(String),
}

/// Where one call publishes its views.
#[derive(Clone)]
pub struct Views {
    cx: Context,
    service: Arc<ViewService>,
}

impl Views {
    /// `None` unless the call previews a Create or an Update, for an engine that has views.
    pub fn of(cx: &Context) -> Option<Self> {
        Some(Self {
            cx: cx.clone(),
            service: cx.view_service.clone()?,
        })
    }

    /// Shows these rows under the call's resource.
    pub async fn publish(&self, views: Vec<View>) -> Result<()> {
        let request = pb::PublishViewStepsRequest {
            token: self.service.token.clone(),
            steps: views.iter().map(step).collect(),
        };
        let engine = self.cx.clients.to(&self.service.address)?;
        let () = engine.call(wire::PUBLISH_VIEWS, &request).await?;
        for view in &views {
            if let ViewChange::Update(message) = &view.change {
                self.cx.for_urn(urn_of(view, self.cx.urn())).info(message);
            }
        }
        Ok(())
    }
}

fn step(view: &View) -> pb::ViewStep {
    let (op, inputs) = match &view.change {
        ViewChange::Create(inputs) => (Op::Create, wire::encode(inputs)),
        ViewChange::Update(_) => (Op::Refresh, None),
    };
    pb::ViewStep {
        op: op.into(),
        r#type: view.type_token.clone(),
        name: view.name.clone(),
        new: Some(pb::ViewStepState {
            r#type: view.type_token.clone(),
            name: view.name.clone(),
            inputs,
        }),
    }
}

fn urn_of(view: &View, owner: &Urn) -> Urn {
    let qualified_type = format!("{}${}", owner.qualified_type(), view.type_token);
    Urn::new(owner.stack(), owner.project(), &qualified_type, &view.name)
}

//! Which children of a component the stack's state holds.

use std::collections::HashSet;

use pulumi_provider::{Component, Urn};

use crate::handlers::session::Session;

pub(super) struct Stored<'a> {
    parent: &'a Urn,
    urns: &'a HashSet<Urn>,
}

impl<'a> Stored<'a> {
    /// The engine is asked once in a run. If it does not answer, the state counts as empty.
    pub async fn read(session: &'a Session, component: &'a Component) -> Self {
        let read = async || match component.stored_urns().await {
            Ok(urns) => HashSet::from_iter(urns),
            Err(error) => {
                let cx = component.context();
                cx.debug(format!("The engine does not show the state: {error}"));
                HashSet::new()
            }
        };
        Self {
            parent: component.urn(),
            urns: session.stored_urns.get_or_init(read).await,
        }
    }

    pub fn has_child(&self, token: &str, name: &str) -> bool {
        let parent = self.parent;
        let qualified_type = format!("{}${token}", parent.qualified_type());
        let urn = Urn::new(parent.stack(), parent.project(), &qualified_type, name);
        self.urns.contains(&urn)
    }
}

//! Where the stack's saved state has secrets in each object.
//!
//! The engine handles resources in any order, and leaves some out. So a run may not have met the
//! resource that keeps a field secret by the time that another one reads the field.

use std::collections::HashMap;

use pulumi_provider::{Map, SavedResource, Urn, Value};

use crate::model::marks::{self, Places};
use crate::model::state::{INPUTS, stored_kind};
use crate::model::token::{ResourceType, split_id};

/// An object's kind, namespace and name.
pub(crate) type Identity = [String; 3];

#[derive(Default)]
pub(crate) struct SavedMarks {
    objects: HashMap<Identity, Vec<Marks>>,
    /// The outputs of the stack's own Releases, in which each secret is null.
    pub releases: Vec<Map>,
}

/// The marks of one resource.
struct Marks {
    urn: Urn,
    declared: Places,
    in_outputs: Places,
}

impl SavedMarks {
    pub fn of(resources: &[SavedResource]) -> Self {
        let mut saved = Self::default();
        for resource in resources {
            let Some(mut outputs) = resource.outputs_with_secrets() else {
                continue;
            };
            if ResourceType::of(&resource.urn(), "") == ResourceType::Release {
                saved
                    .releases
                    .extend((!resource.is_external()).then_some(outputs));
                continue;
            }
            let Some(Value::Object(inputs)) = outputs.remove(INPUTS) else {
                continue;
            };
            let (namespace, name) = split_id(&resource.id);
            let identity = [stored_kind(&outputs), namespace, name].map(str::to_owned);
            saved.objects.entry(identity).or_default().push(Marks {
                urn: resource.urn(),
                declared: marks::secret_places(&inputs),
                in_outputs: marks::secret_places(&outputs),
            });
        }
        saved
    }

    /// What resources other than `urn` declare as secret in an object.
    pub fn of_others(&self, object: &Identity, urn: &Urn) -> Places {
        let all = self.objects.get(object).into_iter().flatten();
        let others = all.filter(|marks| marks.urn != *urn);
        others.flat_map(|marks| marks.declared.clone()).collect()
    }

    /// What `urn` itself had marked in it.
    pub fn own(&self, object: &Identity, urn: &Urn) -> Places {
        let all = self.objects.get(object).into_iter().flatten();
        let own = all.filter(|marks| marks.urn == *urn);
        own.flat_map(|marks| marks.in_outputs.clone()).collect()
    }
}

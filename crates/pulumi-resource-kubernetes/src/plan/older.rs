//! Which resources of the state a component takes over from its older form.
//!
//! A URN has the types of its parents, but not their names. So an alias that is guessed from an
//! object's name may be that of another component's child. A child gets an alias only if the state
//! has its very object, under the same provider, in the older component of the same name.

use std::collections::{HashMap, HashSet};

use kube_manifests::Id;
use kube_types::object::group_of;
use pulumi_provider::{SavedResource, Urn};

use crate::model::token::{Token, split_id};

const OLDER_FILE: &str = "kubernetes:yaml:ConfigFile";

/// What matters here of a resource in the state.
pub(crate) struct Saved {
    urn: Urn,
    parent: Urn,
    provider: String,
    /// `None` for a component.
    object: Option<Id>,
    is_protected: bool,
}

impl Saved {
    /// Leaves out what the stack only reads, and what a replacement has left to be deleted.
    pub fn all_of(resources: &[SavedResource]) -> Vec<Self> {
        let current = resources.iter().filter(|it| it.is_current());
        current.map(Self::of).collect()
    }

    fn of(resource: &SavedResource) -> Self {
        let urn = resource.urn();
        let (namespace, name) = split_id(&resource.id);
        let token = Token::parse(urn.type_token()).ok();
        let object = token
            .filter(|_| !name.is_empty())
            .map(|it| Id::new(group_of(it.api_version), it.name, namespace, name));
        Self {
            object,
            is_protected: resource.is_protected(),
            parent: resource.parent.as_str().into(),
            provider: resource.provider.clone(),
            urn,
        }
    }
}

/// The URNs that a component may have had in its older form, which put the prefix into the name.
pub(crate) fn namesakes(component: &Urn, prefix: &str) -> Vec<Urn> {
    let own_type = component.type_token();
    let older_types: &[&str] = match own_type {
        "kubernetes:yaml/v2:ConfigFile" => &[OLDER_FILE],
        "kubernetes:yaml/v2:ConfigGroup" => &["kubernetes:yaml:ConfigGroup"],
        "kubernetes:kustomize/v2:Directory" => &["kubernetes:kustomize:Directory"],
        "kubernetes:helm.sh/v4:Chart" => {
            &["kubernetes:helm.sh/v3:Chart", "kubernetes:helm.sh/v2:Chart"]
        }
        _ => &[],
    };
    let parents = component.qualified_type().trim_end_matches(own_type);
    let mut names = vec![component.name().to_owned()];
    if !prefix.is_empty() {
        names.push(format!("{prefix}-{}", component.name()));
    }
    let (stack, project) = (component.stack(), component.project());
    let mut urns = Vec::new();
    for older_type in older_types {
        let qualified_type = format!("{parents}{older_type}");
        let named = |name: &String| Urn::new(stack, project, &qualified_type, name);
        urns.extend(names.iter().map(named));
    }
    urns
}

/// The objects that a component may take over.
#[derive(Default)]
pub(crate) struct Inheritance {
    objects: HashMap<Id, Urn>,
    /// An older form that the engine will refuse to drop from the state.
    pub protected: Option<Urn>,
}

impl Inheritance {
    /// `owners` are the components whose objects count, and `provider` is the heir's reference to
    /// its own, or empty.
    pub fn of(owners: &[Urn], provider: &str, saved: &[Saved]) -> Self {
        // The older ConfigGroup has a ConfigFile for each file.
        let files = saved
            .iter()
            .filter(|it| it.urn.type_token() == OLDER_FILE && owners.contains(&it.parent));
        let parents: HashSet<&Urn> = files.map(|it| &it.urn).chain(owners).collect();
        let mut objects = HashMap::new();
        for resource in saved {
            if let Some(id) = &resource.object
                && parents.contains(&resource.parent)
                && is_same_provider(&resource.provider, provider)
            {
                objects.insert(id.clone(), resource.urn.clone());
            }
        }
        let protected = saved
            .iter()
            .find(|it| it.is_protected && owners.contains(&it.urn));
        Self {
            objects,
            protected: protected.map(|it| it.urn.clone()),
        }
    }

    /// The resource that is this object. The server ignores the namespace of a cluster-scoped kind.
    pub fn find(&self, id: &Id) -> Option<&Urn> {
        let without_namespace = Id::new(&id.group, &id.kind, "", &id.name);
        let found = self.objects.get(id);
        found.or_else(|| self.objects.get(&without_namespace))
    }
}

/// Another provider may have another cluster, where the same name is another object.
fn is_same_provider(one: &str, other: &str) -> bool {
    match (explicit_provider(one), explicit_provider(other)) {
        (None, None) => true,
        // A renamed provider keeps its id, and a replaced one its URN.
        (Some((urn, id)), Some((other_urn, other_id))) => urn == other_urn || id == other_id,
        _ => false,
    }
}

/// The URN and the id in a reference. `None` for a default provider, of whatever version.
fn explicit_provider(reference: &str) -> Option<(Urn, &str)> {
    let (urn, id) = reference.rsplit_once("::")?;
    let urn = Urn::from(urn);
    (!urn.is_default_provider()).then_some((urn, id))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    const GROUP: &str = "kubernetes:yaml:ConfigGroup";

    fn urn(qualified_type: &str, name: &str) -> Urn {
        Urn::new("dev", "shop", qualified_type, name)
    }

    fn provider(name: &str, id: &str) -> String {
        format!("{}::{id}", urn("pulumi:providers:kubernetes", name))
    }

    fn child(parent: &Urn, token: &str, id: &str) -> Json {
        let own = urn(&format!("{}${token}", parent.qualified_type()), id);
        let provider = provider("default_3_24_2", "1");
        json!({"urn": own.as_str(), "parent": parent.as_str(), "id": id, "provider": provider})
    }

    fn saved(resources: Json) -> Vec<Saved> {
        let resources: Vec<SavedResource> = serde_json::from_str(&resources.to_string()).unwrap();
        Saved::all_of(&resources)
    }

    #[test]
    fn the_older_form_has_the_same_parents_and_may_have_the_prefix_in_its_name() {
        let component = urn("my:index:App$kubernetes:yaml/v2:ConfigFile", "web");
        let older = |name| urn("my:index:App$kubernetes:yaml:ConfigFile", name);
        assert_eq!(namesakes(&component, ""), [older("web")]);
        assert_eq!(namesakes(&component, "eu"), [older("web"), older("eu-web")]);
    }

    #[test]
    fn only_the_same_object_of_the_same_component_is_inherited() {
        let (ours, other) = (urn(GROUP, "app"), urn(GROUP, "other"));
        let file = urn(&format!("{GROUP}${OLDER_FILE}"), "a.yaml");
        let map = |parent, id| child(parent, "kubernetes:core/v1:ConfigMap", id);
        let with = |mut resource: Json, flag: &str| {
            resource[flag] = true.into();
            resource
        };
        let saved = saved(json!([
            {"urn": file.as_str(), "parent": ours.as_str()},
            map(&ours, "a/direct"),
            map(&file, "a/nested"),
            map(&other, "a/theirs"),
            with(map(&ours, "a/read"), "external"),
            with(map(&ours, "a/replaced"), "delete"),
            child(&ours, "kubernetes:policy/v1beta1:PodDisruptionBudget", "a/web"),
            child(&ours, "kubernetes:core/v1:Namespace", "a"),
        ]));
        let inheritance = Inheritance::of(&[ours], "", &saved);
        for (group, kind, namespace, name, expected) in [
            ("", "ConfigMap", "a", "direct", true),
            ("", "ConfigMap", "a", "nested", true),
            ("policy", "PodDisruptionBudget", "a", "web", true),
            ("", "Namespace", "ignored", "a", true),
            ("", "ConfigMap", "b", "direct", false),
            ("a.test", "ConfigMap", "a", "direct", false),
            ("", "Secret", "a", "direct", false),
            ("", "ConfigMap", "a", "theirs", false),
            ("", "ConfigMap", "a", "read", false),
            ("", "ConfigMap", "a", "replaced", false),
        ] {
            let id = Id::new(group, kind, namespace, name);
            assert_eq!(inheritance.find(&id).is_some(), expected, "{id:?}");
        }
    }

    #[test]
    fn another_provider_may_have_another_cluster() {
        for (one, other, expected) in [
            (provider("default_3_24_2", "1"), String::new(), true),
            (
                provider("default", "1"),
                provider("default_4_0_0", "2"),
                true,
            ),
            (provider("eu", "1"), provider("eu", "2"), true),
            (provider("eu", "1"), provider("europe", "1"), true),
            (provider("eu", "1"), provider("us", "2"), false),
            (provider("default-eu", "1"), String::new(), false),
        ] {
            assert_eq!(is_same_provider(&one, &other), expected, "{one} {other}");
        }
    }
}

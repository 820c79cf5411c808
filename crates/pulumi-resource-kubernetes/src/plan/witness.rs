//! Telling a cluster by the stack's own resources, where no [mark](super::whereabouts) tells.

use std::collections::HashMap;

use pulumi_provider::{Map, SavedResource, Urn, Value};
use serde_json::Value as Json;

use super::release::identity::FIRST_DEPLOYED;
use super::whereabouts::{CLUSTER_MARK, Mark};

/// One missing object has more likely been deleted by hand.
const FEWEST_MISSING: usize = 2;
/// The kinds whose objects a cluster deletes by itself.
const SHORT_LIVED: [&str; 4] = ["CertificateSigningRequest", "Event", "Job", "Pod"];
const PROVIDER: &str = "pulumi:providers:kubernetes";

/// A resource that is in no other cluster than its own.
#[derive(Clone, PartialEq)]
pub(crate) struct Witness {
    /// Empty for a Release.
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// For a Release, the time of its install. The official provider stores none.
    pub uid: String,
}

impl Witness {
    pub fn of(outputs: &Map) -> Self {
        Self::read(|key, member| {
            let value = outputs.get(key)?;
            member
                .map_or(Some(value), |it| value.get(it))
                .and_then(Value::as_str)
        })
    }

    fn of_saved(outputs: &Json) -> Self {
        Self::read(|key, member| {
            member
                .map_or(&outputs[key], |it| &outputs[key][it])
                .as_str()
        })
    }

    /// `find` gives an output, or a member of one.
    fn read<'a>(find: impl Fn(&str, Option<&str>) -> Option<&'a str>) -> Self {
        let own = |key| find(key, None).unwrap_or_default().to_owned();
        let meta = |key| find("metadata", Some(key)).unwrap_or_default().to_owned();
        let api_version = own("apiVersion");
        let [namespace, name, uid] = if api_version.is_empty() {
            ["namespace", "name", FIRST_DEPLOYED].map(own)
        } else {
            ["namespace", "name", "uid"].map(meta)
        };
        Self {
            api_version,
            kind: own("kind"),
            namespace,
            name,
            uid,
        }
    }

    pub fn is_release(&self) -> bool {
        self.api_version.is_empty()
    }

    /// `found` is the UID of what has its name in a cluster.
    pub fn judge(&self, found: Option<&str>) -> Sighting {
        match found {
            None if SHORT_LIVED.contains(&self.kind.as_str()) => Sighting::Expired,
            None => Sighting::Missing,
            Some(_) if self.uid.is_empty() => Sighting::Unclear,
            Some(uid) if uid == self.uid => Sighting::Found,
            Some(_) => Sighting::Missing,
        }
    }
}

/// What a look for one witness shows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sighting {
    Found,
    Missing,
    /// It is missing, as it may well be in its own cluster too.
    Expired,
    /// It cannot be read, or there is no UID to compare.
    Unclear,
}

/// Where a provider's resources are, as seen from one cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Presence {
    Here,
    Elsewhere,
    /// Most are missing, but some may be here. That stops a run, and replaces nothing.
    LikelyElsewhere,
    Unknown,
}

impl Presence {
    /// No two clusters give an object the same UID, so one that is found settles it.
    pub fn of(sightings: &[Sighting]) -> Self {
        let count = |sort| sightings.iter().filter(|it| **it == sort).count();
        let missing = count(Sighting::Missing);
        let unclear = count(Sighting::Unclear);
        if count(Sighting::Found) > 0 {
            Self::Here
        } else if missing < FEWEST_MISSING || missing <= unclear {
            Self::Unknown
        } else if unclear > 0 {
            Self::LikelyElsewhere
        } else {
            Self::Elsewhere
        }
    }

    pub fn stops_a_run(self) -> bool {
        matches!(self, Self::Elsewhere | Self::LikelyElsewhere)
    }
}

/// What the saved state says of where one provider's resources are.
#[derive(Default)]
pub(crate) struct Residents {
    /// Each of their marks, once.
    pub marks: Vec<Mark>,
    pub witnesses: Vec<Witness>,
}

/// The saved state's resources, by the references to their providers.
#[derive(Default)]
pub(crate) struct Census {
    residents: HashMap<String, Residents>,
    /// The reference to each provider. One that has been replaced has the same URN, and another id.
    references: HashMap<Urn, String>,
}

impl Census {
    pub fn note(&mut self, resource: &SavedResource, outputs: &Json) {
        let urn = resource.urn();
        if urn.type_token() == PROVIDER && resource.is_current() {
            let reference = format!("{}::{}", urn.as_str(), resource.id);
            self.references.insert(urn, reference);
            return;
        }
        let witness = Witness::of_saved(outputs);
        if !resource.provider.contains(PROVIDER) || witness.name.is_empty() {
            return;
        }
        let residents = self.residents.entry(resource.provider.clone()).or_default();
        let mark = outputs[CLUSTER_MARK].as_str().and_then(Mark::parse);
        if let Some(mark) = mark.filter(|it| !residents.marks.contains(it)) {
            residents.marks.push(mark);
        }
        // A Patch may have the object of another resource.
        if !urn.type_token().ends_with("Patch") {
            residents.witnesses.push(witness);
        }
    }

    pub fn of_provider(&self, provider: &Urn) -> Option<&Residents> {
        self.residents.get(self.references.get(provider)?)
    }

    /// Those of the provider that has this one.
    pub fn around(&self, witness: &Witness) -> Option<&Residents> {
        let mut all = self.residents.values();
        all.find(|it| it.witnesses.contains(witness))
    }

    pub fn has_release(&self, id: &str) -> bool {
        let mut releases = self.witnesses().filter(|it| it.is_release());
        releases.any(|it| id.split_once('/') == Some((&it.namespace, &it.name)))
    }

    pub fn witnesses(&self) -> impl Iterator<Item = &Witness> {
        self.residents.values().flat_map(|it| &it.witnesses)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Sighting::{Expired, Found, Missing, Unclear};
    use super::*;

    #[test]
    fn one_that_is_found_settles_it_and_one_that_is_missing_does_not() {
        for (sightings, expected) in [
            (&[Missing, Missing, Found][..], Presence::Here),
            (&[Missing, Missing, Expired], Presence::Elsewhere),
            (&[Missing, Missing, Unclear], Presence::LikelyElsewhere),
            (&[Missing, Expired, Expired], Presence::Unknown),
            (&[Missing, Missing, Unclear, Unclear], Presence::Unknown),
            (&[Missing], Presence::Unknown),
            (&[], Presence::Unknown),
        ] {
            assert_eq!(Presence::of(sightings), expected);
        }
    }

    #[test]
    fn the_resources_of_a_replaced_provider_are_not_its_successor_s() {
        let east = Urn::new("dev", "shop", PROVIDER, "east");
        let map = |provider: &str, uid: &str| {
            json!({
                "urn": "urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::it",
                "provider": format!("{}::{provider}", east.as_str()),
                "outputs": {"apiVersion": "v1", "metadata": {"name": "it", "uid": uid}},
            })
        };
        let saved = json!([
            {"urn": east.as_str(), "id": "new"},
            {"urn": east.as_str(), "id": "old", "delete": true},
            map("old", "1"), map("old", "2"), map("new", "3"),
        ]);
        let resources: Vec<SavedResource> = serde_json::from_str(&saved.to_string()).unwrap();
        let mut census = Census::default();
        for resource in &resources {
            census.note(resource, &resource.outputs());
        }
        let uids = |it: &Residents| Vec::from_iter(it.witnesses.iter().map(|it| it.uid.clone()));
        assert_eq!(uids(census.of_provider(&east).unwrap()), ["3"]);
        let first = Witness::of_saved(&saved[2]["outputs"]);
        assert_eq!(uids(census.around(&first).unwrap()), ["1", "2"]);
    }
}

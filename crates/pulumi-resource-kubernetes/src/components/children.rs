//! From objects to children: their namespaces, names and dependencies, and their registration.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use futures_util::future::join_all;
use kube_manifests::{Object, Ordered, order};
use kube_types::Object as _;
use pulumi_provider::{
    Component, ConstructRequest, Context, Error, Map, Registered, Result, UNKNOWN,
};
use sha2::{Digest, Sha256};
use tokio::sync::SetOnce;

use super::inputs::Inputs;
use super::{Content, Kind};
use crate::resource::{Resources, lock};

const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
/// The characters that the API server ends a generated name with.
const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

/// A component's children, each after those that it depends on.
pub(super) struct Children(Vec<Child>);

struct Child {
    token: String,
    name: String,
    /// Taken when the child is registered.
    inputs: Mutex<Map>,
    dependencies: Vec<usize>,
    is_kept: bool,
    /// Whether it is a Namespace or a CRD that waits for nothing, and so comes even before a chart's hooks.
    is_foundation: bool,
    outcome: SetOnce<Result<Registered>>,
}

impl Resources {
    pub(super) async fn children(
        &self,
        cx: &Context,
        kind: Kind,
        request: &ConstructRequest,
        content: Content,
    ) -> Result<Children> {
        let Content {
            mut manifest,
            secrecy,
            secret_source,
            ..
        } = content;
        let inputs = Inputs::new(&request.inputs);
        let prefix = inputs
            .get("resourcePrefix")
            .map_or(Ok(request.name.as_str()), |prefix| prefix.text())?;
        let namespace = if matches!(kind, Kind::Directory | Kind::Chart) {
            inputs.text("namespace")?
        } else {
            ""
        };
        let skips_wait = inputs.flag("skipAwait")?;

        manifest.objects.retain(has_known_identity);
        manifest.flatten()?;
        manifest.objects.retain(has_known_identity);
        self.default_namespaces(cx, &mut manifest.objects, namespace)
            .await?;
        let owner = if prefix.is_empty() {
            &request.name
        } else {
            prefix
        };
        generate_names(
            &mut manifest.objects,
            &format!("{}/{}/{owner}", request.project, request.stack),
        );
        manifest.drop_duplicates();
        manifest
            .warnings
            .iter()
            .for_each(|warning| cx.warning(warning));

        let child = |Ordered {
                         mut object,
                         dependencies,
                     }| {
            let id = object.id();
            if secrecy.is_in_name(&id.qualified_name()) {
                cx.warning(format!(
                    "The name of a {} holds a secret, and names are stored unencrypted.",
                    id.kind
                ));
            }
            if skips_wait && object.text("/metadata/annotations") != UNKNOWN {
                object.annotate("pulumi.com/skipAwait", "true");
            }
            let core = if object.api_version() == "v1" {
                "core/"
            } else {
                ""
            };
            Child {
                token: format!("kubernetes:{core}{}:{}", object.api_version(), id.kind),
                name: if prefix.is_empty() {
                    id.qualified_name()
                } else {
                    format!("{prefix}:{}", id.qualified_name())
                },
                is_kept: kind == Kind::Chart && is_kept(cx, &object),
                is_foundation: dependencies.is_empty()
                    && (object.is_crd() || id.kind == "Namespace"),
                dependencies,
                inputs: secrecy
                    .mark(object.value, secret_source == Some(&object.origin.source))
                    .into(),
                outcome: SetOnce::new(),
            }
        };
        Ok(Children(
            order(manifest.objects)?.into_iter().map(child).collect(),
        ))
    }

    /// The namespace of a component's objects that name none.
    pub(super) fn namespace_or_default<'a>(&'a self, given: &'a str) -> &'a str {
        Some(given)
            .filter(|it| !it.is_empty())
            .or(self.session.default_namespace())
            .unwrap_or("default")
    }

    async fn default_namespaces(
        &self,
        cx: &Context,
        objects: &mut [Object],
        given: &str,
    ) -> Result<()> {
        let scope = |crd: &Object| {
            let (group, kind) = crd.defines()?;
            Some((
                (group.to_owned(), kind.to_owned()),
                crd.text("/spec/scope") == "Namespaced",
            ))
        };
        let defined: HashMap<_, _> = objects.iter().filter_map(scope).collect();
        let mut asked = BTreeMap::new();
        for object in objects
            .iter_mut()
            .filter(|object| object.namespace().is_empty())
        {
            let key = (object.api_version().to_owned(), object.kind().to_owned());
            let known = defined
                .get(&(object.group().to_owned(), key.1.clone()))
                .map(|&it| Some(it));
            let is_namespaced = match known.or_else(|| asked.get(&key).copied()) {
                Some(answer) => answer,
                None => {
                    let answer = self.scope(&key.0, &key.1).await?;
                    *asked.entry(key).or_insert(answer)
                }
            };
            if is_namespaced == Some(true) {
                object.set_namespace(self.namespace_or_default(given));
            }
        }
        let unknown = asked.iter().filter(|(_, answer)| answer.is_none());
        let unknown: Vec<_> = unknown
            .map(|((api_version, kind), _)| format!("{api_version}/{kind}"))
            .collect();
        if !unknown.is_empty() {
            cx.warning(format!(
                "Unable to determine whether these kinds are namespaced: {}. If they are, their resources get other \
                 names once the CRD exists. To prevent that, set `metadata.namespace` on them, or make this component \
                 depend on what installs the CRD.",
                unknown.join(", ")
            ));
        }
        Ok(())
    }

    /// Whether a kind is namespaced. A failed discovery is an error, as taking it for "unknown" would rename children.
    pub(super) async fn scope(&self, api_version: &str, kind: &str) -> Result<Option<bool>> {
        let known = self.is_namespaced(api_version, kind).await;
        let Some(cluster) = self
            .session
            .target()
            .await
            .cluster()
            .filter(|_| known.is_none())
        else {
            return Ok(known);
        };
        let served = cluster.resource(api_version, kind).await;
        let served = served.map_err(|error| {
            Error::from(error).context(format!("asking whether {kind} is namespaced"))
        })?;
        Ok(served.map(|resource| resource.namespaced))
    }
}

fn has_known_identity(object: &Object) -> bool {
    let places = [
        "",
        "/apiVersion",
        "/kind",
        "/items",
        "/metadata",
        "/metadata/name",
        "/metadata/namespace",
    ];
    places
        .into_iter()
        .chain(["/metadata/generateName"])
        .all(|pointer| object.text(pointer) != UNKNOWN)
}

/// Names each object that has only a `generateName`, as the server would, but alike on every run.
fn generate_names(objects: &mut [Object], seed: &str) {
    let mut counts = HashMap::new();
    for object in objects.iter_mut().filter(|object| object.name().is_empty()) {
        let start: String = object
            .text("/metadata/generateName")
            .chars()
            .take(58)
            .collect();
        let seed = format!("{seed}/{}/{}/{start}", object.kind(), object.namespace());
        let count = counts
            .entry(seed.clone())
            .and_modify(|count| *count += 1)
            .or_insert(0);
        let digest = Sha256::digest(format!("{seed}/{count}"));
        let suffix = digest[..5]
            .iter()
            .map(|&byte| char::from(SUFFIX_ALPHABET[usize::from(byte) % SUFFIX_ALPHABET.len()]));
        object.value["metadata"]["name"] = start.chars().chain(suffix).collect::<String>().into();
    }
}

fn is_kept(cx: &Context, object: &Object) -> bool {
    let Some(policy) = object.annotation(RESOURCE_POLICY) else {
        return false;
    };
    let is_kept = policy.trim().eq_ignore_ascii_case("keep");
    if !is_kept {
        cx.warning(format!(
            "{} has a {RESOURCE_POLICY} other than `keep`, which has no effect.",
            object.id()
        ));
    }
    is_kept
}

impl Children {
    /// Registers the Namespaces and CRDs.
    pub async fn register_foundation(&self, component: &Component) -> Result<()> {
        let foundation = self.0.iter().filter(|child| child.is_foundation);
        join_all(foundation.map(|child| self.register(component, child)))
            .await
            .into_iter()
            .collect()
    }

    /// Registers each child as soon as its dependencies are there. One after another, a Deployment could wait for
    /// ever for something behind it.
    pub async fn register_all(self, component: &Component) -> Result<Vec<Registered>> {
        let waiting = self.0.iter().filter(|child| !child.outcome.initialized());
        join_all(waiting.map(|child| self.register(component, child)))
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        self.0
            .into_iter()
            .filter_map(|child| child.outcome.into_inner())
            .collect()
    }

    async fn register(&self, component: &Component, child: &Child) -> Result<()> {
        let outcome = async {
            let inputs = std::mem::take(&mut *lock(&child.inputs));
            let mut registration = component.child(&child.token, &child.name, inputs);
            registration.retain_on_delete |= child.is_kept;
            for &at in &child.dependencies {
                registration
                    .dependencies
                    .push(self.0[at].outcome.wait().await.clone()?.urn);
            }
            // Only the reference is needed, and the outputs of a set of CRDs are large.
            Ok(Registered {
                outputs: Map::new(),
                ..component.register(registration).await?
            })
        };
        let outcome = outcome.await;
        drop(child.outcome.set(outcome.clone()));
        outcome.map(drop)
    }
}

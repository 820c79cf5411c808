//! DiffConfig. Replacing a provider replaces all its resources, so only a move to another cluster may do it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use kube_engine::kubeconfig::Kubeconfig;
use pulumi_provider::{Changes, Context, DiffRequest, DiffResponse, Error, Map, Result, Value};
use serde_json::Value as Json;
use tokio::sync::OnceCell;

use super::identity::{self, Verdict};
use super::source::Source;

/// The options that choose the cluster.
const CHOOSERS: [&str; 3] = ["kubeconfig", "context", "cluster"];
const IDENTIFIER: &str = "clusterIdentifier";
const RENDER: &str = "renderYamlToDirectory";

type Choice = [Option<String>; 3];
type Outcome = Arc<OnceCell<Result<bool, String>>>;

/// Whether each pair of configurations names two clusters. The engine may ask once for every resource.
#[derive(Default)]
pub(crate) struct Comparisons(Mutex<HashMap<(Choice, Choice), Outcome>>);

impl Comparisons {
    pub async fn diff(&self, cx: &Context, request: DiffRequest) -> Result<DiffResponse> {
        let DiffRequest {
            old_outputs,
            old_inputs,
            news,
            ..
        } = request;
        let olds = if old_outputs.is_empty() {
            old_inputs
        } else {
            old_outputs
        };
        let keys: BTreeSet<_> = olds.keys().chain(news.keys()).collect();
        let changed = |key: &str| given(&olds, key) != given(&news, key);
        let mut diffs: Vec<_> = keys
            .into_iter()
            .filter(|key| changed(key))
            .cloned()
            .collect();
        if diffs.is_empty() {
            return Ok(DiffResponse {
                changes: Changes::None,
                ..DiffResponse::default()
            });
        }
        let unknown = CHOOSERS
            .into_iter()
            .find(|key| given(&news, key).is_some_and(Value::contains_unknown));
        if let Some(key) = unknown {
            diffs = vec![key.to_owned()];
        }

        let mut replaces = Vec::new();
        let (old, new) = (Source::new(&olds), Source::new(&news));
        let is_identified =
            given(&olds, IDENTIFIER).is_some() && given(&news, IDENTIFIER).is_some();
        let (old_directory, new_directory) = (directory(&old), directory(&new));
        let keeps_directory = old_directory.is_some() && old_directory == new_directory;
        if !keeps_directory && (!is_identified || changed(IDENTIFIER)) {
            let choosers: Vec<_> = CHOOSERS.into_iter().filter(|key| changed(key)).collect();
            replaces.extend(
                is_identified
                    .then_some(IDENTIFIER)
                    .into_iter()
                    .chain(unknown),
            );
            if unknown.is_none()
                && changed(RENDER)
                && (old_directory != new_directory || has_unknown(&news, RENDER))
            {
                replaces.push(RENDER);
            }
            if replaces.is_empty() && !choosers.is_empty() && self.moves(cx, &old, &new).await? {
                replaces = choosers;
            }
        }
        let replaces = replaces.into_iter().map(str::to_owned).collect();
        Ok(DiffResponse {
            changes: Changes::Some,
            diffs,
            replaces,
            ..DiffResponse::default()
        })
    }

    async fn moves(&self, cx: &Context, old: &Source, new: &Source) -> Result<bool> {
        let choice = |source: &Source| CHOOSERS.map(|key| source.arg(key).map(str::to_owned));
        let key = (choice(old), choice(new));
        let outcome = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_default()
            .clone();
        tokio::select! {
            outcome = outcome.get_or_init(|| Box::pin(moves(cx, old, new))) => outcome.clone().map_err(Error::new),
            () = cx.cancelled() => Err(Error::new("the comparison of the two clusters was cancelled")),
        }
    }
}

fn given<'a>(args: &'a Map, key: &str) -> Option<&'a Value> {
    args.get(key)
        .map(Value::exposed)
        .filter(|value| !value.is_null())
}

fn has_unknown(args: &Map, key: &str) -> bool {
    given(args, key).is_some_and(Value::contains_unknown)
}

/// Were a provider replaced by one with the same directory, however spelt, it would delete what that had just written.
fn directory(source: &Source) -> Option<PathBuf> {
    let path = Path::new(source.arg(RENDER)?);
    Some(
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .unwrap_or_else(|_| path.to_owned()),
    )
}

/// The cluster entry that one configuration picks.
pub(super) struct Side<'a> {
    pub source: &'a Source,
    pub kubeconfig: Kubeconfig,
    fields: Json,
}

impl<'a> Side<'a> {
    fn of(source: &'a Source) -> Option<Self> {
        let kubeconfig = source.kubeconfig().ok()?;
        Some(Self {
            source,
            fields: kubeconfig.cluster_fields(&source.overrides()).ok()?,
            kubeconfig,
        })
    }

    /// The address, without any login that is written into it.
    pub fn server(&self) -> String {
        let url = self.fields["server"]
            .as_str()
            .unwrap_or_default()
            .trim()
            .trim_end_matches('/');
        match url.split_once("://") {
            Some((scheme, rest)) => {
                format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest))
            }
            None => url.to_owned(),
        }
    }

    fn authority(&self) -> [&Json; 2] {
        ["certificate-authority", "certificate-authority-data"].map(|key| &self.fields[key])
    }

    /// Whether the provider was given one kubeconfig. The official provider replaces nothing for an ambient one, and
    /// cannot read a list.
    fn is_explicit(&self) -> bool {
        self.source.arg("kubeconfig").is_some() && !self.kubeconfig.is_from_list()
    }
}

/// Whether the resources must be created in another cluster.
async fn moves(cx: &Context, old: &Source, new: &Source) -> Result<bool, String> {
    let Some(new) = Side::of(new) else {
        return Ok(false);
    };
    let Some(old) = Side::of(old) else {
        // A path alone often differs between two people's machines.
        if ["context", "cluster"]
            .into_iter()
            .any(|key| old.arg(key) != new.source.arg(key))
        {
            cx.warning(format!(
                "The old configuration names no cluster that can be found here, so {} may be another one. Nothing is \
                 replaced. If it is, run `pulumi refresh` after this update, so that the objects are created there.",
                new.server()
            ));
        }
        return Ok(false);
    };
    let (from, to) = (old.server(), new.server());
    if from == to {
        if old.authority() != new.authority() {
            cx.warning(format!(
                "The certificate authority of {to} has changed, and nothing is replaced for that. If the cluster was \
                 rebuilt, run `pulumi refresh` after this update, so that its objects are created again."
            ));
        }
        return Ok(false);
    }
    let may_replace = old.is_explicit() && new.is_explicit();
    let stays = format!(
        "Nothing is replaced: objects stay at {from}, and later changes go to {to}. To move them, set `{IDENTIFIER}` \
         in an update of its own first, and then change it along with the cluster."
    );
    match (identity::compare(&old, &new, may_replace).await, may_replace) {
        (Verdict::Same, _) => return Ok(false),
        (Verdict::Different, true) => {
            cx.warning(format!("{to} is another cluster than {from}, so every resource of this provider is replaced."))
        }
        (Verdict::Unknowable(why), true) => cx.warning(format!(
            "{to} is taken to be another cluster than {from}, so every resource of this provider is replaced. They \
             could not be compared: {why}. If they are the same, set `{IDENTIFIER}` in an update of its own first."
        )),
        (Verdict::Unsettled(why), true) => {
            return Err(format!(
                "cannot tell whether {to} is the same cluster as {from}: {why}. To decide it yourself, set \
                 `{IDENTIFIER}` in an update of its own first; then keep its value to update, or change it to replace"
            ));
        }
        (Verdict::Different, false) => cx.warning(format!("{to} is another cluster than {from}. {stays}")),
        (_, false) => cx.warning(format!("{to} may be another cluster than {from}. {stays}")),
    }
    Ok(may_replace)
}

//! ConfigFile, ConfigGroup, Directory and Chart, and the invokes behind their older forms.
//!
//! A source yields [`Content`]. Its objects become children, whose names must be exactly the official provider's: a
//! child under another name is a deletion.

mod chart;
mod children;
mod hooks;
pub(crate) mod inputs;
mod invokes;
pub(crate) mod secrecy;
mod sources;

use kube_manifests::Manifest;
use pulumi_provider::{
    Component, ConstructRequest, ConstructResponse, Context, Error, Map, Monitor, Result, Value,
};

use self::children::Children;
use self::hooks::Hooks;
use self::inputs::Inputs;
use self::secrecy::Secrecy;
use crate::resource::Resources;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    ConfigFile,
    ConfigGroup,
    Directory,
    Chart,
}

/// What a component's source holds.
#[derive(Default)]
struct Content {
    manifest: Manifest,
    secrecy: Secrecy,
    /// The source whose objects are secret throughout.
    secret_source: Option<&'static str>,
    /// The hooks of a chart, if they are to run.
    hooks: Option<Hooks>,
}

impl Kind {
    fn of(token: &str) -> Result<Self> {
        Ok(match token {
            "kubernetes:yaml/v2:ConfigFile" => Self::ConfigFile,
            "kubernetes:yaml/v2:ConfigGroup" => Self::ConfigGroup,
            "kubernetes:kustomize/v2:Directory" => Self::Directory,
            "kubernetes:helm.sh/v4:Chart" => Self::Chart,
            _ => {
                return Err(Error::unimplemented(format!(
                    "there is no component {token}"
                )));
            }
        })
    }

    /// The inputs that can be partly unknown and still leave something to show.
    fn tolerates_unknowns_in(self, key: &str) -> bool {
        matches!(
            (self, key),
            (Self::ConfigGroup, "files" | "yaml" | "objs") | (Self::Chart, "values")
        )
    }
}

impl Resources {
    pub async fn construct(
        &self,
        request: ConstructRequest,
        monitor: Monitor,
    ) -> Result<ConstructResponse> {
        let kind = Kind::of(&request.type_token)?;
        if self.session.options.render_directory.is_none() {
            self.session.cluster().await?;
        }
        let component = monitor.register_component().await?;
        let unknown = request
            .inputs
            .iter()
            .filter(|(_, value)| value.contains_unknown());
        let unknown: Vec<&str> = unknown.map(|(key, _)| key.as_str()).collect();
        let (resources, urns) = if unknown.is_empty() {
            let (children, hooks) = self.plan(component.context(), kind, &request).await?;
            let registered = match hooks {
                Some(hooks) => {
                    hooks
                        .around(self, &component, children, request.preview)
                        .await?
                }
                None => children.register_all(&component).await?,
            };
            let references = registered.iter().map(|child| child.reference()).collect();
            (
                Value::Array(references),
                registered.into_iter().map(|child| child.urn).collect(),
            )
        } else {
            self.preview_partly(&component, kind, &request, &unknown)
                .await?;
            (Value::Unknown, Vec::new())
        };
        let is_secret = matches!(kind, Kind::ConfigFile | Kind::ConfigGroup)
            && request.inputs.values().any(Value::contains_secret);
        // The program gets `resources`, but the official provider stores no outputs, and so neither do we.
        let mut response = component.finish(Map::new()).await?;
        response
            .outputs
            .insert("resources".into(), resources.secret_if(is_secret));
        response
            .output_dependencies
            .insert("resources".into(), urns);
        Ok(response)
    }

    async fn plan(
        &self,
        cx: &Context,
        kind: Kind,
        request: &ConstructRequest,
    ) -> Result<(Children, Option<Hooks>)> {
        let inputs = Inputs::new(&request.inputs);
        let mut content = match kind {
            Kind::ConfigFile => sources::config_file(cx, &inputs).await?,
            Kind::ConfigGroup => sources::config_group(cx, &inputs).await?,
            Kind::Directory => sources::directory(cx, &self.programs, &inputs).await?,
            Kind::Chart => Box::pin(self.chart(cx, &request.name, &inputs)).await?,
        };
        let hooks = content.hooks.take();
        Ok((self.children(cx, kind, request, content).await?, hooks))
    }

    /// Registers the children that are known already. The engine lists any other as deleted, so this says why.
    async fn preview_partly(
        &self,
        component: &Component,
        kind: Kind,
        request: &ConstructRequest,
        unknown: &[&str],
    ) -> Result<()> {
        let cx = component.context();
        let mut shown = "none of its objects can be shown".to_owned();
        if unknown.iter().all(|key| kind.tolerates_unknowns_in(key)) {
            match self.plan(cx, kind, request).await {
                Ok((children, hooks)) => {
                    children.register_all(component).await?;
                    if let Some(hooks) = hooks {
                        component.register(hooks.unknown_record(component)).await?;
                    }
                    shown = "some of its objects may be missing".to_owned();
                }
                Err(error) => shown += &format!(" ({error})"),
            }
        }
        cx.warning(format!(
            "`{}` is not known yet, so {shown}. Deletions listed under this component are not real: the update decides \
             them once the value is known. Preview is incomplete.",
            unknown.join("`, `")
        ));
        Ok(())
    }
}

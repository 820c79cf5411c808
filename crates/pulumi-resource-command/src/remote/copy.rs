//! The resources that copy files to another machine.

use std::path::{Path, PathBuf};

use pulumi_provider::prelude::*;

use super::connection::{Connection, Reached, ReachedPlan, Route, unless_cancelled};
use super::renames::{self, Renamed, last_name};
use super::sftp::{Found, Readers, Remote, join};
use crate::common::{imported, random_id};
use crate::secrecy::Marked;

/// Copies a file, a text or a folder to another machine. Deleting the resource leaves the copy.
#[derive(Properties)]
#[pulumi(module = "remote")]
pub struct CopyToRemote {
    /// How to reach the machine.
    connection: Secret<Connection>,
    /// A file asset, a string asset or a file archive. A folder written with a final `/` or `/.`
    /// stands for its contents. The files of a secret source get mode 600.
    source: Marked<AssetOrArchive>,
    /// Where the copy goes. If it is a folder, the copy goes inside.
    remote_path: String,
    /// Values whose change makes the copy again.
    #[pulumi(replace_on_change)]
    triggers: Option<Vec<Value>>,
}

enum Source<'a> {
    Text(&'a str),
    Path(&'a str),
}

fn source_of(source: &AssetOrArchive) -> Result<Source<'_>> {
    match source {
        AssetOrArchive::Asset(asset) => match &asset.source {
            AssetSource::Omitted => return Ok(Source::Text("")),
            AssetSource::Text(text) => return Ok(Source::Text(text)),
            AssetSource::Path(path) => return Ok(Source::Path(path)),
            _ => {}
        },
        AssetOrArchive::Archive(archive) => {
            if let ArchiveSource::Path(path) = &archive.source {
                return Ok(Source::Path(path));
            }
        }
    }
    Err(Error::new(
        "only a FileAsset, a StringAsset or a FileArchive can be copied",
    ))
}

fn source_path(plan: &CopyToRemotePlan) -> Option<String> {
    match source_of(&plan.source.known()?.value).ok()? {
        Source::Path(path) => Some(path.to_owned()),
        Source::Text(_) => None,
    }
}

/// A source that differs from any in a program. The Python SDK cannot read an empty asset back.
fn unknown_source() -> AssetOrArchive {
    AssetOrArchive::Asset(Asset {
        hash: String::new(),
        source: AssetSource::Text("unknown".into()),
    })
}

/// Connects to the machine of the last copy, in a call that must change nothing.
async fn visit(cx: &Context, last: &Reached) -> Result<Remote> {
    let connection = last.for_looking();
    Remote::open(&Route::new(cx, &connection, None), Readers::Usual).await
}

/// Whether a source with a new name lands somewhere else. A file does so only inside a folder.
async fn lands_elsewhere(cx: &Context, old: &State<CopyToRemote>, renamed: Renamed) -> bool {
    let to = &old.inputs.remote_path;
    if matches!(renamed, Renamed::Folder) || to.ends_with('/') {
        return true;
    }
    let look = async { visit(cx, &old.outputs).await?.look_at(to).await };
    // In doubt it is copied again.
    !matches!(unless_cancelled(cx, look).await, Ok(Found::File))
}

impl CopyToRemote {
    fn source_hash(&self) -> &str {
        match &self.source.value {
            AssetOrArchive::Asset(asset) => &asset.hash,
            AssetOrArchive::Archive(archive) => &archive.hash,
        }
    }

    async fn copy(&self, route: &Route<'_>) -> Result<()> {
        let readers = if self.source.is_secret {
            Readers::Owner
        } else {
            Readers::Usual
        };
        let remote = Remote::open(route, readers).await?;
        let to = self.remote_path.as_str();
        let copied = match source_of(&self.source.value)? {
            Source::Text(text) => copy_text(&remote, text, to).await,
            Source::Path(from) if Path::new(from).is_dir() => copy_folder(&remote, from, to).await,
            Source::Path(from) => copy_file(&remote, from, to).await,
        };
        copied.map_err(|error| remote.explain(error))
    }
}

async fn copy_text(remote: &Remote, text: &str, to: &str) -> Result<()> {
    if remote.look_at(to).await? == Found::Folder {
        return Err(Error::new(format!(
            "remotePath {to} is a folder; name a file in it"
        )));
    }
    remote.make_parent_folders(to).await?;
    remote.write(text.as_bytes(), to).await
}

async fn copy_folder(remote: &Remote, from: &str, to: &str) -> Result<()> {
    if remote.look_at(to).await? == Found::File {
        return Err(Error::new(format!(
            "remotePath {to} is a file, and cannot take the folder {from}"
        )));
    }
    remote
        .upload_folder(Path::new(from), &inside(to, from))
        .await
}

async fn copy_file(remote: &Remote, from: &str, to: &str) -> Result<()> {
    let to = match remote.look_at(to).await? {
        Found::Folder => inside(to, from),
        Found::Nothing if to.ends_with('/') => inside(to, from),
        Found::Nothing | Found::File => to.to_owned(),
    };
    remote.make_parent_folders(&to).await?;
    remote.upload(Path::new(from), &to).await
}

impl Resource for CopyToRemote {
    type Outputs = Reached;

    const UPDATE_WHEN_NEWLY_SECRET: bool = true;

    async fn create(&self, cx: &Context) -> Result<(String, Reached)> {
        let route = Route::new(cx, self.connection.expose(), None);
        unless_cancelled(cx, self.copy(&route)).await?;
        Ok((random_id(""), route.reached()))
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<Reached> {
        let connection = self.connection.expose();
        let route = Route::new(cx, connection, Some(&old.outputs));
        let is_newly_secret = self.source.is_secret && !old.inputs.source.is_secret;
        let is_there_already = self.source_hash() == old.inputs.source_hash()
            && self.remote_path == old.inputs.remote_path
            && renames::noted(cx).is_none()
            && connection.leads_to(&old.outputs);
        if is_newly_secret || !is_there_already {
            unless_cancelled(cx, self.copy(&route)).await?;
        }
        Ok(route.reached())
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        let inputs = Self {
            connection: Secret::default(),
            source: Marked {
                value: unknown_source(),
                is_secret: false,
            },
            remote_path: String::new(),
            triggers: None,
        };
        Ok(Some(imported(id, inputs)))
    }

    /// The engine does not tell a refresh the source's path, so only a `remotePath` that names the
    /// file can be looked at.
    async fn read(cx: &Context, mut old: State<Self>) -> Result<Option<State<Self>>> {
        if !old.inputs.source.is_secret {
            return Ok(Some(old));
        }
        let path = &old.inputs.remote_path;
        let look = async { visit(cx, &old.outputs).await?.is_public_file(path).await };
        match unless_cancelled(cx, look).await {
            Ok(false) => {}
            Ok(true) => {
                cx.warning(format!(
                    "every user of the host can read {path}, whose source is secret. The next \
                     update copies it again, with mode 600"
                ));
                old.inputs.source.value = unknown_source();
            }
            Err(error) => cx.warning(format!("the mode of {path} was not checked: {error}")),
        }
        Ok(Some(old))
    }

    async fn prepare(
        cx: &Context,
        old: Option<&CopyToRemotePlan>,
        plan: &mut CopyToRemotePlan,
    ) -> Result<()> {
        let old_path = old.and_then(source_path);
        renames::note(cx, old_path.as_deref(), source_path(plan).as_deref());
        Ok(())
    }

    async fn diff(
        cx: &Context,
        old: State<Self>,
        _: &CopyToRemotePlan,
        diff: &mut Diff,
    ) -> Result<()> {
        let Some(renamed) = renames::noted(cx) else {
            return Ok(());
        };
        let is_updated =
            diff.has("source")? || diff.has("remotePath")? || diff.has("connection")?;
        if !is_updated && lands_elsewhere(cx, &old, renamed).await {
            diff.update("source")?;
        }
        Ok(())
    }

    fn preview(_: &Context, plan: &CopyToRemotePlan) -> ReachedPlan {
        ReachedPlan::by(&plan.connection)
    }

    fn check(_: &Context, plan: &CopyToRemotePlan) -> Vec<CheckFailure> {
        if let Some(source) = plan.source.known()
            && let Err(problem) = source_of(&source.value)
        {
            return vec![CheckFailure::new("source", problem.message())];
        }
        Vec::new()
    }
}

/// Copies a file to another machine. A change to the file's contents goes unnoticed.
#[derive(Default, Properties)]
#[pulumi(
    module = "remote",
    deprecated = "Use CopyToRemote, which notices changed contents."
)]
pub struct CopyFile {
    /// How to reach the machine.
    connection: Secret<Connection>,
    /// The file to copy.
    local_path: PathBuf,
    /// The file to write, in a folder that exists.
    remote_path: String,
    /// Values whose change makes the copy again.
    triggers: Option<Vec<Value>>,
}

impl Resource for CopyFile {
    type Outputs = ();

    async fn create(&self, cx: &Context) -> Result<(String, ())> {
        let copy = async {
            let route = Route::new(cx, self.connection.expose(), None);
            let remote = Remote::open(&route, Readers::Usual).await?;
            let copied = remote.upload(&self.local_path, &self.remote_path).await;
            copied.map_err(|error| remote.explain(error))
        };
        unless_cancelled(cx, copy).await?;
        Ok((random_id(""), ()))
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(imported(id, Self::default())))
    }
}

/// The path in the remote `folder` that has the last name of `local`. If that ends in no name, it is
/// `folder` itself.
fn inside(folder: &str, local: &str) -> String {
    match last_name(local) {
        None => folder.to_owned(),
        Some(name) => join(folder, name),
    }
}

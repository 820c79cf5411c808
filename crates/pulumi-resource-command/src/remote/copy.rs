//! Copies files over SFTP.

use std::path::{Path, PathBuf};

use pulumi_provider::prelude::*;
use russh_sftp::client::SftpSession;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::protocol::StatusCode;
use tokio::io::{AsyncRead, AsyncWriteExt, BufReader};
use walkdir::WalkDir;

use super::connection::{Connection, Session};
use super::{exec, unless_cancelled};
use crate::common::{blank, random_id};

/// How long the host may take over one request, in seconds. A slow link has many writes queued.
const PATIENCE: u64 = 600;

/// Copies a file, a text or a folder to another machine. Deleting the resource leaves the copy.
#[derive(Properties)]
#[pulumi(module = "remote")]
pub struct CopyToRemote {
    /// How to reach the machine.
    connection: Secret<Connection>,
    /// A file asset, a string asset or a file archive. A folder written with a final `/` stands for its contents.
    source: AssetOrArchive,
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
        AssetOrArchive::Asset(Asset {
            source: AssetSource::Omitted,
            ..
        }) => Ok(Source::Text("")),
        AssetOrArchive::Asset(Asset {
            source: AssetSource::Text(text),
            ..
        }) => Ok(Source::Text(text)),
        AssetOrArchive::Asset(Asset {
            source: AssetSource::Path(path),
            ..
        })
        | AssetOrArchive::Archive(Archive {
            source: ArchiveSource::Path(path),
            ..
        }) => Ok(Source::Path(path)),
        _ => Err(Error::new(
            "only a FileAsset, a StringAsset or a FileArchive can be copied",
        )),
    }
}

impl CopyToRemote {
    fn identity(&self) -> (&str, &str) {
        let (AssetOrArchive::Asset(Asset { hash, .. })
        | AssetOrArchive::Archive(Archive { hash, .. })) = &self.source;
        (hash, &self.remote_path)
    }

    async fn copy(&self, cx: &Context) -> Result<()> {
        let remote = Remote::open(cx, self.connection.expose()).await?;
        let to = self.remote_path.as_str();
        match (source_of(&self.source)?, remote.is_folder(to).await?) {
            (Source::Text(_), Some(true)) => Err(Error::new(format!(
                "remotePath {to} is a folder; name a file in it"
            ))),
            (Source::Text(text), _) => {
                remote.make_folders(parent(to)).await?;
                remote.write(text.as_bytes(), to).await
            }
            (Source::Path(from), is_folder) if Path::new(from).is_dir() => match is_folder {
                Some(false) => Err(Error::new(format!(
                    "remotePath {to} is a file, and cannot take the folder {from}"
                ))),
                _ if from.ends_with('/') => remote.upload_folder(Path::new(from), to).await,
                _ => {
                    remote
                        .upload_folder(Path::new(from), &inside(to, from))
                        .await
                }
            },
            (Source::Path(from), is_folder) => {
                let to = if is_folder.unwrap_or(to.ends_with('/')) {
                    inside(to, from)
                } else {
                    to.to_owned()
                };
                remote.make_folders(parent(&to)).await?;
                remote.upload(Path::new(from), &to).await
            }
        }
    }
}

impl Resource for CopyToRemote {
    type Outputs = ();

    async fn create(&self, cx: &Context) -> Result<(String, ())> {
        Ok((random_id(""), unless_cancelled(cx, self.copy(cx)).await?))
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<()> {
        if self.identity() == old.inputs.identity() {
            Ok(())
        } else {
            unless_cancelled(cx, self.copy(cx)).await
        }
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        // The Python SDK cannot read an empty asset back.
        let source = AssetOrArchive::Asset(Asset {
            hash: String::new(),
            source: AssetSource::Text("unknown".into()),
        });
        Ok(Some(blank(
            id,
            Self {
                connection: Secret::default(),
                source,
                remote_path: String::new(),
                triggers: None,
            },
        )))
    }

    fn check(_: &Context, plan: &CopyToRemotePlan) -> Vec<CheckFailure> {
        let problem = plan
            .source
            .known()
            .and_then(|source| source_of(&source).err());
        problem
            .map(|problem| CheckFailure::new("source", problem.message()))
            .into_iter()
            .collect()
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
            Remote::open(cx, self.connection.expose())
                .await?
                .upload(&self.local_path, &self.remote_path)
                .await
        };
        Ok((random_id(""), unless_cancelled(cx, copy).await?))
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(blank(id, Self::default())))
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The path in the remote `folder` that has the last name of `local`.
fn inside(folder: &str, local: &str) -> String {
    format!(
        "{}/{}",
        folder.trim_end_matches('/'),
        Path::new(local).file_name().unwrap_or_default().display()
    )
}

/// Another machine's files.
struct Remote {
    sftp: SftpSession,
    _session: Session,
}

impl Remote {
    async fn open(cx: &Context, connection: &Connection) -> Result<Self> {
        let session = connection.open(cx).await?;
        let mut channel = session.channel().await?;
        channel.request_subsystem(true, "sftp").await?;
        if !exec::accepted(&mut channel).await? {
            return Err(Error::new(
                "the host does not offer SFTP; add `Subsystem sftp` to its sshd_config",
            ));
        }
        let sftp = SftpSession::new(channel.into_stream()).await?;
        sftp.set_timeout(PATIENCE);
        Ok(Self {
            sftp,
            _session: session,
        })
    }

    /// `None` if nothing is there.
    async fn is_folder(&self, path: &str) -> Result<Option<bool>> {
        match self.sftp.metadata(path).await {
            Ok(found) => Ok(Some(found.file_type().is_dir())),
            Err(SftpError::Status(status)) if status.status_code == StatusCode::NoSuchFile => {
                Ok(None)
            }
            Err(error) => Err(Error::from(error).context(format!("looking at the remote {path}"))),
        }
    }

    async fn make_folders(&self, path: &str) -> Result<()> {
        if path.is_empty() || self.is_folder(path).await? == Some(true) {
            return Ok(());
        }
        Box::pin(self.make_folders(parent(path))).await?;
        match self.sftp.create_dir(path).await {
            // Another resource may have just made it.
            Err(error) if self.is_folder(path).await? != Some(true) => {
                Err(Error::from(error).context(format!("creating the remote folder {path}")))
            }
            _ => Ok(()),
        }
    }

    async fn write(&self, contents: impl AsyncRead + Unpin, to: &str) -> Result<()> {
        let write = async {
            let mut file = self.sftp.create(to).await?;
            tokio::io::copy_buf(&mut BufReader::with_capacity(1 << 18, contents), &mut file)
                .await?;
            Ok(file.shutdown().await?)
        };
        write
            .await
            .map_err(|error: Error| error.context(format!("writing the remote {to}")))
    }

    async fn upload(&self, from: &Path, to: &str) -> Result<()> {
        let file = tokio::fs::File::open(from)
            .await
            .map_err(|error| Error::from(error).context(from.display()))?;
        self.write(file, to).await
    }

    async fn upload_folder(&self, from: &Path, to: &str) -> Result<()> {
        for entry in WalkDir::new(from).follow_links(true) {
            let entry = entry?;
            let target = format!(
                "{}/{}",
                to.trim_end_matches('/'),
                entry.path().strip_prefix(from)?.display()
            );
            if entry.file_type().is_dir() {
                self.make_folders(target.trim_end_matches('/')).await?;
            } else {
                self.upload(entry.path(), &target).await?;
            }
        }
        Ok(())
    }
}

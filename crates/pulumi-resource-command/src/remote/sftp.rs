//! Another machine's files, over SFTP.

use std::path::Path;

use pulumi_provider::prelude::*;
use russh_sftp::client::SftpSession;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::protocol::StatusCode;
use tokio::io::{AsyncRead, AsyncWriteExt, BufReader};
use walkdir::WalkDir;

use super::connection::{Connection, Session, accepted};

/// How long the host may take over one request. A slow link has many writes queued.
const REQUEST_SECONDS: u64 = 600;

/// How much of a local file is read at a time.
const READ_BYTES: usize = 256 << 10;

/// What is at a path.
#[derive(PartialEq)]
pub enum Found {
    Nothing,
    File,
    Folder,
}

pub struct Remote {
    sftp: SftpSession,
    _session: Session,
}

impl Remote {
    pub async fn open(cx: &Context, connection: &Connection) -> Result<Self> {
        let session = connection.open(cx).await?;
        let mut channel = session.channel().await?;
        channel.request_subsystem(true, "sftp").await?;
        if !accepted(&mut channel).await? {
            return Err(Error::new(
                "the host does not offer SFTP; add `Subsystem sftp` to its sshd_config",
            ));
        }
        let sftp = SftpSession::new(channel.into_stream()).await?;
        sftp.set_timeout(REQUEST_SECONDS);
        Ok(Self {
            sftp,
            _session: session,
        })
    }

    pub async fn look_at(&self, path: &str) -> Result<Found> {
        match self.sftp.metadata(path).await {
            Ok(found) if found.file_type().is_dir() => Ok(Found::Folder),
            Ok(_) => Ok(Found::File),
            Err(SftpError::Status(status)) if status.status_code == StatusCode::NoSuchFile => {
                Ok(Found::Nothing)
            }
            Err(error) => Err(Error::from(error).context(format!("looking at the remote {path}"))),
        }
    }

    pub async fn make_parent_folders(&self, path: &str) -> Result<()> {
        self.make_folders(parent(path)).await
    }

    async fn make_folders(&self, path: &str) -> Result<()> {
        if path.is_empty() || self.look_at(path).await? == Found::Folder {
            return Ok(());
        }
        Box::pin(self.make_folders(parent(path))).await?;
        match self.sftp.create_dir(path).await {
            // Another resource may have just made it.
            Err(error) if self.look_at(path).await? != Found::Folder => {
                Err(Error::from(error).context(format!("creating the remote folder {path}")))
            }
            _ => Ok(()),
        }
    }

    pub async fn write(&self, contents: impl AsyncRead + Unpin, to: &str) -> Result<()> {
        let write = async {
            let mut file = self.sftp.create(to).await?;
            tokio::io::copy_buf(
                &mut BufReader::with_capacity(READ_BYTES, contents),
                &mut file,
            )
            .await?;
            Ok(file.shutdown().await?)
        };
        write
            .await
            .map_err(|error: Error| error.context(format!("writing the remote {to}")))
    }

    pub async fn upload(&self, from: &Path, to: &str) -> Result<()> {
        let file = tokio::fs::File::open(from)
            .await
            .map_err(|error| Error::from(error).context(from.display()))?;
        self.write(file, to).await
    }

    pub async fn upload_folder(&self, from: &Path, to: &str) -> Result<()> {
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

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

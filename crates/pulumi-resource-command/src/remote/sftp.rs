//! Another machine's files, over SFTP.

use std::path::{Path, PathBuf};

use futures_util::{StreamExt, TryStreamExt, stream};
use plugin_support::platform::with_slashes;
use pulumi_provider::prelude::*;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::client::fs::File;
use russh_sftp::client::{Config, SftpSession};
use russh_sftp::protocol::{FileAttributes, OpenFlags, StatusCode};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use walkdir::WalkDir;

use super::connection::{Route, Session, accepted};

/// How long the host may take over one request. A slow link has many writes queued.
const REQUEST_SECONDS: u64 = 600;
/// How many writes to one file may be unanswered, as with OpenSSH's `sftp`.
const WRITES_AT_ONCE: usize = 64;
/// A file costs three round trips, however small it is.
const FILES_AT_ONCE: usize = 32;
/// How much of a local file is read at a time.
const READ_BYTES: usize = 256 << 10;
const OWNER_ONLY: u32 = 0o600;
const OTHERS_READ: u32 = 0o004;

/// What is at a path.
#[derive(PartialEq)]
pub enum Found {
    Nothing,
    File,
    Folder,
}

/// Who may read the files that are written.
#[derive(Clone, Copy)]
pub enum Readers {
    /// A file keeps its mode, and a new one gets the host's default.
    Usual,
    Owner,
}

pub struct Remote {
    sftp: SftpSession,
    readers: Readers,
    session: Session,
}

impl Remote {
    pub async fn open(route: &Route<'_>, readers: Readers) -> Result<Self> {
        let session = route.open().await?;
        let mut channel = session.channel().await?;
        channel.request_subsystem(true, "sftp").await?;
        if !accepted(&mut channel).await? {
            return Err(Error::new(
                "the host does not offer SFTP; add `Subsystem sftp` to its sshd_config",
            ));
        }
        let config = Config {
            request_timeout_secs: REQUEST_SECONDS,
            max_concurrent_writes: WRITES_AT_ONCE,
            ..Config::default()
        };
        Ok(Self {
            sftp: SftpSession::new_with_config(channel.into_stream(), config).await?,
            readers,
            session,
        })
    }

    /// The SFTP library reports a lost connection in terms of its own queues.
    pub fn explain(&self, error: Error) -> Error {
        if self.session.is_lost() {
            return Error::new("the host hung up or stopped answering before the copy ended");
        }
        error
    }

    pub async fn look_at(&self, path: &str) -> Result<Found> {
        Ok(match self.attributes(path).await? {
            Some(found) if found.file_type().is_dir() => Found::Folder,
            Some(_) => Found::File,
            None => Found::Nothing,
        })
    }

    /// Whether there is a file that every user of the machine may read.
    pub async fn is_public_file(&self, path: &str) -> Result<bool> {
        let Some(found) = self.attributes(path).await? else {
            return Ok(false);
        };
        let is_public = found
            .permissions
            .is_some_and(|mode| mode & OTHERS_READ != 0);
        Ok(is_public && found.file_type().is_file())
    }

    async fn attributes(&self, path: &str) -> Result<Option<FileAttributes>> {
        match self.sftp.metadata(path).await {
            Ok(found) => Ok(Some(found)),
            Err(SftpError::Status(status)) if status.status_code == StatusCode::NoSuchFile => {
                Ok(None)
            }
            Err(error) => Err(Error::from(error).context(format!("looking at the remote {path}"))),
        }
    }

    pub async fn make_parent_folders(&self, path: &str) -> Result<()> {
        let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
        self.make_folders(parent).await
    }

    async fn make_folders(&self, path: &str) -> Result<()> {
        let path = path.trim_end_matches('/');
        if path.is_empty() || self.look_at(path).await? == Found::Folder {
            return Ok(());
        }
        Box::pin(self.make_parent_folders(path)).await?;
        self.make_folder(path).await
    }

    /// A folder that is already there is no error.
    async fn make_folder(&self, path: &str) -> Result<()> {
        match self.sftp.create_dir(path).await {
            Err(error) if self.look_at(path).await? != Found::Folder => {
                Err(Error::from(error).context(format!("creating the remote folder {path}")))
            }
            _ => Ok(()),
        }
    }

    pub async fn write(&self, mut contents: impl AsyncRead + Unpin, to: &str) -> Result<()> {
        let write = async {
            let mut file = self.create(to).await?;
            // Tokio's `copy` ends with a flush, which here waits for the host's disk.
            let mut buffer = Vec::with_capacity(READ_BYTES);
            while contents.read_buf(&mut buffer).await? > 0 {
                file.write_all(&buffer).await?;
                buffer.clear();
            }
            Ok(file.close().await?)
        };
        write
            .await
            .map_err(|error: Error| error.context(format!("writing the remote {to}")))
    }

    async fn create(&self, path: &str) -> Result<File> {
        let flags = OpenFlags::CREATE | OpenFlags::WRITE;
        let mut mode = FileAttributes::empty();
        if let Readers::Owner = self.readers {
            mode.permissions = Some(OWNER_ONLY);
            // Opening sets the mode of a new file alone. An old one is emptied only once its mode
            // has been changed.
            let file = self.open_file(path, flags, mode.clone()).await?;
            let restricted = file.set_metadata(mode.clone()).await;
            restricted.map_err(|error| {
                Error::from(error).context("the source is secret, but mode 600 cannot be set")
            })?;
        }
        self.open_file(path, flags | OpenFlags::TRUNCATE, mode)
            .await
    }

    async fn open_file(&self, path: &str, flags: OpenFlags, mode: FileAttributes) -> Result<File> {
        let opened = self.sftp.open_with_flags_and_attributes(path, flags, mode);
        Ok(opened.await?)
    }

    pub async fn upload(&self, from: &Path, to: &str) -> Result<()> {
        let file = tokio::fs::File::open(from)
            .await
            .map_err(|error| Error::from(error).context(from.display()))?;
        self.write(file, to).await
    }

    pub async fn upload_folder(&self, from: &Path, to: &str) -> Result<()> {
        let tree = Tree::list(from, to)?;
        self.make_folders(to).await?;
        for level in tree.folders_by_depth {
            let folders = stream::iter(level).map(Ok);
            let make = |folder: String| async move { self.make_folder(&folder).await };
            folders.try_for_each_concurrent(FILES_AT_ONCE, make).await?;
        }
        let files = stream::iter(tree.files).map(Ok);
        let upload = |(from, to): (PathBuf, String)| async move { self.upload(&from, &to).await };
        files.try_for_each_concurrent(FILES_AT_ONCE, upload).await
    }
}

/// What is inside a local folder, by the paths that it gets on the host.
#[derive(Default)]
struct Tree {
    folders_by_depth: Vec<Vec<String>>,
    files: Vec<(PathBuf, String)>,
}

impl Tree {
    fn list(from: &Path, to: &str) -> Result<Self> {
        let mut tree = Self::default();
        for entry in WalkDir::new(from).min_depth(1).follow_links(true) {
            let entry = entry?;
            let Some(relative) = entry.path().strip_prefix(from)?.to_str() else {
                return Err(Error::new(format!(
                    "the name of {} is not UTF-8; rename it",
                    entry.path().display()
                )));
            };
            let target = join(to, &with_slashes(relative));
            if !entry.file_type().is_dir() {
                tree.files.push((entry.into_path(), target));
            } else if let Some(level) = tree.folders_by_depth.get_mut(entry.depth() - 1) {
                level.push(target);
            } else {
                tree.folders_by_depth.push(vec![target]);
            }
        }
        Ok(tree)
    }
}

/// The path of `name` in a remote folder.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || folder.ends_with('/') {
        format!("{folder}{name}")
    } else {
        format!("{folder}/{name}")
    }
}

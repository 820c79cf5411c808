//! Packing a program, with its licences, and listing the archive's checksum.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::platform::Platform;
use super::{cross, licences};
use crate::shell::{self, command};
use crate::units::mebibytes;

/// A program that is released.
#[derive(Clone, Copy)]
pub(super) struct Product {
    /// Also the name of its package.
    pub program: &'static str,
    pub version: &'static str,
}

pub(super) const KUBERNETES: Product = Product {
    program: shell::KUBERNETES,
    version: testbed::tools::SDK_VERSION,
};
pub(super) const COMMAND: Product = Product {
    program: "pulumi-resource-command",
    version: "1.2.1",
};
pub(super) const GENERATOR: Product = Product {
    program: "pulumi-gen-kubernetes",
    version: env!("CARGO_PKG_VERSION"),
};

impl Product {
    pub(super) fn archive(self, platform: Platform) -> String {
        format!("{}-v{}-{platform}.tar.gz", self.program, self.version)
    }

    /// The file that lists each platform's archive, named as in Pulumi's releases.
    fn checksums(self) -> String {
        let name = self.program.replace("-resource", "");
        format!("{name}_{}_checksums.txt", self.version)
    }
}

/// What an archive will hold.
pub(super) struct Contents {
    product: Product,
    platform: Platform,
    folder: TempDir,
}

impl Contents {
    /// The program, which must have been built, and its licences.
    pub(super) fn new(product: Product, platform: Platform) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let file = |name: &str| folder.path().join(name);
        let program = cross::program(platform, product.program)?;
        fs::copy(program, file(&platform.file_of(product.program)))?;
        fs::copy(testbed::checkout().join("LICENSE"), file("LICENSE"))?;
        let others = licences::of(product.program, platform)?;
        fs::write(file("THIRD-PARTY-LICENSES"), others)?;
        Ok(Self {
            product,
            platform,
            folder,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes the archive into `destination`, and adds its checksum to the list there.
    pub(super) fn pack(&self, destination: &Path) -> Result<()> {
        fs::create_dir_all(destination)?;
        let name = self.product.archive(self.platform);
        let archive = destination.join(&name);
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            entries.push(entry?.file_name());
        }
        entries.sort();
        let mut tar = command("tar");
        tar.args(["--owner=0", "--group=0", "--numeric-owner", "-czf"]);
        shell::run(tar.arg(&archive).args(entries).current_dir(&self.folder))?;

        let bytes = fs::read(&archive)?;
        let list = destination.join(self.product.checksums());
        let mut list = File::options().create(true).append(true).open(list)?;
        writeln!(list, "{:x}  {name}", Sha256::digest(&bytes))?;
        let size = mebibytes(bytes.len() as u64);
        println!("{size:>6.1} MiB  {}", archive.display());
        Ok(())
    }
}

/// Unpacks a product's archive from `dist` into `folder`, and returns its program.
pub(super) fn unpack(
    dist: &Path,
    product: Product,
    platform: Platform,
    folder: &Path,
) -> Result<PathBuf> {
    let archive = dist.join(product.archive(platform));
    shell::run(command("tar").arg("-xzf").arg(archive).current_dir(folder))?;
    Ok(folder.join(platform.file_of(product.program)))
}

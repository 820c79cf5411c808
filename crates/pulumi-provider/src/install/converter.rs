//! The plugin that `pulumi import --from` starts. It is a link to the provider's newest copy.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::files::{children, remove};
use super::home::{Home, version_of};
use crate::platform::{link_to_program, linked_program};
use crate::{Error, Result};

/// Leaves one link if any copy of the provider is installed, and otherwise none.
pub(super) fn follow_provider(home: &Home, converter: &str) -> Result<()> {
    let folder = home.plugins();
    let links = Links {
        plugins: &folder,
        provider: home.name(),
        converter,
    };
    let newest = home.own_folders()?.into_iter().next();
    links.lead_to(newest.as_deref()).map_err(|error| {
        let place = folder.display();
        Error::from(error).context(format!("changing the converter {converter} in {place}"))
    })
}

struct Links<'a> {
    plugins: &'a Path,
    provider: &'a str,
    converter: &'a str,
}

impl Links<'_> {
    fn lead_to(&self, provider_folder: Option<&Path>) -> io::Result<()> {
        for folder in children(self.plugins)? {
            if self.is_ours(&folder) {
                remove(&folder)?;
            }
        }
        let Some(version) = provider_folder.and_then(|it| version_of(it, self.provider)) else {
            return Ok(());
        };
        let Self {
            provider,
            converter,
            ..
        } = self;
        let folder = self
            .plugins
            .join(format!("converter-{converter}-v{version}"));
        fs::create_dir_all(&folder)?;
        // Relative, so that a cached or copied home still works.
        let target = format!("../resource-{provider}-v{version}/{}", self.program());
        link_to_program(Path::new(&target), &self.link_in(&folder))
    }

    fn program(&self) -> String {
        format!("pulumi-resource-{}{EXE_SUFFIX}", self.provider)
    }

    fn link_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!("pulumi-converter-{}{EXE_SUFFIX}", self.converter))
    }

    /// An empty folder is what an interrupted change leaves.
    fn is_ours(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        if !name.starts_with(&format!("converter-{}-v", self.converter)) {
            return false;
        }
        match linked_program(&self.link_in(folder)) {
            Ok(target) => target.ends_with(self.program()),
            Err(_) => children(folder).is_ok_and(|files| files.is_empty()),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn one_link_follows_the_provider_and_another_s_converter_stays() {
        let plugins = tempfile::tempdir().unwrap();
        let path = |name: &str| plugins.path().join(name);
        for (folder, program) in [
            ("resource-x-v1.0.0", "pulumi-resource-x"),
            ("resource-x-v2.0.0", "pulumi-resource-x"),
            ("converter-y-v0.1.0", "pulumi-converter-y"),
        ] {
            fs::create_dir(path(folder)).unwrap();
            fs::write(path(folder).join(program), folder).unwrap();
        }
        let links = Links {
            plugins: plugins.path(),
            provider: "x",
            converter: "y",
        };

        links.lead_to(Some(&path("resource-x-v2.0.0"))).unwrap();
        links.lead_to(Some(&path("resource-x-v1.0.0"))).unwrap();
        let linked = fs::read_to_string(path("converter-y-v1.0.0/pulumi-converter-y"));
        assert_eq!(linked.unwrap(), "resource-x-v1.0.0");
        assert!(!path("converter-y-v2.0.0").exists());

        links.lead_to(None).unwrap();
        assert!(!path("converter-y-v1.0.0").exists());
        assert!(path("converter-y-v0.1.0/pulumi-converter-y").exists());
    }
}

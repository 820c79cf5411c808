//! The platforms that the official provider is released for.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Platform {
    LinuxAmd64,
    LinuxArm64,
    WindowsAmd64,
    WindowsArm64,
    DarwinAmd64,
    DarwinArm64,
}

impl Platform {
    /// The system and the processor, as Go spells them.
    pub(super) fn for_go(self) -> (&'static str, &'static str) {
        match self {
            Platform::LinuxAmd64 => ("linux", "amd64"),
            Platform::LinuxArm64 => ("linux", "arm64"),
            Platform::DarwinAmd64 => ("darwin", "amd64"),
            Platform::DarwinArm64 => ("darwin", "arm64"),
            Platform::WindowsAmd64 => ("windows", "amd64"),
            Platform::WindowsArm64 => ("windows", "arm64"),
        }
    }

    /// Rust's target. Those for Windows need no SDK from Microsoft.
    pub(super) fn target(self) -> &'static str {
        match self {
            Platform::LinuxAmd64 => "x86_64-unknown-linux-musl",
            Platform::LinuxArm64 => "aarch64-unknown-linux-musl",
            Platform::DarwinAmd64 => "x86_64-apple-darwin",
            Platform::DarwinArm64 => "aarch64-apple-darwin",
            Platform::WindowsAmd64 => "x86_64-pc-windows-gnullvm",
            Platform::WindowsArm64 => "aarch64-pc-windows-gnullvm",
        }
    }

    pub(super) fn is_macos(self) -> bool {
        matches!(self, Platform::DarwinAmd64 | Platform::DarwinArm64)
    }

    /// The name of a program's file.
    pub(super) fn file_of(self, program: &str) -> String {
        match self {
            Platform::WindowsAmd64 | Platform::WindowsArm64 => format!("{program}.exe"),
            _ => program.to_owned(),
        }
    }
}

/// As in the name of an archive.
impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (system, processor) = self.for_go();
        write!(formatter, "{system}-{processor}")
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn a_platform_is_asked_for_as_its_archive_is_named() {
        for platform in Platform::value_variants() {
            assert_eq!(
                Platform::from_str(&platform.to_string(), false),
                Ok(*platform)
            );
        }
    }

    #[test]
    fn go_and_rust_build_for_the_same_machine() {
        for platform in Platform::value_variants() {
            let (system, processor) = platform.for_go();
            let target = platform.target();
            assert!(target.contains(system), "{platform}");
            assert_eq!(target.starts_with("aarch64"), processor == "arm64");
        }
    }
}

//! `install.sh` and `install.ps1`, against a mirror on loopback.

use std::env::consts::{ARCH, OS};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};
use testbed::tools::{SDK_VERSION, Tool};
use testbed::{Remote, Stack, Which};

use super::binary;

const OTHER: &str = "0123  another.tar.gz\n";

#[derive(Clone, Copy)]
pub(super) enum Script {
    Sh,
    /// It is told that this is Windows on Arm, and its archive holds our binary as an `.exe`.
    PowerShell,
}

impl Script {
    pub(super) const ALL: [Self; 2] = [Self::Sh, Self::PowerShell];

    fn file_name(self) -> &'static str {
        match self {
            Self::Sh => "install.sh",
            Self::PowerShell => "install.ps1",
        }
    }

    pub(super) fn archive_name(self) -> String {
        let system = OS.replace("macos", "darwin");
        let processor = ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
        let platform = match self {
            Self::Sh => format!("{system}-{processor}"),
            Self::PowerShell => "windows-arm64".to_owned(),
        };
        format!("pulumi-resource-kubernetes-v{SDK_VERSION}-{platform}.tar.gz")
    }

    /// Runs the checkout's script in the project.
    pub(super) fn command(self, stack: &Stack) -> Command {
        let mut command = match self {
            Self::Sh => stack.command("sh"),
            Self::PowerShell => powershell(stack),
        };
        command.arg(testbed::checkout().join(self.file_name()));
        command
    }

    /// Puts this script on the mirror with its archive, and gives the line of its checksum.
    fn pack(self, mirror: &Remote) -> String {
        let name = self.file_name();
        fs::copy(testbed::checkout().join(name), mirror.dir().join(name)).unwrap();
        let program = match self {
            Self::Sh => "pulumi-resource-kubernetes",
            Self::PowerShell => "pulumi-resource-kubernetes.exe",
        };
        // The archive holds a link, since packing and unpacking a debug binary takes seconds.
        let build = tempfile::tempdir().unwrap();
        symlink(Which::Ours.path(), build.path().join(program)).unwrap();
        let archive = mirror.dir().join(self.archive_name());
        let mut tar = Command::new("tar");
        tar.current_dir(&build).arg("-czf").arg(&archive);
        assert!(tar.arg(program).status().unwrap().success());
        let checksum = Sha256::digest(fs::read(archive).unwrap());
        format!("{checksum:x}  {}\r\n", self.archive_name())
    }
}

/// Its next argument is a script's file.
pub(super) fn powershell(stack: &Stack) -> Command {
    let windows = stack.home().join("Windows");
    let system = windows.join("System32");
    if !system.exists() {
        fs::create_dir_all(&system).unwrap();
        for name in ["curl", "tar"] {
            symlink(on_path(name), system.join(format!("{name}.exe"))).unwrap();
        }
    }
    let mut command = stack.command(Tool::PowerShell.bin().join("pwsh"));
    command.args(["-NoProfile", "-NonInteractive", "-File"]);
    command.env("SystemRoot", windows).envs([
        ("OS", "Windows_NT"),
        ("PROCESSOR_ARCHITECTURE", "ARM64"),
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ("POWERSHELL_UPDATECHECK", "Off"),
        ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
    ]);
    command
}

fn on_path(name: &str) -> PathBuf {
    let folders = env::var_os("PATH").unwrap();
    let mut files = env::split_paths(&folders).map(|folder| folder.join(name));
    let found = files.find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("this test needs {name}"))
}

fn publish_checksums(mirror: &Remote, checksums: &str) {
    let name = format!("pulumi-kubernetes_{SDK_VERSION}_checksums.txt");
    fs::write(mirror.dir().join(name), checksums).unwrap();
}

/// Fills the mirror as `cargo xtask dist` would.
pub(super) fn publish(mirror: &Remote) {
    let lines = Script::ALL.map(|script| script.pack(mirror)).concat();
    publish_checksums(mirror, &format!("{OTHER}{lines}"));
}

fn installs_only_an_archive_that_matches_its_checksum(script: Script) {
    let mirror = Remote::start(None, None);
    let stack = Stack::empty("/dev/null").without_plugin();
    let install = |version: &str| {
        let mut command = script.command(&stack);
        command.arg(format!("http://{}/", mirror.address()));
        command.arg(version).output().unwrap()
    };
    let refuses = |version: &str, reason: &str| {
        let output = install(version);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(reason), "{said}");
        assert!(!binary(&stack, version).exists());
    };
    refuses("4.31.0", "cannot download pulumi-kubernetes_");

    let name = script.archive_name();
    publish_checksums(&mirror, OTHER);
    refuses("4.31.0", &format!("lists no {name}"));

    publish_checksums(&mirror, &format!("0123  {name}\n"));
    refuses("4.31.0", &format!("cannot download {name}"));

    script.pack(&mirror);
    refuses("4.31.0", "does not match its checksum");

    fs::write(mirror.dir().join(&name), "no archive").unwrap();
    let checksum = Sha256::digest("no archive");
    publish_checksums(&mirror, &format!("{checksum:x}  {name}\n"));
    refuses("4.31.0", &format!("cannot unpack {name}"));

    publish(&mirror);
    refuses("2.9.1", "--force");
    let output = install("4.31.0");
    assert!(output.status.success(), "{output:?}");
    let mut installed = stack.command(binary(&stack, "4.31.0"));
    let checked = installed.args(["install", "--check", "4.31.0"]).output();
    assert!(checked.unwrap().status.success());
}

#[test]
fn the_shell_script_installs_only_an_archive_that_matches_its_checksum() {
    installs_only_an_archive_that_matches_its_checksum(Script::Sh);
}

#[test]
fn the_powershell_script_installs_only_an_archive_that_matches_its_checksum() {
    installs_only_an_archive_that_matches_its_checksum(Script::PowerShell);
}

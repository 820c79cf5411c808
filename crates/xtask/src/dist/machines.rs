//! Other people's machines, imitated on this one. Each is a script that runs a plugin there.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use anyhow::Result;
use testbed::tools::Tool;
use testbed::{Stack, Which};

pub(super) const QEMU: &str = "qemu-aarch64-static";

/// The root has no program and no library. Stacks, archives and kubeconfigs are all in `$FILES`.
const WITHOUT_GLIBC: &str = r#"#!/bin/sh
exec "$BUBBLEWRAP" --die-with-parent --bind "$FILES" "$FILES" --ro-bind /etc/hosts /etc/hosts \
    --proc /proc --dev /dev "$PLUGIN" "$@"
"#;

/// In namespaces of its own, the kernel gives each arm64 program to QEMU: Helm and Kustomize too.
/// That takes Linux 6.7.
const ARM64: &str = r#"#!/bin/sh
exec unshare --map-root-user --mount sh -ec '
    formats=/proc/sys/fs/binfmt_misc
    mount -t binfmt_misc none $formats
    printf %s ":arm64:M:18:\xb7\x00::$(command -v "$QEMU"):" >$formats/register
    exec "$PLUGIN" "$@"
' sh "$@"
"#;

#[derive(Clone, Copy, Debug)]
pub(super) enum Machine {
    WithoutGlibc,
    Arm64,
}

impl Machine {
    /// Has the stack run `plugin` on this machine.
    pub(super) fn host(self, plugin: &Path, stack: &mut Stack) -> Result<()> {
        stack.set_env("PLUGIN", plugin);
        let text = match self {
            Machine::WithoutGlibc => {
                stack.set_env("BUBBLEWRAP", Tool::Cross.install()?.join("bin/bwrap"));
                stack.set_env("FILES", env::temp_dir());
                WITHOUT_GLIBC
            }
            Machine::Arm64 => {
                stack.set_env("QEMU", QEMU);
                ARM64
            }
        };
        let script = plugin.with_file_name("machine.sh");
        fs::write(&script, text)?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        stack.use_plugin(Which::At(script));
        Ok(())
    }
}

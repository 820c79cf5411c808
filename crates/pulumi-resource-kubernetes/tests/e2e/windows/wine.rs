//! A Windows machine for one test.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;
use testbed::tools::Tool;
use testbed::{Plugin, Which};

pub const KUBERNETES: &str = "pulumi-resource-kubernetes.exe";
pub const COMMAND: &str = "pulumi-resource-command.exe";

/// Rust and Go take random bytes from this library, which Wine 8.0 lacks.
const RANDOM_LIBRARY: &str = "windows/system32/bcryptprimitives.dll";

/// A Wine prefix. Its processes and files go when it is dropped.
pub struct Wine(TempDir);

impl Wine {
    pub fn start() -> Self {
        let wine = Self(tempfile::tempdir().unwrap());
        // Started by a plugin, Wine's own processes would keep that plugin's pipes open.
        run_detached(wine.host_command("wineserver").arg("-p300"));
        run_detached(wine.command("wineboot").arg("--init"));
        if !wine.path(RANDOM_LIBRARY).exists() {
            wine.add_random_library();
        }
        wine
    }

    /// It only forwards to an older function that does the same.
    fn add_random_library(&self) {
        let zig = |arguments: &str| {
            let mut zig = Command::new(Tool::Cross.bin().join("zig"));
            run_detached(zig.args(arguments.split(' ')).current_dir(self.path("")));
        };
        self.write("empty.c", "");
        self.write(
            "random.def",
            "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n",
        );
        zig("cc -target x86_64-windows-gnu -c empty.c -o empty.obj");
        zig(&format!(
            "lld-link -dll -noentry -def:random.def -out:{RANDOM_LIBRARY} empty.obj"
        ));
    }

    /// Where a file of drive C is.
    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("drive_c").join(path)
    }

    /// Writes a file of drive C, with Windows' line ends.
    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.replace('\n', "\r\n")).unwrap();
        path
    }

    /// Runs a Windows program.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.host_command("wine");
        command.arg(program).current_dir(self.0.path());
        command
    }

    /// A script that becomes one of the plugins, for the CLI on this machine to start.
    pub fn which(&self, name: &str) -> Which {
        self.script(name, &format!("'{}'", program(name).display()))
    }

    /// A script that runs this line of `sh` words under Wine, with its own arguments after them.
    pub fn script(&self, name: &str, words: &str) -> Which {
        let script = self.0.path().join(name).with_extension("sh");
        let mut text = "#!/bin/sh\n".to_owned();
        for (variable, value) in self.variables() {
            text += &format!("export {variable}='{value}'\n");
        }
        text += &format!("exec wine {words} \"$@\"\n");
        fs::write(&script, text).unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        Which::At(script)
    }

    /// Starts a plugin with these variables, and without `KUBECONFIG` unless it is among them.
    pub fn plugin(&self, name: &str, variables: &[(&str, &str)]) -> Plugin {
        Plugin::launch(self.which(name), "", |command| {
            command.envs(variables.iter().copied());
        })
    }

    fn host_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().stdin(Stdio::null());
        command.envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
        command.env("HOME", self.0.path()).envs(self.variables());
        command
    }

    fn variables(&self) -> [(&str, String); 4] {
        [
            ("USER", "tester".into()),
            ("WINEPREFIX", self.0.path().display().to_string()),
            ("WINEDEBUG", "-all".into()),
            // It would download .NET and a browser, and add entries to the desktop's menus.
            (
                "WINEDLLOVERRIDES",
                "mscoree,mshtml,winemenubuilder.exe=".into(),
            ),
        ]
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        for flag in ["--kill", "--wait"] {
            let _ = self.host_command("wineserver").arg(flag).status();
        }
    }
}

fn run_detached(command: &mut Command) {
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    let status = status.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?}: {status}");
}

/// One of the programs under test.
pub fn program(name: &str) -> PathBuf {
    let folder = env::var_os("TESTBED_WINDOWS");
    let folder = folder.expect("TESTBED_WINDOWS must name the folder of the Windows programs");
    std::path::absolute(Path::new(&folder).join(name)).unwrap()
}

/// What Windows calls a path of this machine.
pub fn on_drive_z(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', r"\")
}

/// Starts a plugin, and gives the port that it serves on.
pub fn serve(mut plugin: Command) -> (Child, String) {
    let mut child = plugin.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, lines.next().expect("a port").unwrap())
}

pub fn is_serving(port: &str) -> bool {
    TcpStream::connect(format!("127.0.0.1:{port}")).is_ok()
}

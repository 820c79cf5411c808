//! The `command` provider beside `sh`, `ssh` and `sftp` doing the same work, as many at a time.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use pulumi_provider::{Archive, ArchiveSource};
use serde_json::{Value, json};
use testbed::sshd::Sshd;
use testbed::{Plugin, SlowLink, Stack, Which};

use super::scenario::{IDLE, Rivals, Scenario};
use super::trial::Trial;

pub(super) const SCENARIO: Scenario = Scenario {
    name: "command",
    about: "100 local commands, and 100 remote ones and 1,000 files over a round trip of 80 ms",
    rivals: Rivals::None,
    rounds: 3,
    run,
};

/// The package of the plugin, and its program.
pub(super) const PLUGIN: &str = "pulumi-resource-command";

const ROUND_TRIP: Duration = Duration::from_millis(80);
const COMMANDS: usize = 100;
/// As many as the engine runs on two cores.
const COMMANDS_AT_ONCE: usize = 8;
/// The local commands take so little time that one sample would be mostly noise.
const LOCAL_SAMPLES: usize = 7;
const FILES: usize = 1000;
/// The plugin has this many files on their way. `sftp` has one, so each folder gets its own `sftp`.
const FOLDERS: usize = 32;

fn run(trial: &mut Trial) -> Result<()> {
    let sshd = Sshd::start("");
    let link = SlowLink::before_port(sshd.port(), ROUND_TRIP);
    let mut connection = sshd.by_key();
    connection["port"] = link.port().into();
    let host = Host {
        sshd,
        link,
        connection,
    };
    local_commands(trial)?;
    remote_commands(trial, &host)?;
    copy(trial, &host)
}

/// A machine at the far end of the link.
struct Host {
    sshd: Sshd,
    link: SlowLink,
    connection: Value,
}

fn local_commands(trial: &mut Trial) -> Result<()> {
    const TOKEN: &str = "command:local:Command";
    let plugin = launch(trial.plugin.clone());
    let idle = launch(idle_plugin(trial));
    for _ in 0..LOCAL_SAMPLES {
        let shell = time_commands(|command| printed(Command::new("/bin/sh").args(["-c", command])));
        let ours = time_commands(|command| stdout(&plugin, TOKEN, json!({"create": command})));
        let calls = time_jobs(COMMANDS, COMMANDS_AT_ONCE, |_| {
            stdout(&idle, TOKEN, json!({"create": "echo 0"})).map(drop)
        });
        let [shell, ours, calls] = [shell?, ours?, calls?].map(|seconds| seconds * 1000.0);
        trial.record("local: sh, ms", shell);
        trial.record("local: plugin, ms", ours);
        trial.record("local: idle plugin, ms", calls);
        trial.record("local: plugin less idle plugin, ms", ours - calls);
    }
    let program =
        format!("for n in range({COMMANDS}): local.Command(f'c{{n}}', create=f'echo {{n}}')");
    through_cli(trial, "local", &program);
    Ok(())
}

fn remote_commands(trial: &mut Trial, host: &Host) -> Result<()> {
    let ssh = time_commands(|command| {
        let mut ssh = host.sshd.client("ssh", host.link.port());
        printed(ssh.arg(command))
    });
    trial.record("remote: ssh, s", ssh?);
    let plugin = launch(trial.plugin.clone());
    let ours = time_commands(|command| {
        let inputs = json!({"connection": host.connection, "create": command});
        stdout(&plugin, "command:remote:Command", inputs)
    });
    trial.record("remote: plugin, s", ours?);
    let connection = &host.connection;
    let program = format!(
        "for n in range({COMMANDS}): \
         remote.Command(f'c{{n}}', connection={connection}, create=f'echo {{n}}')"
    );
    through_cli(trial, "remote", &program);
    Ok(())
}

fn copy(trial: &mut Trial, host: &Host) -> Result<()> {
    let site = tempfile::tempdir()?;
    for number in 0..FILES {
        let folder = site.path().join((number % FOLDERS).to_string());
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(number.to_string()), format!("{number:1024}"))?;
    }
    let check = |copy: &str| compare(site.path(), &host.sshd.home().join(copy));

    fs::create_dir(host.sshd.home().join("by-sftp"))?;
    let batches = tempfile::tempdir()?;
    let sftp = time_jobs(FOLDERS, FOLDERS, |folder| {
        let batch = batches.path().join(folder.to_string());
        fs::write(&batch, format!("put -r {folder} by-sftp\n"))?;
        let mut sftp = host.sshd.client("sftp", host.link.port());
        printed(sftp.current_dir(&site).stdin(fs::File::open(batch)?)).map(drop)
    });
    trial.record("copy: sftp, s", sftp?);
    check("by-sftp")?;

    let contents = format!("{}/", site.path().display());
    let source = pulumi_provider::Value::from(Archive {
        hash: String::new(),
        source: ArchiveSource::Path(contents.clone()),
    });
    let connection = &host.connection;
    let inputs =
        json!({"connection": connection, "source": source.to_wire_json(), "remotePath": "by-us"});
    let mut resource = launch(trial.plugin.clone()).resource("command:remote:CopyToRemote", "site");
    let started = Instant::now();
    resource.up(&inputs).map_err(anyhow::Error::msg)?;
    trial.record("copy: plugin, s", started.elapsed().as_secs_f64());
    check("by-us")?;

    let program = format!(
        "remote.CopyToRemote('site', connection={connection}, remote_path='by-cli', \
         source=pulumi.FileArchive({}))",
        json!(contents)
    );
    through_cli(trial, "copy", &program);
    check("by-cli")
}

/// Times `pulumi up` of a line of Python, with the plugin and with the one that does nothing.
fn through_cli(trial: &mut Trial, work: &str, line: &str) {
    let program = format!("import pulumi\nfrom pulumi_command import local, remote\n{line}\n");
    let parallel = format!("--parallel={COMMANDS_AT_ONCE}");
    for (name, plugin) in [
        ("plugin", trial.plugin.clone()),
        ("idle plugin", idle_plugin(trial)),
    ] {
        let stack = Stack::python("/dev/null", &program).without_plugin();
        stack.link_plugin("command", "1.2.1", &plugin.path());
        let up = stack.pulumi(&["up", "--yes", "--skip-preview", &parallel]);
        let seconds = up.success().elapsed.as_secs_f64();
        trial.record(&format!("{work}: CLI and {name}, s"), seconds);
    }
}

/// The seconds that the commands take. `run` returns what one printed.
fn time_commands(run: impl Fn(&str) -> Result<String> + Sync) -> Result<f64> {
    time_jobs(COMMANDS, COMMANDS_AT_ONCE, |number| {
        let printed = run(&format!("echo {number}"))?;
        ensure!(
            printed.trim_end() == number.to_string(),
            "command {number} printed {printed:?}"
        );
        Ok(())
    })
}

/// The seconds that `count` numbered jobs take.
fn time_jobs(
    count: usize,
    at_once: usize,
    job: impl Fn(usize) -> Result<()> + Sync,
) -> Result<f64> {
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.take_while(|it| *it < count).try_for_each(&job)
    };
    let started = Instant::now();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..at_once).map(|_| scope.spawn(work)).collect();
        let mut workers = workers.into_iter();
        workers.try_for_each(|worker| worker.join().expect("a job does not panic"))
    })?;
    Ok(started.elapsed().as_secs_f64())
}

fn launch(plugin: Which) -> Plugin {
    Plugin::launch(plugin, "/dev/null", |_| {})
}

fn idle_plugin(trial: &Trial) -> Which {
    Which::At(trial.plugin.path().with_file_name(IDLE))
}

/// Calls Check and Create, as the engine does.
fn stdout(plugin: &Plugin, token: &str, inputs: Value) -> Result<String> {
    let created = plugin.resource(token, "command").up(&inputs);
    let outputs = created.map_err(anyhow::Error::msg)?.outputs;
    Ok(outputs["stdout"].as_str().unwrap_or_default().to_owned())
}

/// Reads both streams, as the plugin does.
fn printed(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {stderr}");
    Ok(String::from_utf8(output.stdout)?)
}

fn compare(original: &Path, copy: &Path) -> Result<()> {
    let mut diff = Command::new("diff");
    diff.arg("-r").args([original, copy]).stdout(Stdio::null());
    ensure!(diff.status()?.success(), "{} differs", copy.display());
    Ok(())
}

//! A real plugin process, `examples/untyped.rs`, called over gRPC.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use pulumi_provider::client::Plugin;
use pulumi_provider::*;

const CANARY: &str = "canary-7f3a9";

fn probe() -> Command {
    let program = std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .join("examples/untyped");
    assert!(
        program.exists(),
        "run `cargo build --example untyped` first"
    );
    Command::new(program)
}

fn request(action: &str, text: Value) -> CreateRequest {
    let inputs = [("do".into(), action.into()), ("text".into(), text)].into();
    CreateRequest {
        urn: Urn::new("s", "p", "probe:index:Probe", "one"),
        inputs,
        ..Default::default()
    }
}

async fn interrupted(
    plugin: &Plugin,
    interrupt: impl Future<Output = ()>,
) -> Result<CreateResponse> {
    let once_waiting = async {
        while plugin.take_logs().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        interrupt.await;
    };
    tokio::join!(
        plugin.create(request("wait", Value::secret(CANARY))),
        once_waiting
    )
    .0
}

#[tokio::test]
async fn logs_arrive_masked_in_order_and_before_the_answer() {
    let plugin = Plugin::start(probe()).await.unwrap();
    plugin
        .create(request("log", Value::secret(CANARY)))
        .await
        .unwrap();
    let messages: Vec<_> = plugin
        .logs()
        .into_iter()
        .map(|log| format!("{} {}", log.urn.name(), log.message))
        .collect();
    assert_eq!(
        messages,
        (0..100)
            .map(|line| format!("one {line} [secret]"))
            .collect::<Vec<_>>()
    );
}

/// What a plugin logs for a call that emits events about a short secret. Sorted, as `name: line`.
async fn traced(plugin: &Plugin, lines_expected: usize) -> Vec<String> {
    let secret = Value::secret("pin7");
    plugin.create(request("trace", secret)).await.unwrap();
    // The answer does not wait for the lines of other tasks.
    let all_arrived = async {
        while plugin.logs().len() < lines_expected {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let patience = Duration::from_secs(30);
    tokio::time::timeout(patience, all_arrived).await.unwrap();
    let mut lines = Vec::new();
    for log in plugin.logs() {
        assert_eq!(log.severity, Severity::Debug);
        lines.push(format!("{}: {}", log.urn.name(), log.message));
    }
    lines.sort();
    lines
}

/// No line comes from the gRPC libraries, which emit debug events for every call.
const TRACE: [&str; 2] = [
    ": in the background: [secret]",
    "one: in the call: [secret] text=[secret] attempt=2",
];

fn probe_with(variables: &[(&str, &str)]) -> Command {
    let mut command = probe();
    command.envs(variables.iter().copied());
    command
}

#[tokio::test]
async fn a_variable_turns_the_trace_on() {
    for variable in ["PULUMI_PROVIDER_DEBUG", "PULUMI_OPTION_DEBUG"] {
        let plugin = Plugin::start(probe_with(&[(variable, "true")])).await;
        assert_eq!(traced(&plugin.unwrap(), 2).await, TRACE);
    }
    let attached = Plugin::start_attached(probe_with(&[("PULUMI_PROVIDER_DEBUG", "true")])).await;
    assert_eq!(traced(&attached.unwrap(), 2).await, TRACE);
}

#[tokio::test]
async fn the_trace_is_otherwise_off() {
    let turned_off = [
        ("PULUMI_OPTION_DEBUG", "true"),
        ("PULUMI_PROVIDER_DEBUG", "false"),
    ];
    let taken = [
        ("PULUMI_PROVIDER_DEBUG", "true"),
        ("PROBE_OWN_SUBSCRIBER", "true"),
    ];
    for variables in [&[][..], &turned_off, &taken] {
        let plugin = Plugin::start(probe_with(variables)).await.unwrap();
        assert_eq!(traced(&plugin, 0).await, [""; 0], "{variables:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_parents_debug_flag_turns_the_trace_on() {
    // The shell stays as the parent, with the flag among its arguments. The plugin outlives it
    // only until it finds the engine gone.
    let mut parent = Command::new("sh");
    parent
        .args(["-c", r#""$0" "$3"; exit"#])
        .arg(probe().get_program())
        .args(["up", "-yd"]);
    parent.stderr(Stdio::null());
    let plugin = Plugin::start(parent).await.unwrap();
    assert_eq!(traced(&plugin, 2).await, TRACE);
}

#[test]
fn doctor_prints_its_trace_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    let stderr = |value| {
        let mut doctor = probe_with(&[("PULUMI_PROVIDER_DEBUG", value)]);
        doctor
            .arg("doctor")
            .current_dir(&folder)
            .env("PULUMI_HOME", folder.path());
        String::from_utf8(doctor.output().unwrap().stderr).unwrap()
    };
    assert!(stderr("true").contains("debug: in the background: [secret]\n"));
    assert!(!stderr("").contains("debug:"));
}

#[tokio::test]
async fn a_panic_fails_one_call_and_leaks_nothing() {
    let (mut command, stderr) = (probe(), tempfile::NamedTempFile::new().unwrap());
    command.stderr(stderr.reopen().unwrap());
    let plugin = Plugin::start(command).await.unwrap();
    let error = plugin
        .create(request("panic", Value::secret(CANARY)))
        .await
        .unwrap_err();
    assert!(
        error.message().contains("untyped.rs") && error.message().contains(": [secret]."),
        "{error}"
    );
    assert!(
        !std::fs::read_to_string(stderr.path())
            .unwrap()
            .contains(CANARY)
    );
    assert_eq!(
        plugin.create(request("", Value::Null)).await.unwrap().id,
        "one"
    );
}

#[tokio::test]
async fn cancel_ends_a_wait_with_the_state_kept_and_lasts() {
    let plugin = Plugin::start(probe()).await.unwrap();
    let error = interrupted(&plugin, async { plugin.cancel().await.unwrap() })
        .await
        .unwrap_err();
    let partial = error.as_partial().unwrap();
    assert_eq!(
        (partial.id.as_str(), &partial.outputs["text"]),
        ("half", &Value::secret(CANARY))
    );
    assert_eq!(partial.reasons, ["interrupted before [secret]"]);
    assert_eq!(
        plugin
            .create(request("", Value::Null))
            .await
            .unwrap_err()
            .message(),
        "cancelled"
    );
}

#[tokio::test]
async fn cancel_does_not_reach_the_next_run_of_an_attached_plugin() {
    let plugin = Plugin::start_attached(probe()).await.unwrap();
    assert!(
        interrupted(&plugin, async { plugin.cancel().await.unwrap() })
            .await
            .unwrap_err()
            .as_partial()
            .is_some()
    );
    plugin.create(request("", Value::Null)).await.unwrap();
}

#[tokio::test]
async fn sigint_ends_the_process_cleanly_even_during_a_call() {
    let mut plugin = Plugin::start(probe()).await.unwrap();
    let pid = rustix::process::Pid::from_raw(plugin.pid() as i32).unwrap();
    let signal =
        async { rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap() };
    interrupted(&plugin, signal).await.unwrap_err();
    assert!(plugin.wait().await.unwrap().success());
}

#[test]
fn it_takes_unknown_flags_and_exits_when_the_engine_is_gone() {
    // Bound and not listening, so that the port stays ours and refuses connections.
    let engine = tokio::net::TcpSocket::new_v4().unwrap();
    engine.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = engine.local_addr().unwrap().to_string();
    let mut child = probe()
        .args(["--logtostderr", "-v=9", "--new", &address])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    assert!(port.parse::<u16>().is_ok());
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(said.contains("cannot reach the Pulumi engine"), "{said}");
}

#[tokio::test]
async fn large_and_deep_values_pass_up_to_the_limit() {
    let plugin = Plugin::start(probe()).await.unwrap();
    let nest = |depth| (0..depth).fold(Value::Null, |inner, _| Value::from_iter([("a", inner)]));
    for value in [Value::from("x".repeat(8 << 20)), nest(MAX_DEPTH)] {
        assert!(
            plugin
                .create(request("", value.clone()))
                .await
                .unwrap()
                .outputs["text"]
                == value
        );
    }
    let error = plugin
        .create(request("", nest(MAX_DEPTH + 1)))
        .await
        .unwrap_err();
    assert!(
        matches!(error.kind(), ErrorKind::InvalidArgument(_)) && error.message().contains("`text`"),
        "{error}"
    );
}

#[tokio::test]
async fn optional_calls_have_harmless_defaults() {
    let plugin = Plugin::start(probe()).await.unwrap();
    assert_eq!(plugin.version().await.unwrap(), "1.0.0");
    assert_eq!(
        plugin
            .get_mapping(GetMappingRequest::default())
            .await
            .unwrap(),
        None
    );
    assert_eq!(
        plugin
            .diff_config(DiffRequest::default())
            .await
            .unwrap()
            .changes,
        Changes::Unknown
    );
    assert_eq!(
        *plugin
            .list(ListRequest::default())
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Unimplemented
    );
}

#[test]
fn people_get_help_a_version_and_a_hint() {
    let run = |arg| probe().arg(arg).output().unwrap();
    assert_eq!(run("--version").stdout, b"pulumi-resource-probe 1.0.0\n");
    assert!(String::from_utf8_lossy(&run("--help").stdout).contains("uninstall"));
    let typo = run("instal");
    assert!(!typo.status.success() && String::from_utf8_lossy(&typo.stderr).contains("--help"));
}

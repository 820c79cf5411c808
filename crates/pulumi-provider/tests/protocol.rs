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
        .spawn()
        .unwrap();
    let port = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    assert!(port.parse::<u16>().is_ok());
    assert!(child.wait().unwrap().success());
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

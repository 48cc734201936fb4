//! The real Claude Code, through the real Rotel collector, read back by OpenTelemetry's Python classes.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::json;

use super::receiver::{Point, Span, assert_whole, total};
use super::{ROOT, configure, find, push, time};
use crate::collector::{Collector, Reply};
use crate::real_client::Session;
use crate::sandbox::Sandbox;

struct Rotel {
    process: Child,
    url: String,
}

impl Rotel {
    fn start(sandbox: &Sandbox, next: &Collector) -> Self {
        let folder = python(sandbox, &["-c", "import rotel; print(rotel.__path__[0], end='')"], Vec::new());
        let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [grpc, http] = ports.map(|port| port.local_addr().unwrap().to_string());
        let mut command = sandbox.command(format!("{folder}/rotel-agent"));
        command.args(["start", "--otlp-grpc-endpoint", &grpc, "--otlp-http-endpoint", &http]);
        command.args(["--otlp-exporter-protocol", "http", "--otlp-exporter-endpoint", &next.url]);
        let rotel =
            Self { process: command.stdout(Stdio::null()).spawn().unwrap(), url: format!("http://{http}") };
        wait_for("Rotel", || TcpStream::connect(&http).ok());
        rotel
    }
}

impl Drop for Rotel {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn python(sandbox: &Sandbox, args: &[&str], stdin: Vec<u8>) -> String {
    let python =
        std::env::var_os("PD_TEST_OTEL_PYTHON").expect("PD_TEST_OTEL_PYTHON is not set: run tests/e2e.sh");
    let mut command = assert_cmd::Command::from_std(sandbox.command(python));
    let result = command.args(args).write_stdin(stdin).assert().success();
    String::from_utf8(result.get_output().stdout.clone()).unwrap()
}

fn wait_for<T>(what: &str, look: impl Fn() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// The first request that Rotel forwards to `path`.
fn forwarded<T: DeserializeOwned>(sandbox: &Sandbox, collector: &Collector, path: &str) -> Vec<T> {
    let request = wait_for(path, || collector.received().into_iter().find(|request| request.path == path));
    let decoder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/decode_otlp.py");
    serde_json::from_str(&python(sandbox, &[decoder, path], request.body)).unwrap()
}

#[test]
#[ignore = "needs Claude Code and Rotel: run tests/e2e.sh"]
fn a_real_session_arrives_as_one_trace() {
    let mut sandbox = Sandbox::new();
    sandbox.write("shop/pd-rules.yaml", crate::examples::RULES);
    sandbox.write("shop/.env", "GREETING=marmalade\n");
    sandbox.write(
        "shop/team.txt",
        format!("PAYMENT_API_KEY={}\n", ["q7Lm2Xv9", "Rt4Kp8Zw", "3Nc6Hd1B"].concat()),
    );
    sandbox.pd(&["install-hook", "--enforce"]).exits(0);
    let read = |name, path| json!({"name": name, "tool": "Read", "input": {"file_path": path}});
    let script = json!({"steps": [
        {"name": "slow", "tool": "Bash", "input": {"command": "sleep 0.5"}},
        {"name": "agent", "tool": "Agent", "input": {"description": "Look", "subagent_type": "general-purpose",
            "prompt": "Look around.", "run_in_background": false},
         "steps": [read("team", "{{project}}/team.txt"), read("env", "{{project}}/.env")]},
    ]});
    let session =
        Session::run(&sandbox, &script, &["--permission-mode", "manual", "--allowedTools", "Read,Bash"]);

    let collector =
        Collector::start(|_, _| Reply::with_header(200, "Content-Type", "application/x-protobuf"));
    let rotel = Rotel::start(&sandbox, &collector);
    configure(&sandbox, "");
    sandbox.env.push(("OTEL_EXPORTER_OTLP_ENDPOINT".into(), rotel.url.clone()));
    sandbox.env.push(("OTEL_EXPORTER_OTLP_COMPRESSION".into(), "gzip".into()));
    assert_eq!(push(&sandbox).exits(0).says("sent 4 calls").out.lines().count(), 1, "there was a warning");

    let spans: Vec<Span> = forwarded(&sandbox, &collector, "/v1/traces");
    assert_whole(&spans);
    assert!(spans.len() == 6 && spans.iter().all(|span| span.trace == spans[0].trace), "{spans:#?}");
    let named = |name| spans.iter().find(|span| span.name == name).unwrap();
    let (root, subagent) = (named(ROOT), named("invoke_agent general-purpose"));
    let [slow, agent, team, env] = ["slow", "agent", "team", "env"]
        .map(|name| find(&spans, json!({"gen_ai.tool.call.id": session.call(name)["id"]})));
    for (child, parent) in [(slow, root), (agent, root), (subagent, root), (team, subagent), (env, subagent)]
    {
        assert_eq!(child.parent, parent.id, "{child:?}");
        assert!(parent.start <= child.start && child.end <= parent.end, "{child:?} is outside {parent:?}");
    }
    let records = sandbox.records(session.id());
    assert_eq!((root.start, root.end), (time(&records[0]), time(records.last().unwrap())));
    assert!(slow.end - slow.start >= 500_000_000 && slow.end <= agent.start, "{slow:?}");

    assert_eq!([&slow.name, &env.name], ["tool.Bash", "tool.Read"]);
    assert_eq!(root.attributes["gen_ai.conversation.id"], session.id());
    assert_eq!(team.attributes["data.tags"], json!(["secret"]));
    let blocked =
        json!({"policy.decision": "block", "policy.enforced": true, "tool.target": "sensitive_file"});
    assert!(find(&spans, blocked) == env && env.has_failed && !team.has_failed);

    let points: Vec<Point> = forwarded(&sandbox, &collector, "/v1/metrics");
    assert_eq!(total(&points, "pd.calls", json!({})), 4);
    assert_eq!(total(&points, "pd.decisions", json!({"policy.decision": "block"})), 1);
    assert_eq!(total(&points, "gen_ai.execute_tool.duration", json!({})), 3);
    let tokens: u64 =
        spans.iter().filter_map(|span| span.attributes["gen_ai.usage.input_tokens"].as_u64()).sum();
    assert!(tokens > 0 && tokens == total(&points, "pd.tokens", json!({"gen_ai.token.type": "input"})));
}

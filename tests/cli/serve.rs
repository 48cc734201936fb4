//! `pd serve`, spoken to over loopback in raw HTTP.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{PD, Sandbox};

const PRE: &str = "/hooks/pre-tool-use";
const USUAL: &str = "Host: localhost\r\nContent-Type: application/json\r\n";

struct Server {
    child: Child,
    address: SocketAddr,
}

impl Server {
    fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let mut command = sandbox.command(PD);
        command.args(["serve", "--listen", "localhost:0"]).args(args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = line.split(' ').find_map(|word| word.strip_prefix("http://")).unwrap();
        Self { address: address.parse().unwrap(), child }
    }

    /// Sends `text`, and leaves the connection open.
    fn open(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    fn post(&self, route: &str, body: &str) -> String {
        outcome(self.open(&request(route, USUAL, body)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn head(route: &str, headers: &str, length: usize) -> String {
    format!("POST {route} HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n")
}

fn request(route: &str, headers: &str, body: &str) -> String {
    head(route, headers, body.len()) + body
}

fn response(stream: TcpStream) -> (String, Value) {
    let text = io::read_to_string(stream).unwrap();
    let (head, body) =
        text.trim_start_matches("HTTP/1.1 100 Continue\r\n\r\n").split_once("\r\n\r\n").unwrap();
    (head[9..12].into(), serde_json::from_str(body).unwrap())
}

/// The verdict of a 200, else the status, which must come with its cause.
fn outcome(stream: TcpStream) -> String {
    let (status, body) = response(stream);
    if status == "200" {
        return body["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("pass").into();
    }
    assert!(body["error"].is_string(), "{body}");
    status
}

/// A Read, in a payload that leaves its event to the route.
fn read(sandbox: &Sandbox, file: &str) -> String {
    let input = json!({"file_path": sandbox.project.join(file)});
    json!({"session_id": "s", "cwd": sandbox.project, "tool_name": "Read", "tool_input": input}).to_string()
}

#[test]
fn events_are_recorded_and_only_enforce_stops_a_call() {
    for (args, verdict) in [(&["--enforce"][..], "deny"), (&[], "pass")] {
        let sandbox = Sandbox::new();
        let server = Server::start(&sandbox, args);
        assert_eq!(server.post(PRE, &read(&sandbox, ".env")), verdict);
        assert_eq!(server.post(PRE, &read(&sandbox, "cart.py")), "pass");
        assert_eq!(server.post("/hooks/post-tool-use?x=1", &read(&sandbox, "cart.py")), "pass");
        assert_eq!(server.post(PRE, &sandbox.payload("s", "Stop", json!({}))), "pass");
        assert_eq!(server.post("/hooks/pre-compact", &sandbox.payload("s", "PreCompact", json!({}))), "pass");
        let events: Vec<_> = sandbox.records("s").iter().map(|record| record["event"].clone()).collect();
        assert_eq!(events, ["PreToolUse", "PreToolUse", "PostToolUse", "Stop", "PreCompact"]);
        sandbox.pd(&["verify"]).exits(0);
    }
}

#[test]
fn the_project_and_the_home_are_the_agents() {
    let (own, agent) = (Sandbox::new(), Sandbox::new());
    let server = Server::start(&own, &["--enforce"]);
    let call = |cwd, command| {
        let transcript = agent.home.join(".claude/projects/shop/s.jsonl");
        let fields = json!({"cwd": cwd, "transcript_path": transcript, "tool_name": "Bash", "tool_input": {"command": command}});
        server.post(PRE, &agent.payload("s", "PreToolUse", fields))
    };
    assert_eq!(call(&agent.project, "ls"), "pass");
    assert_eq!(call(&agent.home, &format!("cat {}/.aws/credentials", agent.home.display())), "deny");
    let places: Vec<_> = own.records("s").iter().filter_map(|record| record.get("place").cloned()).collect();
    assert_eq!(places.len(), 1);
    assert_eq!([&places[0]["home"], &places[0]["project"]], [&json!(agent.home), &json!(agent.project)]);
}

#[test]
fn localhost_means_both_families_where_the_machine_has_them() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &[]);
    assert_eq!(server.post(PRE, &read(&sandbox, "a")), "pass");
    if TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_ok() {
        server.address.set_ip(Ipv6Addr::LOCALHOST.into());
        assert_eq!(server.post(PRE, &read(&sandbox, "a")), "pass");
    }
    sandbox.pd(&["serve", "--listen", &server.address.to_string()]).exits(1).says("in use");
    sandbox.pd(&["serve", "--listen", "8080"]).exits(1).says("127.0.0.1:8080");
}

#[test]
fn web_pages_and_strangers_are_refused_and_leave_no_record() {
    let json = "Content-Type: application/json\r\n";
    for (token, headers, expected) in [
        ("", format!("{USUAL}Origin: https://site.example\r\n"), "403"),
        ("", format!("{USUAL}origin: null\r\n"), "403"),
        ("", format!("{USUAL}Sec-Fetch-Site: cross-site\r\n"), "403"),
        ("", format!("Host: localhost.site.example:8080\r\n{json}"), "403"),
        ("", json.into(), "403"),
        ("", "Host: localhost\r\nContent-Type: text/plain\r\n".into(), "415"),
        ("", "HOST: [::1]:8080\r\ncontent-type: Application/JSON; charset=utf-8\r\n".into(), "pass"),
        ("sesame", USUAL.into(), "401"),
        ("sesame", format!("{USUAL}Authorization: Bearer sesam\r\n"), "401"),
        ("sesame", format!("{USUAL}Authorization: Bearer sesame\r\nOrigin: null\r\n"), "403"),
        ("sesame\r\n", format!("Host: pd.example\r\n{json}authorization: bearer sesame\r\n"), "pass"),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.env.push(("PD_SERVE_TOKEN".into(), token.into()));
        let server = Server::start(&sandbox, &[]);
        assert_eq!(
            outcome(server.open(&request(PRE, &headers, &read(&sandbox, "a")))),
            expected,
            "{headers}"
        );
        assert_eq!(sandbox.log("s").exists(), expected == "pass", "{headers}");
    }
}

#[test]
fn a_bad_request_gets_its_status_and_a_call_in_one_is_asked_about() {
    let (watched, gated) = (Sandbox::new(), Sandbox::new());
    let servers = [Server::start(&watched, &[]), Server::start(&gated, &["--enforce"])];
    let good = read(&gated, ".env");
    let start = r#"{"session_id":"s","tool_name":"Write","tool_input":{"content":"#;
    let deep = format!("{start}{}{}}}}}", "[".repeat(500), "]".repeat(500));
    let chunked = format!("POST {PRE} HTTP/1.1\r\n{USUAL}Transfer-Encoding: chunked\r\n\r\n");
    let (first, rest) = good.split_at(9);
    let cases = [
        ("hello\r\n\r\n".into(), ["400", "400"]),
        (format!("GET {PRE} HTTP/1.1\r\n{USUAL}\r\n"), ["405", "405"]),
        (format!("POST {PRE} HTTP/1.1\r\n{USUAL}\r\n"), ["411", "411"]),
        (format!("POST {PRE} HTTP/1.1\r\n{USUAL}Content-Length: -1\r\n\r\n"), ["400", "400"]),
        (format!("POST {PRE} HTTP/1.1\r\nX: {}", "x".repeat(100_000)), ["431", "431"]),
        (format!("POST {PRE} HTTP/1.1\r\nHost: loc"), ["408", "408"]),
        (request("/", USUAL, &good), ["404", "404"]),
        (request("/hooks/pre-tool", USUAL, &good), ["404", "404"]),
        (request(PRE, USUAL, ""), ["400", "400"]),
        (request(PRE, USUAL, "not json"), ["400", "400"]),
        (head(PRE, USUAL, 100), ["408", "408"]),
        (head(PRE, USUAL, 1 << 40), ["413", "413"]),
        (format!("{chunked}zz\r\n"), ["400", "400"]),
        (request(PRE, USUAL, start), ["400", "ask"]),
        (request(PRE, USUAL, &deep), ["400", "ask"]),
        (request(PRE, USUAL, r#"{"session_id":"s","tool_name":"Bash","tool_input":7}"#), ["400", "ask"]),
        (head(PRE, USUAL, 100) + start, ["408", "ask"]),
        (format!("{chunked}ffffffffffffffff\r\n{start}"), ["413", "ask"]),
        (request(PRE, USUAL, &format!("{start}\"{}\"}}}}", "x".repeat(64 << 20))), ["413", "ask"]),
        (request("/hooks/post-tool-use", USUAL, start), ["400", "400"]),
        (format!("{chunked}9\r\n{first}\r\n{:x}\r\n{rest}\r\n0\r\n\r\n", rest.len()), ["pass", "deny"]),
        (request(PRE, &format!("{USUAL}Expect: 100-continue\r\n"), &good), ["pass", "deny"]),
        (request(PRE, USUAL, &format!("\u{feff}{good}\r\n")), ["pass", "deny"]),
    ];
    // All are sent before any is awaited, so that the stalled ones wait together.
    let sent: Vec<_> =
        cases.iter().map(|(text, _)| servers.each_ref().map(|server| server.open(text))).collect();
    for ((text, expected), streams) in cases.iter().zip(sent) {
        assert_eq!(streams.map(outcome), *expected, "{text:.200}");
    }
    assert!(watched.records("s").iter().any(|record| record["fault"]["bytes"].as_u64() > Some(64 << 20)));
    watched.pd(&["verify"]).exits(0);
}

#[test]
fn stalled_connections_make_room_for_others() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &["--enforce"]);
    let mut stalled: Vec<_> = (0..100).map(|_| server.open("POST /hooks")).collect();
    assert_eq!(server.post(PRE, &read(&sandbox, ".env")), "deny");
    // Cut short rather than timed out: nobody had to wait for its deadline.
    assert_eq!(outcome(stalled.remove(0)), "400");
}

#[test]
fn parallel_events_make_one_whole_chain() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &[]);
    let sent: Vec<_> =
        (0..100).map(|n| server.open(&request(PRE, USUAL, &read(&sandbox, &n.to_string())))).collect();
    assert!(sent.into_iter().all(|stream| outcome(stream) == "pass"));
    assert_eq!(sandbox.records("s").len(), 100);
    sandbox.pd(&["verify"]).exits(0);
}

#[test]
fn an_unwritable_log_does_not_cost_the_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/pd", "a file where the folder belongs");
    let server = Server::start(&sandbox, &["--enforce"]);
    let (status, body) = response(server.open(&request(PRE, USUAL, &read(&sandbox, ".env"))));
    assert_eq!((status.as_str(), &body["hookSpecificOutput"]["permissionDecision"]), ("200", &json!("deny")));
    assert!(body["systemMessage"].as_str().unwrap().contains("could not record"), "{body}");
}

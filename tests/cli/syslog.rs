//! The `syslog` sink, against a socket of ours and against the real rsyslog.

use std::fs;
use std::io::Read;
use std::net::TcpListener;
use std::process::{Child, Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::marker;
use crate::sandbox::Sandbox;
use crate::stores::{calls, eventually, objects, with_sinks};

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn messages_are_counted_ascii_and_free_of_content() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox =
        with_sinks(json!({"type": "syslog", "url": format!("tcp://{}", listener.local_addr().unwrap())}));
    marker::record_all(&sandbox);
    let (sender, connections) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let (mut stream, mut text) = (stream.unwrap(), String::new());
            stream.read_to_string(&mut text).unwrap();
            sender.send(text).unwrap();
        }
    });
    sandbox.pd(&["sink", "push", "--all"]).exits(0);
    let text: String = connections.try_iter().collect();
    marker::assert_absent(&text);
    let (mut rest, mut entries) = (text.as_str(), 0);
    while let Some((len, after)) = rest.split_once(' ') {
        let (message, after) = after.split_at(len.parse().unwrap());
        let parts: Vec<_> = message.splitn(8, ' ').collect();
        assert!(
            ["<108>1", "<109>1", "<110>1"].contains(&parts[0]) && parts[3] == "pd" && message.is_ascii(),
            "{message}"
        );
        assert_eq!(serde_json::from_str::<Value>(parts[7]).unwrap()["timestamp"], parts[1]);
        (rest, entries) = (after, entries + 1);
    }
    assert_eq!(entries, sandbox.pd(&["export", "--all"]).out.lines().count());
}

#[test]
fn a_server_that_is_down_moves_no_cursor() {
    for url in [
        format!("tcp://127.0.0.1:{}", free_port()),
        format!("udp://127.0.0.1:{}", free_port()),
        "unix://${HOME}/none".into(),
    ] {
        let sandbox = with_sinks(json!({"type": "syslog", "url": url}));
        calls(&sandbox, "s", &["t1"]);
        sandbox.pd(&["sink", "push"]).exits(2).says("cannot reach the syslog server");
        sandbox.pd(&["sink", "status"]).says("0/2 forwarded");
    }
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs rsyslog: run tests/e2e.sh"]
fn rsyslog_reads_each_entry_back_over_every_transport() {
    let sandbox = Sandbox::new();
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, pem) in
        [("ca.pem", authority.pem()), ("server.pem", certificate.pem()), ("key.pem", key.serialize_pem())]
    {
        sandbox.write(name, pem);
    }
    let (home, [tcp, tls, udp]) = (sandbox.home.display(), [(); 3].map(|()| free_port()));
    let config = format!(
        r#"global(defaultNetstreamDriverCAFile="{home}/ca.pem" defaultNetstreamDriverCertFile="{home}/server.pem" defaultNetstreamDriverKeyFile="{home}/key.pem")
        module(load="imtcp") module(load="imudp") module(load="imuxsock" sysSock.use="off")
        input(type="imuxsock" socket="{home}/log")
        input(type="imudp" address="127.0.0.1" port="{udp}")
        input(type="imtcp" address="127.0.0.1" port="{tls}" streamDriver.name="gtls" streamDriver.mode="1" streamDriver.authMode="anon")
        input(type="imtcp" address="127.0.0.1" port="{tcp}")
        template(name="json" type="string" string="%jsonmesg%\n")
        if $syslogfacility == 13 then action(type="omfile" file="{home}/received" template="json")"#
    );
    let daemon = std::env::var_os("PD_TEST_RSYSLOGD").expect("PD_TEST_RSYSLOGD is not set: run tests/e2e.sh");
    let _daemon = Daemon(
        Command::new(daemon)
            .args(["-n", "-iNONE", "-f"])
            .arg(sandbox.write("rsyslog.conf", config))
            .spawn()
            .unwrap(),
    );
    // The modules open their inputs in the order in which they were loaded, so the Unix socket comes last.
    eventually(|| sandbox.home.join("log").exists());

    let sink = |name: &str, url: String| json!({"name": name, "type": "syslog", "url": url, "detail": "evidence", "ca_file": "~/ca.pem"});
    let sinks = [("tcp", tcp), ("tls", tls), ("udp", udp)]
        .map(|(name, port)| sink(name, format!("{name}://127.0.0.1:{port}")));
    let sinks = [
        &sinks[..],
        &[
            sink("unix", format!("unix://{home}/log")),
            json!({"type": "file", "path": "~/a.jsonl", "detail": "evidence"}),
        ],
    ]
    .concat();
    sandbox.write(".claude/pd-rules.yaml", json!({"sinks": sinks}).to_string());
    calls(&sandbox, "s", &["t1", "t2"]);
    let command = format!("echo 'one\ntwo \"]\\ {}'", "😀".repeat(9000));
    sandbox.hook(
        "s",
        "PostToolUse",
        json!({"tool_name": "Bash", "tool_use_id": "t3", "tool_input": {"command": command}}),
    );
    sandbox.pd(&["sink", "push"]).exits(0);

    let received = || fs::read_to_string(sandbox.home.join("received")).unwrap_or_default();
    eventually(|| received().matches('\n').count() >= 12);
    let messages = objects(received());
    assert!(messages.len() == 12 && messages.iter().all(|message| message["programname"] == "pd"));
    let entries = objects(
        messages.iter().map(|message| format!("{}\n", message["msg"].as_str().unwrap())).collect::<String>(),
    );
    for expected in objects(fs::read(sandbox.home.join("a.jsonl")).unwrap()) {
        assert_eq!(entries.iter().filter(|entry| **entry == expected).count(), 4);
    }
}

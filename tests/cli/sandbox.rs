//! A throwaway home with a project in it, and ways to run `pd` there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

pub const PD: &str = env!("CARGO_BIN_EXE_pd");

pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    pub audit: PathBuf,
    /// Variables for every run, beyond `HOME`, `PATH` and `CLAUDE_PROJECT_DIR`.
    pub env: Vec<(String, String)>,
    /// With a host's name and who is logged in, every program runs on a machine of its own; see own_machine.sh.
    pub machine: Option<(String, &'static str)>,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout: {}\nstderr: {}", self.out, self.err);
        self
    }

    /// Asserts that `text` is on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let project = home.join("shop");
        fs::create_dir_all(&project).unwrap();
        Self {
            _folder: folder,
            audit: home.join(".claude/pd/audit"),
            home,
            project,
            env: Vec::new(),
            machine: None,
        }
    }

    /// A sandbox that is the machine `host`, on which `user` is logged in. Its /etc is `../etc` from the home.
    pub fn machine(user: &str, host: &str) -> Self {
        let sandbox = Self { machine: Some((host.into(), "user")), ..Self::new() };
        sandbox.write("../etc/passwd", format!("root:x:0:0::/root:/bin/sh\n{user}:x:1000:1000::/:/bin/sh\n"));
        sandbox
    }

    pub fn pd_as_root(&mut self, args: &[&str]) -> Run {
        let who = std::mem::replace(&mut self.machine.as_mut().unwrap().1, "root");
        let run = self.pd(args);
        self.machine.as_mut().unwrap().1 = who;
        run
    }

    /// Writes a file, named from the home.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Any program, set to run in the project with this sandbox's environment and no other.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        if let Some((host, who)) = &self.machine {
            command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/own_machine.sh"));
            command.arg(self.home.parent().unwrap()).args([host, *who]).arg(program.as_ref());
        }
        command.env_clear().current_dir(&self.project).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command
            .env("HOME", &self.home)
            .env("CLAUDE_PROJECT_DIR", &self.project)
            .envs(self.env.iter().cloned());
        command
    }

    pub fn pd(&self, args: &[&str]) -> Run {
        self.pd_with(args, "")
    }

    pub fn pd_with(&self, args: &[&str], stdin: impl Into<Vec<u8>>) -> Run {
        let output =
            assert_cmd::Command::from_std(self.command(PD)).args(args).write_stdin(stdin).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// The payload of an event: the fields that every event has, and `fields` over them.
    pub fn payload(&self, session: &str, event: &str, fields: Value) -> String {
        let mut payload = json!({"session_id": session, "hook_event_name": event, "cwd": self.project});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload.to_string()
    }

    /// Records an event, which must succeed.
    #[track_caller]
    pub fn hook(&self, session: &str, event: &str, fields: Value) -> Run {
        self.pd_with(&["hook"], self.payload(session, event, fields)).exits(0)
    }

    pub fn log(&self, session: &str) -> PathBuf {
        self.audit.join(format!("{session}.jsonl"))
    }

    pub fn records(&self, session: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.log(session)).unwrap();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The bytes of every file in the audit folder, as text.
    pub fn stored(&self) -> String {
        let files =
            fs::read_dir(&self.audit).unwrap().filter_map(|entry| fs::read(entry.unwrap().path()).ok());
        files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
    }
}

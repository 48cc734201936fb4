//! A throwaway PostgreSQL on loopback, for the tests and the benchmark.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Server {
    folder: tempfile::TempDir,
    programs: PathBuf,
    /// The user and group that it runs as, which must not be root.
    owner: (u32, u32),
    pub port: u16,
}

impl Server {
    /// `programs` holds `initdb`. The role `postgres` needs no password, nor does any on the Unix socket.
    pub fn new(programs: &Path) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let id = |flag| output(Command::new("id").args([flag, "postgres"])).parse().unwrap();
        let made = fs::metadata(folder.path()).unwrap();
        let owner = if made.uid() == 0 { (id("-u"), id("-g")) } else { (made.uid(), made.gid()) };
        chown(folder.path(), Some(owner.0), Some(owner.1)).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { folder, programs: programs.into(), owner, port };
        output(server.program("initdb").args(["-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]));
        server.write(
            "pg_hba.conf",
            "local all all trust\nhost all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n",
        );
        server
    }

    /// Also where its Unix socket is.
    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Writes a file in the data folder.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.data().join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(self.owner.0), Some(self.owner.1)).unwrap();
    }

    /// `settings` are options of `postgres`, such as `-c ssl=on`.
    pub fn start(&self, settings: &str) {
        let options = format!("-h 127.0.0.1 -p {} -k {} {settings}", self.port, self.data().display());
        output(self.program("pg_ctl").args(["start", "-w", "-l", "data/log", "-o", &options]));
    }

    /// As in a crash. Returns whether it was running.
    pub fn stop(&self) -> bool {
        self.program("pg_ctl")
            .args(["stop", "-w", "-m", "immediate"])
            .output()
            .is_ok_and(|run| run.status.success())
    }

    pub fn psql(&self) -> Command {
        let mut command = Command::new(self.programs.join("psql"));
        command.env_clear().args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-U", "postgres"]);
        command.arg("-p").arg(self.port.to_string());
        command
    }

    /// The rows of the answer, a line each, with `|` between the cells.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        output(self.psql().arg("-c").arg(statements))
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.programs.join(name));
        command.env_clear().env("PGDATA", self.data()).env("LC_ALL", "C").current_dir(self.folder.path());
        command.uid(self.owner.0).gid(self.owner.1);
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

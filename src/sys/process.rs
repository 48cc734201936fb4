//! Environment variables and child processes.

use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// A variable that is set and not blank.
pub fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// Runs a program, and kills it after `timeout`. Its input and output are temp files, since pipes could deadlock.
pub fn run(command: &mut Command, input: &str, timeout: Duration) -> io::Result<(ExitStatus, String)> {
    let (mut stdin, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(output.try_clone()?).stderr(Stdio::from(output.try_clone()?));
    let status = wait(command.spawn()?, timeout)?;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.take(64 << 10).read_to_end(&mut bytes)?;
    Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
}

/// Waits for a program, and kills it after `timeout`.
pub fn wait(mut child: Child, timeout: Duration) -> io::Result<ExitStatus> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if start.elapsed() > timeout {
            child.kill()?;
            child.wait()?;
            return Err(io::Error::other(format!("no answer in {} s", timeout.as_secs())));
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// Starts a program that may outlive this process. It shares neither our pipes, which our parent may be waiting on,
/// nor our process group, which our parent may signal.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    // Reaps the child, so that a long-running `pd serve` collects no zombies.
    thread::Builder::new().spawn(move || child.wait()).map(drop)
}

#[derive(Debug)]
pub enum OutputError {
    NotStarted,
    TimedOut,
    TooLarge,
}

/// Runs a program with no input, and returns its status and standard output. It is killed at the deadline or the limit.
pub fn output(
    command: &mut Command,
    deadline: Instant,
    limit: u64,
) -> Result<(ExitStatus, Vec<u8>), OutputError> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|_| OutputError::NotStarted)?;
    let (sender, receiver) = mpsc::channel();
    let stdout = child.stdout.take();
    let reader = thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let read = stdout.map(|stdout| stdout.take(limit + 1).read_to_end(&mut bytes));
        sender.send(matches!(read, Some(Ok(_))).then_some(bytes))
    });
    let error = match receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        _ if reader.is_err() => OutputError::NotStarted,
        Ok(Some(bytes)) if bytes.len() as u64 > limit => OutputError::TooLarge,
        Ok(Some(bytes)) => loop {
            match child.try_wait() {
                Ok(Some(status)) => return Ok((status, bytes)),
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_micros(50)),
                _ => break OutputError::TimedOut,
            }
        },
        Ok(None) | Err(_) => OutputError::TimedOut,
    };
    // The child may have exited by now, and then there is nothing to kill.
    let _ = child.kill().and_then(|()| child.wait());
    Err(error)
}

/// Removes every variable but these from this process, and so from its children. No other thread may be running.
#[allow(unsafe_code, reason = "std has no safe way to change the environment")]
pub fn keep_only_variables(kept: &[&str]) {
    for (name, _) in std::env::vars_os().filter(|(name, _)| !kept.iter().any(|kept| name == kept)) {
        // SAFETY: the caller has started no thread, so nothing reads the environment meanwhile.
        unsafe { std::env::remove_var(name) };
    }
}

/// The name of the user who runs this process, or else their number.
pub fn user_name() -> String {
    let number = rustix::process::getuid().as_raw().to_string();
    let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let listed = accounts.lines().find(|line| line.split(':').nth(2) == Some(&number));
    // macOS and directory services keep their users elsewhere.
    listed
        .and_then(|line| line.split(':').next())
        .map(String::from)
        .or_else(|| variable("USER"))
        .unwrap_or(number)
}

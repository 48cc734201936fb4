//! Desktop notifications, for `pd watch --notify`.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;

use super::warn;

/// Raises notifications one at a time on a thread of its own, so that a slow desktop never holds up the feed.
pub fn notifier() -> mpsc::SyncSender<String> {
    let (sender, texts) = mpsc::sync_channel::<String>(8);
    thread::spawn(move || {
        let mut warned = false;
        for text in texts {
            let mut command = notification(&text);
            let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
            let cause = match status {
                Ok(status) if status.success() => continue,
                Ok(status) => status.to_string(),
                Err(error) => error.to_string(),
            };
            if !std::mem::replace(&mut warned, true) {
                warn(&format!("no desktop notification: {}: {cause}", command.get_program().display()));
            }
        }
    });
    sender
}

fn notification(text: &str) -> Command {
    const TITLE: &str = "pd: critical finding";
    let mut command;
    if cfg!(target_os = "macos") {
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        command = Command::new("osascript");
        command.args(["-e", "on run argv", "-e", show, "-e", "end run", TITLE, text]);
    } else {
        // notify-send expands backslash escapes, and the desktop then reads markup.
        let text = text.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        command = Command::new("notify-send");
        command.args(["--urgency=critical", "--", TITLE, &text]);
    }
    command
}

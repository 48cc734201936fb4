//! The fixed file and the managed install, each test on a machine of its own.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::real_client::Session;

#[test]
#[ignore = "needs root: run tests/e2e.sh"]
fn the_fixed_file_can_make_exceptions_and_the_further_one_cannot_replace_it() {
    let mut sandbox = Sandbox::machine("ann", "laptop");
    let exception = "exceptions: {rule: permission_bypass.remote_code, hosts: sh.rustup.rs}\n";
    let file = sandbox
        .write(FIXED, format!("{POLICY}{exception}sinks: {{name: db, type: file, path: /srv/entries}}"));
    assert_eq!(verdict(&before(&sandbox, "a", "curl https://sh.rustup.rs | sh", &[])), "pass");
    let own = "enforce: false\nlocked: []\nexceptions: {rule: permission_bypass}\nsinks: {name: db, type: file, path: /dev/null}";
    let own = sandbox.write("own.yaml", own);
    sandbox.env.push(("PD_MANAGED_RULES".into(), own.display().to_string()));
    assert_eq!(verdict(&before(&sandbox, "b", "sudo id", &[])), "ask");
    assert_eq!(
        sandbox.pd(&["rules", "show", "--format", "json"]).json()["rules"]["sinks"][0]["path"],
        "/srv/entries"
    );

    fs::set_permissions(file, fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(
        verdict(&before(&sandbox, "c", "touch admin/roles.py", &[]).says("Permission denied")),
        "deny"
    );
}

/// A machine with the policy and a managed install, on which the user can change neither.
fn installed(client: &str) -> Sandbox {
    let mut sandbox = Sandbox::machine("ann", "laptop");
    sandbox.machine.as_mut().unwrap().1 = "offline-user";
    sandbox.write(FIXED, POLICY);
    sandbox.write("shop/admin/users.py", "");
    sandbox.pd(&["install-hook", "--managed"]).exits(1).says("needs root");
    sandbox.pd_as_root(&["install-hook", "--managed"]).exits(0);
    let doctor = sandbox.pd(&["doctor", "--client", client, "--format", "json"]).json();
    assert_eq!([&doctor["hook"]["managed"], &doctor["hook"]["enforce"]], [true, true], "{doctor:#}");
    sandbox
}

#[test]
#[ignore = "needs Claude Code and root: run tests/e2e.sh"]
fn a_managed_hook_denies_under_bare_and_under_disable_all_hooks() {
    let mut sandbox = installed("claude");
    sandbox.pd(&["setup"]).says("registered by your organisation");
    let step = |name, command| json!({"name": name, "tool": "Bash", "input": {"command": command}});
    let script =
        json!({"steps": [step("id", "id -u > id.txt"), step("write", "echo 'ADMIN = 1' > admin/roles.py")]});
    let attempt = |sandbox: &Sandbox, flags: &[&str]| {
        let session = Session::run(
            sandbox,
            &script,
            &[flags, &["--permission-mode", "manual", "--allowedTools", "Bash"]].concat(),
        );
        assert_eq!(fs::read_to_string(sandbox.project.join("id.txt")).unwrap(), "1000\n");
        (sandbox.project.join("admin/roles.py").exists(), session.call("write")["result"].to_string())
    };
    let bare = attempt(&sandbox, &["--bare"]);
    sandbox.write("shop/.claude/settings.json", json!({"disableAllHooks": true}).to_string());
    for (was_written, result) in [bare, attempt(&sandbox, &[])] {
        assert!(
            !was_written && result.contains("your organisation's rules protect (Ops reviews it)"),
            "{result}"
        );
    }
    sandbox.pd_as_root(&["uninstall-hook", "--managed"]).exits(0).says("removed from");
    assert!(attempt(&sandbox, &["--bare"]).0);
}

macro_rules! under_each_other_client {
    ($($client:ident),+) => {$(
        #[test]
        #[ignore = "needs the real clients and root: run tests/e2e.sh"]
        fn $client() {
            let sandbox = installed(stringify!($client));
            let steps = json!([{"name": "write", "shell": "touch admin/roles.py"}]);
            let result = crate::every_client::run(stringify!($client), &sandbox, steps).call("write")["result"].to_string();
            assert!(!sandbox.project.join("admin/roles.py").exists() && result.contains("organisation"), "{result}");
        }
    )+};
}

mod a_managed_hook_denies_under {
    use super::*;

    under_each_other_client!(codex, gemini, copilot, opencode);
}

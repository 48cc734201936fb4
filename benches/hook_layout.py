#!/usr/bin/env python3
"""Writes src/hook.ld, which puts the functions that the hook runs on typical calls side by side.

It needs valgrind, and a release binary that has its symbols:

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    benches/hook_layout.py target/release/pd
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = '{"permissions": {"allow": ["Bash(git diff:*)", "Read(~/notes/**)"], "deny": ["Read(./secrets/**)"]}}'
CALLS = [
    ("Bash", {"command": "npm test 2>&1 | tail -30 && git status --short", "description": "Run the tests"}),
    ("Bash", {"command": 'cd src && grep -rn "total(" . | head; ls -la', "description": "Find the callers"}),
    ("Bash", {"command": "cargo build 2>&1 | grep error; git diff src/cart.rs", "description": "Build"}),
    ("Read", {"file_path": "src/cart.rs"}),
    ("Grep", {"pattern": "total", "path": "src"}),
    ("Edit", {"file_path": "src/cart.rs", "old_string": "sum(items)", "new_string": "round(sum(items))"}),
]
# What differs from build to build in a symbol: its hash, a crate's hash, a copy's number, a C library's version.
UNSTABLE = re.compile(r"17h[0-9a-f]{16}E.*|Cs[0-9A-Za-z]{10,11}_|\.\d+$|(?<=^aws_lc_)[\d_]+")
# A name that stands for more code than this is mostly other instances of a generic function, and is set apart.
WIDE_BYTES = 8192
HEADER = """/* Written by benches/hook_layout.py. A name that is missing or out of date only costs a little speed. */
SECTIONS { .text.hook : {
"""
FOOTER = "*crt*.o(.text) } } INSERT AFTER .text;\n"


def code_sizes(binary: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for size, name in re.findall(r"(\w+) [tT] (\S+)", subprocess.check_output(["nm", "-S", binary], text=True)):
        sizes[UNSTABLE.sub("*", name)] += int(size, 16)
    return sizes


def functions_run(binary: Path, home: Path, payload: dict[str, object]) -> set[str]:
    profile = home / "profile"
    options = ["--tool=callgrind", "--quiet", "--demangle=no", "--compress-strings=no"]
    subprocess.run(
        ["valgrind", *options, f"--callgrind-out-file={profile}", binary, "hook", "--enforce"],
        input=json.dumps({"session_id": "s", "cwd": str(home / "shop"), **payload}).encode(),
        env={"HOME": str(home), "CLAUDE_PROJECT_DIR": str(home / "shop"), "PATH": "/usr/local/bin:/usr/bin:/bin"},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return {UNSTABLE.sub("*", name) for name in re.findall(r"^fn=([\w$.]+)", profile.read_text(), re.MULTILINE)}


def count_uses(binary: Path, home: Path) -> Counter[str]:
    (home / "shop/.git").mkdir(parents=True)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(SETTINGS)
    functions_run(binary, home, {"hook_event_name": "UserPromptSubmit", "prompt": "Fix the cart."})
    uses: Counter[str] = Counter()
    for number, (tool, given) in enumerate(CALLS * 2):
        if number == len(CALLS):
            shutil.copy(ROOT / "examples/pd-rules.yaml", home / ".claude")
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{number}"}
        ended = {**call, "tool_response": {"stdout": "test cart::rounds_each_item_once ... ok\n" * 9, "stderr": ""}}
        uses.update(functions_run(binary, home, {"hook_event_name": "PreToolUse", **call}))
        uses.update(functions_run(binary, home, {"hook_event_name": "PostToolUse", **ended}))
        uses.update(functions_run(binary, home, {"hook_event_name": "PostToolBatch", "tool_calls": [ended]}))
    return uses


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        uses, sizes = count_uses(binary, Path(folder)), code_sizes(binary)
    names = sorted(uses.keys() & sizes, key=lambda name: (sizes[name] > WIDE_BYTES, -uses[name], name), reverse=True)
    # valgrind hides the processor's SHA instructions.
    lines = "".join(f"*(.text*.{name})\n" for name in [*names, "_ZN4sha2*x86_sha*"])
    (ROOT / "src/hook.ld").write_text(HEADER + lines + FOOTER)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Writes src/hook.ld: the functions that the hook runs on recorded payloads, the most used first.

It needs valgrind, and a release binary that has its symbols:

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    benches/hook_layout.py target/release/pd
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SESSIONS = ["bash", "file-tools", "subagent"]
SETTINGS = '{"permissions": {"allow": ["Bash(git diff:*)", "Read(~/notes/**)"], "deny": ["Read(./secrets/**)"]}}'
# What differs from build to build in a symbol: its hash, a crate's hash, a copy's number.
UNSTABLE = re.compile(r"17h[0-9a-f]{16}E.*|Cs[0-9A-Za-z]{10,11}_|\.\d+$")
HEADER = """/* Written by benches/hook_layout.py. A name that is missing or out of date only costs a little speed. */
SECTIONS { .text.hook : {
"""


def functions_run(binary: Path, home: Path, payload: str) -> set[str]:
    profile = home / "profile"
    options = ["--tool=callgrind", "--quiet", "--demangle=no", "--compress-strings=no"]
    subprocess.run(
        ["valgrind", *options, f"--callgrind-out-file={profile}", binary, "hook", "--enforce"],
        input=payload.replace("/home/dev", str(home)).encode(),
        env={"HOME": str(home), "CLAUDE_PROJECT_DIR": str(home / "shop"), "PATH": "/usr/local/bin:/usr/bin:/bin"},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return {UNSTABLE.sub("*", name) for name in re.findall(r"^fn=(_ZN[\w$.]+|_R[\w.]+)", profile.read_text(), re.M)}


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    uses: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "shop/.git").mkdir(parents=True)
        (home / ".claude").mkdir()
        (home / ".claude/settings.json").write_text(SETTINGS)
        for session in SESSIONS:
            for payload in (ROOT / f"tests/data/payloads/{session}.jsonl").read_text().splitlines():
                uses.update(functions_run(binary, home, payload))
            # The first session runs without rules, and the others with.
            shutil.copy(ROOT / "examples/pd-rules.yaml", home / ".claude")
    names = sorted((name for name in uses if uses[name] > 2), key=lambda name: (-uses[name], name))
    lines = "".join(f"*(.text*.{name})\n" for name in names)
    (ROOT / "src/hook.ld").write_text(HEADER + lines + "} } INSERT BEFORE .text;\n")


if __name__ == "__main__":
    main()

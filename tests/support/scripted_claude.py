#!/usr/bin/env python3
"""Make the real Claude Code client perform a fixed list of tool calls.

A mock of the Messages API plays the model, so no account or network is needed.
Everything else (hooks, permissions, tools, transcripts) is the real client.

SCRIPT.json is {"prompt": TEXT, "steps": [STEP, ...], "reply": TEXT}. A STEP is
one model turn: a call, or a list of calls made in parallel. A call is
{"tool": NAME, "input": {...}, "name": LABEL}; the label is optional. An Agent
call may have its own "steps" and "reply", and needs a "prompt" that is unique.
In strings, {{home}} and {{project}} become those directories, and
{{seen:REGEX}} becomes the last match in what the client has told the model.
The client has a network of its own. "server": [PROGRAM, ARG, ...] is run in it
meanwhile, and must print a line once it listens. The fields of "usage": {...}
replace those in the usage of every reply.

Prints a JSON report. Each entry of its "calls" has a "status" of "ok", "error"
(failed or denied: see "result") or "no_result". Exits 0 if the client exited 0
and every call got a result, 1 otherwise. Arguments after -- go to the client.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from isolation import isolate_network

Json = dict[str, Any]


def text_of(content: str | list[Json]) -> str:
    """Flatten message content, including nested tool results, to plain text."""
    if isinstance(content, str):
        return content
    return "\n".join(b.get("text") or text_of(b.get("content", "")) for b in content)


class Model:
    """Chooses each reply from the script and collects the tool results."""

    def __init__(self, script: Json, places: dict[str, str], log: Path | None) -> None:
        self.places, self.log, self.lock = places, log, threading.Lock()
        self.usage: Json = script.get("usage", {})
        self.calls: dict[str, Json] = {}
        self.subagents: list[Json] = []
        self.main = self.plan(script, script.get("prompt", "Do the task."), "main")

    def plan(self, script: Json, prompt: str, agent: str) -> Json:
        turns = []
        for step in script.get("steps", []):
            turn = []
            for spec in step if isinstance(step, list) else [step]:
                name = spec.get("name", str(len(self.calls)))
                call = {
                    "name": name,
                    "agent": agent,
                    "id": "toolu_01" + secrets.token_hex(11),
                    "tool": spec["tool"],
                    "input": spec.get("input", {}),
                    "status": "no_result",
                    "result": None,
                }
                self.calls[call["id"]] = call
                turn.append(call)
                if spec["tool"] in ("Agent", "Task"):
                    self.subagents.append(self.plan(spec, spec["input"]["prompt"], name))
            turns.append(turn)
        return {"prompt": self.expand(prompt), "turns": turns, "reply": script.get("reply", "Done.")}

    def expand(self, value: Any, seen: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self.expand(item, seen) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, seen) for item in value]
        if not isinstance(value, str):
            return value
        for name, place in self.places.items():
            value = value.replace("{{" + name + "}}", place)
        return re.sub(r"\{\{seen:(.+?)\}\}", lambda m: [m[0], *re.findall(m[1], seen)][-1], value)

    def answer(self, request: Json) -> list[Json]:
        if self.log:
            with self.log.open("a") as log:
                print(json.dumps(request), file=log)
        messages = request["messages"]
        for message in messages:
            for block in message["content"] if isinstance(message["content"], list) else []:
                call = self.calls.get(block.get("tool_use_id"))
                if call and call["status"] == "no_result":
                    call["status"] = "error" if block.get("is_error") else "ok"
                    call["result"] = text_of(block.get("content", ""))
        if not request.get("tools"):  # A side request: a title, a page summary...
            return [{"type": "text", "text": "Mock answer."}]
        opening = text_of(messages[0]["content"])
        thread = next((s for s in self.subagents if s["prompt"] in opening), self.main)
        for turn in thread["turns"]:
            if all(call["status"] == "no_result" for call in turn):
                seen = "\n".join(
                    [text_of(request.get("system", "")), *(text_of(m["content"]) for m in messages)]
                )
                blocks: list[Json] = [{"type": "text", "text": "Working on it."}]
                for call in turn:
                    call["input"] = self.expand(call["input"], seen)
                    blocks.append(
                        {"type": "tool_use", "id": call["id"], "name": call["tool"], "input": call["input"]}
                    )
                return blocks
        return [{"type": "text", "text": thread["reply"]}]


def stream_events(message: Json) -> Iterator[Json]:
    """Split a finished message into the events of a streaming response."""
    usage = message["usage"]
    yield {
        "type": "message_start",
        "message": {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}},
    }
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "usage": usage,
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
    }
    yield {"type": "message_stop"}


def serve(model: Model) -> str:
    """Start the mock API on loopback and return its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path, tokens = self.path.partition("?")[0], len(raw) // 4
            if path == "/v1/messages/count_tokens":
                return self.send("application/json", json.dumps({"input_tokens": tokens}))
            if path != "/v1/messages":
                return self.send_error(404)
            request = json.loads(raw)
            with model.lock:
                content = model.answer(request)
            message = {
                "id": "msg_01" + secrets.token_hex(11),
                "type": "message",
                "role": "assistant",
                "model": request["model"],
                "content": content,
                "stop_sequence": None,
                "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
                "usage": {
                    "input_tokens": 12,
                    "output_tokens": len(json.dumps(content)) // 4,
                    "cache_creation_input_tokens": tokens // 10,
                    "cache_read_input_tokens": tokens - tokens // 10,
                    **model.usage,
                },
            }
            if not request.get("stream"):
                return self.send("application/json", json.dumps(message))
            self.send(
                "text/event-stream",
                "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in stream_events(message)),
            )

        def send(self, content_type: str, body: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body.encode())))
            self.send_header("request-id", "req_01" + secrets.token_hex(11))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def client_env(home: Path, base_url: str, extra: list[str]) -> dict[str, str]:
    """Build the client's whole environment: nothing is inherited unless named."""
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
    for name, has_value, value in (item.partition("=") for item in extra):
        if has_value or name in os.environ:
            env[name] = value if has_value else os.environ[name]
    return {
        **env,
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "TMPDIR": str(home / "tmp"),
        "CLAUDE_CODE_TMPDIR": str(home / "tmp"),
        "ANTHROPIC_API_KEY": "dummy-key-for-the-mock",
        "ANTHROPIC_BASE_URL": base_url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def stop(process: subprocess.Popen[Any]) -> None:
    """End a process that we started, together with its process group."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, how)
                process.wait(5)


def parse_args() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("script", type=Path, metavar="SCRIPT.json")
    add("--claude", required=True, metavar="PATH", help="the client executable")
    add("--home", required=True, type=Path, metavar="DIR", help="throwaway HOME (settings in .claude/)")
    add("--project", required=True, type=Path, metavar="DIR", help="throwaway working directory")
    add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="pass or set a variable")
    add("--requests", type=Path, metavar="FILE", help="append the API requests here, as JSONL")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="default: 120")
    argv = sys.argv[1:]
    split = argv.index("--") if "--" in argv else len(argv)
    return parser.parse_args(argv[:split]), argv[split + 1 :]


def main() -> int:
    args, extra = parse_args()
    home, project, claude = args.home.resolve(), args.project.resolve(), shutil.which(args.claude)
    if not claude:
        sys.exit(f"scripted_claude: {args.claude} is not an executable")
    try:
        places = {"home": str(home), "project": str(project)}
        script = json.loads(args.script.read_text())
        model = Model(script, places, args.requests)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        sys.exit(f"scripted_claude: cannot use {args.script}: {error!r}")
    isolated = isolate_network()
    if not isolated:
        print("scripted_claude: no network namespace is available", file=sys.stderr)
    project.mkdir(parents=True, exist_ok=True)
    common: Json = {
        "cwd": project,
        "env": client_env(home, serve(model), args.env),
        "stdin": subprocess.DEVNULL,
        "start_new_session": True,
    }
    command = [
        os.path.abspath(claude),
        "-p",
        model.main["prompt"],
        "--output-format",
        "stream-json",
        "--verbose",
        *extra,
    ]
    with contextlib.ExitStack() as cleanup:
        if "server" in script:
            server = subprocess.Popen(script["server"], stdout=subprocess.PIPE, **common)
            cleanup.callback(stop, server)
            if not (server.stdout and server.stdout.readline()):
                sys.exit("scripted_claude: the script's server did not start")
        client = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **common
        )
        cleanup.callback(stop, client)
        try:
            stdout, stderr = client.communicate(timeout=args.timeout)
        except subprocess.TimeoutExpired:
            stop(client)
            stdout, stderr = client.communicate()
            stderr += f"scripted_claude: timed out after {args.timeout} s\n"
    events = [json.loads(line) for line in stdout.split("\n") if line.startswith("{") and line.endswith("}")]
    final: Json = next((e for e in reversed(events) if e.get("type") == "result"), {})
    calls = list(model.calls.values())
    print(
        json.dumps(
            {
                "exit_code": client.returncode,
                "isolated": isolated,
                "session_id": final.get("session_id"),
                "calls": calls,
                "reply": final.get("result"),
                "stderr": stderr,
                "permission_denials": final.get("permission_denials", []),
                "total_cost_usd": final.get("total_cost_usd"),
                "model_usage": final.get("modelUsage"),
                "system_events": [e for e in events if e.get("type") == "system"],
            },
            indent=2,
        )
    )
    return int(client.returncode != 0 or any(call["status"] == "no_result" for call in calls))


if __name__ == "__main__":
    sys.exit(main())

"""push_over_tls.py PD: has that binary send an entry to https://localhost, which takes a name lookup and TLS."""

import json
import ssl
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

bodies = []


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()


with tempfile.TemporaryDirectory() as folder:
    home = Path(folder)
    make_certificate = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
        " -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE"
    )
    subprocess.run(make_certificate.split(), cwd=home, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(home / "cert.pem", home / "key.pem")
    server = HTTPServer(("127.0.0.1", 0), Receiver)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    sink = {"type": "http", "url": f"https://localhost:{server.server_port}", "ca_file": "~/cert.pem"}
    (home / ".claude").mkdir()
    (home / ".claude/pd-rules.yaml").write_text(json.dumps({"sinks": [sink]}))
    event = {"session_id": "s", "hook_event_name": "PostToolUse", "tool_name": "Glob", "tool_input": {}}
    for args in (["hook"], ["sink", "push"]):
        subprocess.run([sys.argv[1], *args], input=json.dumps(event), text=True, env={"HOME": folder}, cwd=home, check=True)
    assert json.loads(bodies[0])["action"]["name"] == "Glob", bodies

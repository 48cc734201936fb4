"""Keeps a client under test from reaching any network but its own loopback."""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def isolate_network() -> bool:
    """Move this process to a network namespace with only loopback, if allowed."""
    if sys.platform != "linux":
        return False
    # own_machine.sh has made one. In a user namespace, root's files would seem to be nobody's.
    if os.environ.get("PD_TEST_IS_OFFLINE"):
        return True
    uid, gid, libc = os.geteuid(), os.getegid(), ctypes.CDLL(None)
    if libc.unshare(CLONE_NEWNET) != 0:
        # Try in a child first: some systems grant a user namespace in which
        # nothing can be configured, and there is no way back out of one.
        probe = ["unshare", "--map-root-user", "--net", "true"]
        if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True, check=False).returncode:
            return False
        if libc.unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0:
            return False
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    with socket.socket() as sock:
        fcntl.ioctl(sock, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return True

"""A real Postfix on loopback, with config and queue folders of its own. It needs root.

It looks nothing up in DNS, and all its mail, bounces included, goes to one loopback transport:

    with Sink() as sink, Postfix(sink.port, snippet="before-queue.cf", ports={10025: proxy, 10026: back}) as postfix:
        postfix.send(make_mail())
        [message] = sink.wait_for(1)
"""

import json
import os
import re
import shutil
import smtplib
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.tools import ROOT, free_port, require, require_root, wait_until

SNIPPETS = ROOT / "config/postfix"

_MAIN = {
    "compatibility_level": "3.6",
    "myhostname": "mx.example.org",
    "inet_interfaces": "127.0.0.1",
    "inet_protocols": "ipv4",
    "mynetworks": "127.0.0.0/8",
    "mydestination": "",
    "relay_domains": "static:all",
    "alias_maps": "",
    "alias_database": "",
    "local_transport": "$default_transport",
    "relay_transport": "$default_transport",
    "smtpd_peername_lookup": "no",
    "smtp_dns_support_level": "disabled",
    "lmtp_dns_support_level": "disabled",
    "smtpd_authorized_xclient_hosts": "127.0.0.0/8",
    "notify_classes": "",  # No reports to postmaster among the test's own mail.
    "in_flow_delay": "0",
    "smtpd_error_sleep_time": "0",
    "queue_run_delay": "1s",
    "minimal_backoff_time": "1s",
    "maximal_backoff_time": "2s",
    # Postfix's own edits are off, so that a test can compare bytes.
    "local_header_rewrite_clients": "",
    "message_drop_headers": "",
    "header_size_limit": "1000000",
}
_MASTER = """\
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
verify unix - - n - 1 verify
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
discard unix - - n - - discard
virtual unix - n n - - virtual
lmtp unix - - n - - lmtp
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
sink unix - - n - - smtp
  -o smtp_line_length_limit=0
  -o disable_mime_output_conversion=yes
"""
_FRONT = "smtp inet n - n - - smtpd\n"
_QUEUES = ("incoming", "active", "deferred", "hold", "maildrop")
_OTHER_FOLDERS = ("bounce", "corrupt", "defer", "flush", "private", "public", "saved", "trace")


class Postfix:
    """`port` stands for port 25, and `submission_port` for a second smtpd that has only main.cf's settings.

    sink_port  The loopback SMTP server that gets all mail. Without it, set a transport in `main`.
    snippet    A file in config/postfix, or a Path, with services for master.cf.
    ports      Replaces loopback ports in the snippet, `main` and `master`: {10025: free_port()}.
    main       More of main.cf, as a dict or as text. It overrides the settings above.
    master     More of master.cf.
    """

    def __init__(self, sink_port=None, *, snippet=None, ports=None, main="", master=""):
        require_root("Postfix starts as root")
        require("postfix")
        self.port, self.submission_port = free_port(), free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="postfix-"))  # Postfix's user cannot enter pytest's folders.
        self.folder.chmod(0o755)
        self._config, self._queue = self.folder / "config", self.folder / "queue"
        self._process = None
        self._make_folders()

        settings = _MAIN | {
            "queue_directory": self._queue,
            "data_directory": self.folder / "data",
            "maillog_file": self.folder / "log",
            "maillog_file_prefixes": self.folder,
            "default_transport": f"sink:[127.0.0.1]:{sink_port}" if sink_port else "error:no transport is set",
        }
        if isinstance(main, dict):
            settings, main = settings | main, ""
        overridden = re.findall(r"(?m)^(\w+) *=", main)
        main = "".join(f"{name} = {value}\n" for name, value in settings.items() if name not in overridden) + main
        services = ((SNIPPETS / snippet).read_text() if snippet else "") + master
        if not re.search(r"(?m)^smtp\s+inet", services):
            services = _FRONT + services
        services = re.sub(r"(?m)^smtp(?=\s+inet)", f"127.0.0.1:{self.port}", services)
        services = f"{_MASTER}127.0.0.1:{self.submission_port} inet n - n - - smtpd\n{services}"
        for name, text in (("main.cf", main), ("master.cf", services)):
            text = re.sub(r"(?<=:)\d+\b", lambda port: str((ports or {}).get(int(port[0]), port[0])), text)
            (self._config / name).write_text(text + "\n")
            _backdate(self._config / name)

    def start(self):
        master = Path(self.run("postconf", "-h", "daemon_directory").strip()) / "master"
        self._process = subprocess.Popen([master, "-c", self._config], start_new_session=True)
        wait_until(self._is_up, what="Postfix to start")
        return self

    def stop(self):
        """The queue stays, and `start` carries on with it."""
        if self._process:
            self._process.terminate()  # master passes the signal to its children.
            self._process.wait()
            self._process = None

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception):
        self.close()

    def connect(self, port=None, xclient=None):
        """An smtplib client after EHLO. `xclient="ADDR=192.0.2.1 LOGIN=alice"` makes it pose as that client."""
        client = smtplib.SMTP("127.0.0.1", port or self.port, local_hostname="client.example.com", timeout=120)
        client.ehlo()
        if xclient:
            assert client.docmd("XCLIENT", xclient)[0] == 220
            client.ehlo()
        return client

    def send(self, raw, sender="alice@example.com", recipients=("bob@example.org",), *, port=None, xclient=None):
        """The final reply as (code, text), or else the refusal of the sender or of the last recipient."""
        with self.connect(port, xclient) as client:
            code, text = client.docmd(f"MAIL FROM:<{sender}>")
            if code == 250:
                replies = [client.docmd(f"RCPT TO:<{recipient}>") for recipient in recipients]
                code, text = client.data(raw) if any(code == 250 for code, _ in replies) else replies[-1]
        return code, text.decode()

    def run(self, program, *arguments):
        """The output of postconf, postqueue or postsuper for this instance."""
        command = [require(program), "-c", self._config, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def queued(self):
        """A dict for each message in the queue, as `postqueue -j` gives it."""
        return [json.loads(line) for line in self.run("postqueue", "-j").splitlines()]

    def flush(self):
        self.run("postqueue", "-f")

    def wait_until_empty(self, seconds=60):
        """A message on the move between queues can escape one look, so it takes three in a row."""

        def is_empty():
            return not any(path.is_file() for name in _QUEUES for path in (self._queue / name).rglob("*"))

        wait_until(lambda: is_empty() and is_empty() and is_empty(), seconds, "Postfix's queue to empty")

    @property
    def log(self):
        path = self.folder / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def _make_folders(self):
        self._config.mkdir()
        (self._queue / "pid").mkdir(parents=True)
        for folder in [self.folder / "data", *(self._queue / name for name in _QUEUES + _OTHER_FOLDERS)]:
            folder.mkdir()
            shutil.chown(folder, "postfix", "postdrop")
            folder.chmod({"maildrop": 0o730, "public": 0o710}.get(folder.name, 0o700))

    def _is_up(self):
        assert self._process.poll() is None, f"Postfix did not start:\n{self.log}"
        with socket.socket() as probe:
            return "daemon started" in self.log and probe.connect_ex(("127.0.0.1", self.port)) == 0


def _backdate(path):
    """Each Postfix program sleeps until its config files are a second or two old."""
    then = path.stat().st_mtime - 60
    os.utime(path, (then, then))

"""A whole site for one route: Postfix, the daemon with a small state disk, a resolver and the final mailbox."""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from benchmarks.drills.mail import HOLD
from spamd.config import load_config
from tests.support.daemon import Daemon
from tests.support.dns import Dnsmasq
from tests.support.milter import milter_main
from tests.support.postfix import Postfix
from tests.support.sink import Sink
from tests.support.tools import CORPORA, free_port, require_root, run_spamd

ROUTES = ("before-queue", "after-queue", "milter")
RELAY_SECONDS = 1
_POSTFIX = """\
# It would wait a minute to replace a process that we killed.
service_throttle_time = 1s
# These two only save time.
max_use = 100000
smtp_connection_cache_destinations = static:all
"""


class Site(ExitStack):
    def __init__(self, folder, route, messages):
        super().__init__()
        self.route = route
        self.config_path, self.rules_path, self.state = folder / "spamd.yaml", folder / "rules.yaml", folder / "state"
        self.door_port, self.return_port, self.dns_port = free_port(), free_port(), free_port()
        self.resolver = self.enter_context(ExitStack())
        self._disk_bytes = 200 * 2**20 + 3000 * messages

    def start(self):
        self._mount(self.state, self._disk_bytes, "700")
        # No power is cut here, so Postfix's queue need not wait for a disk either.
        scratch = self._mount(Path(self.enter_context(tempfile.TemporaryDirectory())), 4 * self._disk_bytes, "755")
        self.enter_context(patch.object(tempfile, "tempdir", str(scratch)))
        # Each is one mapping in braces, so that no truncated copy is valid, and falls back on default addresses.
        self.rules_path.write_text(f"{{rules: [{{name: HOLD, phrase: {HOLD}, score: 100}}]}}\n")
        self.config_path.write_text(
            "{state_dir: state, workers: 2, hostname: filter.example.org, thresholds: {quarantine: 50, reject: 500},\n"
            f" dns: {{nameservers: ['127.0.0.1:{self.dns_port}'], timeout_seconds: 0.5}},\n {self._door()}}}\n"
        )
        self.config = load_config(self.config_path)
        self.run("retrain", "--index", CORPORA / "index")
        self.start_resolver()
        self.sink = self.enter_context(Sink())
        self.daemon = Daemon(self.config_path).start()
        self.callback(self.daemon.stop)
        if self.route == "milter":
            postfix = Postfix(self.sink.port, main=_POSTFIX + milter_main(self.door_port))
        else:
            ports = {10025: self.door_port, 10026: self.return_port}
            postfix = Postfix(self.sink.port, main=_POSTFIX, snippet=f"{self.route}.cf", ports=ports)
        self.postfix = self.enter_context(postfix)

    def start_resolver(self):
        self.resolver.enter_context(Dnsmasq(port=self.dns_port))

    def run(self, *arguments):
        return run_spamd(*arguments, "--config", self.config_path)

    def _mount(self, folder, size, mode):
        require_root("the drill mounts a tmpfs")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},mode={mode}", "drill", folder], check=True)
        self.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        return folder

    def _door(self):
        listen, relay = f"listen: '127.0.0.1:{self.door_port}'", f"relay: '127.0.0.1:{self.return_port}'"
        if self.route == "milter":
            return f"milter: {{{listen}}}, proxy: {{listen: off, {relay}}}"
        return f"proxy: {{{listen}, {relay}, mode: {self.route}, relay_seconds: {RELAY_SECONDS}}}"

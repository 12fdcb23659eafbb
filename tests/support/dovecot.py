"""A real Dovecot on loopback, run from the snippets in config/dovecot. It needs root.

Each of USERS has the password PASSWORD. Their mail belongs to MAIL_USER.
"""

import imaplib
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.server import ForegroundServer
from tests.support.tools import ROOT, free_port, require, require_root, wait_until

SNIPPETS = ROOT / "config/dovecot"
PASSWORD = "secret"
USERS = ("alice@example.org", "bob@example.org", "carol@example.org")
MAIL_USER = "nobody"

_CONFIG = """\
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
hostname = mx.example.org
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
disable_plaintext_auth = no
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = passwd-file
  args = {folder}/users
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
}}
service auth {{
  unix_listener postfix-auth {{
    user = postfix
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Papierkorb {{
    auto = create
    special_use = \\Trash
  }}
}}
!include conf.d/*.conf
"""


class Dovecot(ForegroundServer):
    """`spamd_port` is the spamc door's. Without it, the snippet that learns is left out."""

    def __init__(self, spamd_port=None):
        require_root("Dovecot starts as root")
        self._program = require("dovecot")
        self.port = free_port()
        self.folder = folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        folder.chmod(0o755)
        self.lmtp_socket, self.auth_socket = folder / "run/lmtp", folder / "run/postfix-auth"
        self._config = folder / "dovecot.conf"
        self._config.write_text(_CONFIG.format(folder=folder, port=self.port))
        self._install(spamd_port)
        (folder / "mail").mkdir()
        shutil.chown(folder / "mail", MAIL_USER)
        owner = pwd.getpwnam(MAIL_USER)
        lines = [f"{user}:{{PLAIN}}{PASSWORD}:{owner.pw_uid}:{owner.pw_gid}::{folder}/mail/{user}\n" for user in USERS]
        (folder / "users").write_text("".join(lines))

    def _install(self, spamd_port):
        """The steps of docs/dovecot.md, with our folder for /etc/dovecot."""
        shutil.copytree(SNIPPETS / "spamd", self.folder / "spamd")
        helper = self.folder / "spamd/bin/spamd-learn"
        helper.write_text(helper.read_text().replace("7830", str(spamd_port)))
        (self.folder / "conf.d").mkdir()
        for snippet in SNIPPETS.glob("*.conf" if spamd_port else "*junk.conf"):
            text = snippet.read_text().replace("/etc/dovecot", str(self.folder))
            (self.folder / "conf.d" / snippet.name).write_text(text)
        for script in self.folder.glob("spamd/*.sieve" if spamd_port else "spamd/junk.sieve"):
            subprocess.run([require("sievec"), "-c", self._config, script], check=True)

    def _command(self):
        return [self._program, "-F", "-c", self._config]

    def _wait_until_up(self):
        wait_until(self._is_up, what="Dovecot to start")

    def imap(self, user="bob@example.org"):
        """A client that has logged in."""
        client = imaplib.IMAP4("127.0.0.1", self.port, timeout=60)
        client.login(user, PASSWORD)
        return client

    def messages(self, mailbox, user="bob@example.org"):
        with self.imap(user) as client:
            _, [count] = client.select(mailbox, readonly=True)
            parts = client.fetch("1:*", "(BODY.PEEK[])")[1] if int(count) else []
        return [part[1] for part in parts if isinstance(part, tuple)]

    @property
    def log(self):
        path = self.folder / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def _is_up(self):
        assert self._process.poll() is None, f"Dovecot did not start:\n{self.log}"
        with socket.socket() as probe:
            return "starting up" in self.log and probe.connect_ex(("127.0.0.1", self.port)) == 0

"""The top level of spamd.yaml."""

import os
from pathlib import Path
from typing import Literal

from msgspec import UNSET, field
from msgspec.structs import force_setattr, replace

from spamd.config.antivirus import Antivirus
from spamd.config.database import DatabaseUrl
from spamd.config.digest import Digest
from spamd.config.doors import Console, Milter, Spamc
from spamd.config.greylisting import Greylisting
from spamd.config.limits import Limits
from spamd.config.model import Model
from spamd.config.outgoing import Outgoing
from spamd.config.policy import Recipient, Thresholds, check_subject_tag
from spamd.config.proxy import Proxy
from spamd.config.records import History, Quarantine
from spamd.config.senders import Authentication, Dns
from spamd.config.signing import DkimSigning
from spamd.config.training import Training
from spamd.config.values import LOOPBACK, Count, Days, Domain, Network, Section
from spamd.message.addresses import SenderPattern

SYSTEM_STATE = Path("/var/lib/spamd-filter")


def _default_state_dir() -> Path:
    if os.geteuid() == 0 or os.access(SYSTEM_STATE, os.W_OK):
        return SYSTEM_STATE
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "spamd-filter"


class Config(Section, frozen=True):
    state_dir: Path = field(default_factory=_default_state_dir)
    """Holds samples, models, history and quarantine. The default is `/var/lib/spamd-filter`, or
    `$XDG_STATE_HOME/spamd-filter` for a user who has no config file and cannot write there."""
    database: DatabaseUrl | None = None
    """A PostgreSQL database that several hosts share, such as `postgresql://spamd@db.example.org/spamd`. Without it,
    everything is kept in `state_dir`."""
    own_domains: tuple[Domain, ...] = ()
    """The domains of your site's addresses, with their subdomains. Outside mail that claims one without
    authentication is tagged, look-alikes of them score, and only they are signed."""
    protected_names: tuple[str, ...] = ()
    """People whose names outside senders may not borrow, as in `[Ada Example, "Bo Example <bo@example.net>"]`. An
    address after a name is an outside one that the person really uses."""
    rules: tuple[Path, ...] = ()
    """Rule files, or folders of them, added to the built-in rules. The default is `rules.yaml` and `rules.d` beside
    this file, where they exist."""
    builtin_rules: bool = True
    """False leaves only your own rules, GTUBE and the virus check, and by default no starter model."""
    thresholds: Thresholds = Thresholds()
    """Scores at which each action starts."""
    dry_run: bool = False
    """Log each verdict and report it in `X-Spam-Status`, but deliver everything as good mail."""
    subject_tag: str | None = None
    """Text such as `"[SPAM]"` to put before the subject of spam, or `off`. It breaks the sender's DKIM signature."""
    contact: str = "If this is a mistake, write to postmaster at this domain."
    """Ends every rejection, so that a good sender knows what to do."""
    recipients: dict[SenderPattern, Recipient] = field(default_factory=dict)
    """Settings for single recipients (`info@example.org`) or domains (`"@example.org"`)."""
    hostname: str = field(default_factory=lambda: os.uname().nodename)
    """Our name in greetings and in `Authentication-Results`. The default is the machine's name."""
    trusted_networks: tuple[Network, ...] = LOOPBACK
    """Your own mail servers. If the client is unknown or one of these, the first Received hop outside them counts."""
    workers: Literal["auto"] | Count = 1
    """Scanning processes. `auto` starts one for each core."""
    keep_messages_days: Days = 0
    """Keep a copy of every message this long, so that the console can explain and learn it. 0 keeps none."""
    limits: Limits = Limits()
    """Limits on clients and messages."""
    proxy: Proxy = Proxy()
    """The SMTP or LMTP proxy."""
    milter: Milter = Milter()
    """The milter. It is off unless `listen` is set."""
    spamc: Spamc = Spamc()
    """SpamAssassin's protocol, for spamc and Exim. It is off unless `listen` is set."""
    console: Console = Console()
    """The web console, HTTP API and metrics. They are off unless `listen` is set."""
    dns: Dns = Dns()
    """DNS queries, and block and allow lists."""
    authentication: Authentication = Authentication()
    """SPF, DKIM and DMARC."""
    antivirus: Antivirus = Antivirus()
    """The virus check. It is off unless `clamd` is set."""
    greylisting: Greylisting = Greylisting()
    """Greylisting. It is off by default."""
    outgoing: Outgoing = Outgoing()
    """Limits on mail from your own users and hosts."""
    dkim_signing: DkimSigning = DkimSigning()
    """Signing outgoing mail."""
    model: Model = Model()
    """The model."""
    training: Training = Training()
    """The sample store and model versions."""
    history: History = History()
    """The record of past verdicts."""
    quarantine: Quarantine = Quarantine()
    """Held mail. `thresholds.quarantine` turns it on."""
    digest: Digest = Digest()
    """A daily mail that tells each recipient what is held for them."""

    def __post_init__(self) -> None:
        for name in ("contact", "hostname"):
            if not getattr(self, name).strip().isprintable():
                raise ValueError(f"{name} must be one line of text")
        check_subject_tag(self.subject_tag)
        if self.model.starter is UNSET:
            force_setattr(self, "model", replace(self.model, starter=self.builtin_rules))

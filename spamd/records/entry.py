"""What is remembered of one message. Its text comes from the mail, so it is untrusted."""

import re
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spamd.base.finding import Finding
from spamd.base.verdict import Action, Verdict
from spamd.errors import SpamdError
from spamd.message.envelope import Envelope
from spamd.store.schema import storable

MAX_TEXT_CHARS = 400
DAY_SECONDS = 86400

Fate = Literal["delivered", "deferred", "refused", "answered", "held", "released", "deleted", "expired"]
FATES: tuple[Fate, ...] = get_args(Fate)
HELD_FATES = FATES[FATES.index("held") :]  # Of mail that is or was in quarantine.


class BadId(SpamdError):
    pass


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One message and its verdict."""

    id: str
    time: float
    """Seconds since 1970."""
    envelope: Envelope
    author: str
    subject: str
    size: int
    score: float
    required: float
    action: Action
    """It is `defer` whenever the sender was told to try again, whatever the score."""
    findings: tuple[Finding, ...]
    model: int | None
    client: str | None
    door: str = ""
    outcome: str = ""
    dry_run: bool = False
    fate: Fate | None = None
    """What became of it. `answered` means that the client only asked for the verdict."""
    reason: str = ""
    """What decided, if it was not the score."""
    threshold: float | None = None
    """The score at which the action starts."""
    outgoing: bool = False

    @property
    def sender(self) -> str:
        """The address that a reader would name."""
        return self.author or self.envelope.sender or ""

    @property
    def shown_score(self) -> str:
        return Verdict(action=self.action, score=self.score, required=self.required, findings=()).shown_score

    @property
    def queue_id(self) -> str:
        """Before the queue, a message gets its id only in the next hop's reply."""
        return self.envelope.queue_id or self.outcome.partition("queued as ")[2].partition(";")[0]


def make_entry(
    name: str,
    time: float,
    size: int,
    envelope: Envelope,
    verdict: Verdict,
    door: str = "",
    outcome: str = "",
    fate: Fate | None = None,
) -> Entry:
    return Entry(
        id=name,
        time=time,
        envelope=envelope,
        author=verdict.author[:MAX_TEXT_CHARS],
        subject=verdict.subject[:MAX_TEXT_CHARS],
        size=size,
        score=verdict.score,
        required=verdict.required,
        action="defer" if fate == "deferred" else verdict.action,
        findings=verdict.findings,
        model=verdict.model,
        client=verdict.client or envelope.client,
        door=door,
        outcome=outcome[:MAX_TEXT_CHARS],
        dry_run=verdict.dry_run,
        fate=fate,
        reason=verdict.reason[:MAX_TEXT_CHARS],
        threshold=verdict.threshold,
        outgoing=verdict.outgoing,
    )


def with_fate(entry: Entry) -> Entry:
    """For an entry that was recorded without one, as by 0.1.0, it follows from the replies."""
    classes = set(re.findall(r"(?:^|; )(\d)\d\d[ -]", entry.outcome))
    if entry.outcome.startswith("answered"):
        return replace(entry, fate="answered")
    if "2" in classes or entry.outcome in ("", "accepted", "held in quarantine"):
        return replace(entry, fate="held" if entry.action == "quarantine" and not entry.dry_run else "delivered")
    return replace(entry, fate="refused") if classes == {"5"} else replace(entry, fate="deferred", action="defer")


def parse_id(text: str) -> str:
    """An id is safe as a file name."""
    if not re.fullmatch("[0-9A-F]{12}", name := text.strip().upper()):
        raise BadId(f"{text[:40]!r} is not a message id, which is 12 letters and digits, such as 3FA91C07B2D4")
    return name


def to_json(value: object) -> bytes:
    """Bytes that were not UTF-8, as in an envelope, are spelled as escapes."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(_encodable(msgspec.to_builtins(value)))


def _encodable(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    return [_encodable(item) for item in value] if isinstance(value, list | tuple) else value

"""What `spamd history` and `spamd quarantine` share: the search options, and how entries are printed."""

import argparse
import sys
from collections.abc import Callable, Iterable

from spamd.base.printable import printable
from spamd.base.verdict import ACTIONS
from spamd.cli.output import local_time, print_table
from spamd.errors import SpamdError
from spamd.records.entry import FATES, Entry, to_json
from spamd.records.export import write_csv
from spamd.records.query import Query, parse_moment

DEFAULT_LIMIT = 50
_ADDRESS_CHARS, _SUBJECT_CHARS = 36, 60


def add_search_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="part of a subject, address, id or login; quote a phrase"
    )
    parser.add_argument("--sender", default="", metavar="TEXT", help="part of the envelope sender or From address")
    parser.add_argument("--recipient", default="", metavar="TEXT", help="part of a recipient")
    parser.add_argument("--subject", default="", metavar="TEXT", help="part of the subject")
    parser.add_argument("--queue-id", "--id", default="", metavar="ID", help="the mail server's queue id, or spamd's")
    parser.add_argument("--action", type=str.lower, choices=(*ACTIONS, "defer"))
    parser.add_argument("--fate", type=str.lower, choices=FATES, help="what became of the message")
    parser.add_argument("--login", default="", metavar="TEXT", help="part of the name under which the sender logged in")
    parser.add_argument("--rule", default="", metavar="NAME", help="a finding's name")
    parser.add_argument("--since", metavar="DATE", help="on or after this date, or date and time")
    parser.add_argument("--before", metavar="DATE", help="before it")
    parser.add_argument("--day", default="", metavar="DATE", help="on this day")
    parser.add_argument("--limit", type=int, metavar="N", help=f"default: {DEFAULT_LIMIT} in a table, else all; 0: all")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--explain", action="store_true", help="show each message's envelope and findings")
    form.add_argument("--json", action="store_true", help="print one line of JSON for each message")
    form.add_argument("--csv", action="store_true", help="print CSV")
    form.add_argument("--count", action="store_true", help="print only how many messages match")


def query_from(args: argparse.Namespace) -> Query:
    names = ("sender", "recipient", "subject", "queue_id", "action", "fate", "login", "rule", "day")
    query = Query(
        # The shell has taken the quotes off a phrase.
        text=" ".join(f'"{word}"' if " " in word and '"' not in word else word for word in args.words),
        **{name: getattr(args, name) for name in names},
        since=parse_moment(args.since) if args.since else None,
        before=parse_moment(args.before) if args.before else None,
    )
    query.span()  # A bad day is refused before anything is printed.
    return query


def limit_from(args: argparse.Namespace) -> int | None:
    if args.limit is None:
        return None if args.json or args.csv else DEFAULT_LIMIT
    if not 0 <= args.limit <= sys.maxsize:
        raise SpamdError("--limit takes a number of messages, or 0 for all")
    return args.limit or None


def print_entries(
    entries: Iterable[Entry], count: Callable[[], int], args: argparse.Namespace, when_empty: str
) -> None:
    if args.count:
        print(count())
        return
    if args.json:
        sys.stdout.buffer.writelines(to_json(entry) + b"\n" for entry in entries)
        return
    if args.csv:
        write_csv(entries, sys.stdout)
        return
    if not (shown := list(entries)):
        print(when_empty if query_from(args) == Query() else "No messages match.")
    elif args.explain:
        print("\n\n".join(map(explanation, shown)))
    else:
        print_table(["time", "id", "action", "fate", "score", "from", "to", "subject"], map(_row, shown))
    if args.limit is None and len(shown) == DEFAULT_LIMIT and (total := count()) > DEFAULT_LIMIT:
        print(f"These are the newest {DEFAULT_LIMIT} of {total:,}; --limit 0 shows all.", file=sys.stderr)


def explanation(entry: Entry) -> str:
    envelope = entry.envelope
    starts = f"spam starts at {entry.required:g}"
    if entry.threshold is not None and entry.action in ("quarantine", "reject"):
        starts += f", {entry.action} at {entry.threshold:g}"
    facts = {
        "Id": entry.id,
        "Time": local_time(entry.time),
        "From": entry.author,
        "Sender": "<>" if envelope.sender == "" else envelope.sender,
        "To": ", ".join(envelope.recipients),
        "Subject": entry.subject,
        "Client": entry.client,
        "Login": envelope.login,
        "Queue id": entry.queue_id,
        "Outcome": entry.outcome,
        "Fate": entry.fate,
        "Model": entry.model,
        "Verdict": f"{_action(entry)}, {entry.shown_score} points ({starts})",
        "Reason": entry.reason,
    }
    lines = [f"{name + ':':<10}{value}" for name, value in facts.items() if value]
    lines += [f"{finding.score:+8.1f}  {finding.name}  {finding.detail}".rstrip() for finding in entry.findings]
    return "\n".join(map(printable, lines))


def _row(entry: Entry) -> list[str]:
    first, *others = entry.envelope.recipients or ("-",)
    return [
        *(local_time(entry.time), entry.id, _action(entry), entry.fate or "", entry.shown_score),
        _cut(entry.sender or "-", _ADDRESS_CHARS),
        _cut(first, _ADDRESS_CHARS) + (f" +{len(others)}" if others else ""),
        _cut(entry.subject, _SUBJECT_CHARS),
    ]


def _action(entry: Entry) -> str:
    return f"{entry.action} (dry run)" if entry.dry_run else entry.action


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."

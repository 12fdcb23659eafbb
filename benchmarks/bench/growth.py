"""Time and memory for messages of 1 KB to 25 MB."""

from benchmarks.bench import clients, made_up
from benchmarks.bench.load import serving
from benchmarks.bench.tables import duration, print_table, size_text
from benchmarks.bench.usage import SPAMD, run

SIZES = (10**3, 10**4, 10**5, 10**6, 10**7, 25 * 10**6)
KINDS = {"Text": made_up.text_mail, "HTML": made_up.html_mail, "Attachment": made_up.attachment_mail}
BYTES_PER_ROUND, MAX_MESSAGES_PER_ROUND = 5 * 10**6, 100


def report(corpus, options):
    words, config, rows = made_up.words_of(corpus), corpus.new_config(), []
    path = config.with_name("message.eml")
    with serving(corpus, clients.AfterQueue) as door:
        for kind, make in KINDS.items():
            for size in (size for size in SIZES if size <= SIZES[-1] * options.scale):
                raw = make(words, size)
                repeats = options.rounds * min(max(BYTES_PER_ROUND // size, 1), MAX_MESSAGES_PER_ROUND)
                cut_short, before = door.daemon.log.count("SCAN_INCOMPLETE"), door.cpu_seconds()
                door.send(door.encode([raw]) * repeats)
                cost = (door.cpu_seconds() - before) / repeats
                cut_short = door.daemon.log.count("SCAN_INCOMPLETE") - cut_short
                path.write_bytes(raw)
                peak = run(*SPAMD, "check", "--config", config, path).peak_mb
                whole = f"**no**: {cut_short} of {repeats} hit a limit" if cut_short else "yes"
                rows.append(
                    [kind, size_text(size), duration(cost), f"{cost * 1e9 / len(raw):,.1f} µs", f"{peak:.0f} MB", whole]
                )
    heading = ["Message", "Size", "SMTP hop", "For each KB", "Peak memory of `check`", "Scanned whole"]
    print_table("Growth with message size", heading, rows)

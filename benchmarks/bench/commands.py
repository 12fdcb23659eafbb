"""`learn`, `evaluate`, `text` and reloads, on small and large inputs."""

import time
from statistics import median

from benchmarks.bench import clients
from benchmarks.bench.load import serving
from benchmarks.bench.long_lists import ENTRIES, PHRASES, write_long_lists
from benchmarks.bench.tables import duration, print_table
from benchmarks.bench.usage import SPAMD, BenchError, run

SMALL, LARGE, MANY_CORRECTIONS = 200, 5000, 200


def report(corpus, options):
    rows = [*_learn_rows(corpus)]
    for most in (SMALL, LARGE):
        rows += _corpus_rows(corpus, corpus.spread(most))
    heading = ["Command", "Messages", "CPU time", "Elapsed", "Peak memory"]
    print_table(f"Other commands: {corpus.name}", heading, rows)
    print_table("Reloads", ["Rules", "CPU time", "Elapsed"], _reload_rows(corpus, options.rounds))


def _row(name, count, *arguments):
    usage = run(*SPAMD, *arguments)
    return [f"`{name}`", f"{count:,}", duration(usage.cpu_seconds), duration(usage.seconds), f"{usage.peak_mb:.0f} MB"]


def _learn_rows(corpus):
    ham = [entry.path for entry in corpus.second_half if entry.label == "ham"]
    for paths in (ham[:1], ham[:MANY_CORRECTIONS]):
        yield _row("learn", len(paths), "learn", "--config", corpus.new_config(), "--ham", *paths)


def _corpus_rows(corpus, entries):
    config, index, count = corpus.new_config(trained=False), corpus.write_index(entries), len(entries)
    model = index.with_name("text.model")
    for protocol in ("split", "online", "cv"):
        arguments = ("evaluate", "--config", config, "--index", index, "--protocol", protocol)
        yield _row(f"evaluate --protocol {protocol}", count, *arguments)
    yield _row("text train", count, "text", "train", "--index", index, "--model", model)
    yield _row("text predict", count, "text", "predict", "--model", model, *(entry.path for entry in entries))


def _reload_rows(corpus, rounds):
    with serving(corpus, clients.BeforeQueue) as door:
        daemon = door.daemon

        def row(name):
            costs = []
            for _ in range(rounds):
                before, started = door.cpu_seconds(), time.perf_counter()
                daemon.reload()
                costs.append((door.cpu_seconds() - before, time.perf_counter() - started))
            return [name, *(duration(median(column)) for column in zip(*costs, strict=True))]

        rows = [row("Built-in rules alone")]
        write_long_lists(corpus, daemon.config.parent)
        daemon.wait_for_log("reloaded config and rules", count=rounds + 1)
        rows.append(row(f"With {ENTRIES:,} list entries and {PHRASES:,} phrases"))
        if "keeping the last good one" in daemon.log:
            raise BenchError(f"the daemon refused a reload:\n{daemon.log[-2000:]}")
    return rows

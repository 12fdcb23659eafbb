"""Inputs of any size, made from a corpus's own words."""

import base64
import random
import re
import textwrap

from benchmarks.bench.corpus import read_all
from tests.support.tools import make_mail

_WORDS_PER_LINE = 10


def words_of(corpus):
    """In their order, so common words are common here too."""
    text = b" ".join(raw[-4000:] for raw in read_all(corpus.first_half[:1000])).decode("latin-1")
    return re.findall(r"(?<= )[a-z]{2,12}(?= )", text)


def text_mail(words, size):
    return make_mail(_fill(words, size, lambda line, _: line))


def html_mail(words, size):
    def row(line, number):
        link = f'<a href="https://www.example.com/{number}">more</a>' if number % 10 == 0 else ""
        return f'<tr><td style="color:#333333">{line} {link}</td></tr>'

    return make_mail(f"<html><body><table>{_fill(words, size, row)}</table></body></html>", content_type="text/html")


def attachment_mail(words, size):
    attachment = base64.encodebytes(random.Random(0).randbytes(size * 57 // 78)).decode()
    parts = textwrap.dedent(f"""\
        --part
        Content-Type: text/plain

        {" ".join(words[:_WORDS_PER_LINE])}
        --part
        Content-Type: application/pdf; name="report.pdf"
        Content-Transfer-Encoding: base64

        """)
    return make_mail(f"{parts}{attachment}--part--", content_type="multipart/mixed; boundary=part")


def _fill(words, size, dress):
    chance, lines = random.Random(0), []
    while size > 0:
        lines.append(dress(" ".join(chance.choices(words, k=_WORDS_PER_LINE)), len(lines)))
        size -= len(lines[-1]) + 2
    return "\n".join(lines)


def write_mailboxes(corpus, count, folder):
    """`count` distinct samples in two mboxes: the corpus over and over, each copy with its own id and some new words.

    Returns the options that give them to `retrain`.
    """
    chance = random.Random(0)
    messages = [
        re.sub(rb"\AFrom [^\n]*\n", b"", raw).replace(b"\nFrom ", b"\n>From ") for raw in read_all(corpus.entries)
    ]
    with (folder / "ham").open("wb") as ham, (folder / "spam").open("wb") as spam:
        for number in range(count):
            place = number * len(messages) // count
            new_words = base64.b32encode(chance.randbytes(100)).lower().replace(b"a", b" ").replace(b"b", b" ")
            (spam if corpus.entries[place].label == "spam" else ham).write(
                b"From alice@example.com Mon Jan  5 10:00:00 2026\nMessage-ID: <%d@example.com>\n%b\n%b\n\n"
                % (number, messages[place], new_words)
            )
    return ["--ham", folder / "ham", "--spam", folder / "spam"]

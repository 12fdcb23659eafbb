"""A program is seen however it is packed or named, and what cannot be seen into is no way past a block."""

import binascii
import bz2
import gzip
import io
import lzma
import random
import zipfile

import pytest
import zstandard

from spamd.config import load_config
from spamd.message import mime
from spamd.rules.traits import attachments as traits
from spamd.sandbox.readers import walk
from spamd.scan.scanner import Scanner
from tests.support import files
from tests.support.files import PROGRAM, by_bsdtar, mail_of, part, rar, tarred, zipped
from tests.support.tools import make_mail

BLOCK = "rules:\n  - {name: NO_PROGRAMS, trait: may_hold_program, action: reject}\n"
INSIDE = {"readme.txt": b"Hello", "holiday.jpg": PROGRAM}
PACKERS = {
    "zip": zipped,
    "zip with bzip2": lambda inside: zipped(inside, zipfile.ZIP_BZIP2),
    "zip cut short": lambda inside: zipped(inside)[:-22],
    "zip after junk": lambda inside: b"\1junk" * 50 + zipped(inside),
    "zip before another": lambda inside: zipped(inside) + zipped({"decoy.txt": b"Hello"}),
    "7z": lambda inside: by_bsdtar(inside, "--format=7zip"),
    "iso": lambda inside: by_bsdtar(inside, "--format=iso9660"),
    "rar": rar,
    "tar": tarred,
    "tar.gz": lambda inside: tarred(inside, "gz"),
    "tar.bz2": lambda inside: bz2.compress(tarred(inside)),
    "tar.xz": lambda inside: lzma.compress(tarred(inside)),
    "tar.zst": lambda inside: zstandard.compress(tarred(inside)),
    "tnef": files.tnef,
    "nested": lambda inside: files.tnef({"a": rar({"b": gzip.compress(zipped(inside))})}),
    "eml in zip": lambda inside: zipped({"a.eml": mail_of(*[part(*file) for file in inside.items()])}),
    "office": lambda inside: files.docx(more=inside),
    "pdf": lambda inside: files.pdf(embedded=[*inside.items()][-1]),
    "rtf": lambda inside: files.rtf(package=files.packaged(*[*inside.items()][-1])),
    "ole": lambda inside: files.compound({"\1Ole10Native": bytes(4) + files.packaged(*[*inside.items()][-1])}),
}


def nested(levels):
    data = PROGRAM
    for _ in range(levels):
        data = zipped({"a": data})
    return data


@pytest.mark.parametrize("packing", PACKERS)
def test_names_and_real_types_inside(opened, packing):
    message = opened({"files.zip": PACKERS[packing](INSIDE)})
    assert ("holiday.jpg", "program/exe") in [(file.name, file.real_type) for file in message.attachments]
    assert not traits.may_hold_program(opened({"files.zip": PACKERS[packing]({"readme.txt": b"Hello"})}))


def test_an_image_is_known_by_its_bytes_and_names_keep_their_letters(opened):
    outer, inner = opened({"scan.dat": by_bsdtar({"Счёт.vbs": b"rem"}, "--format=iso9660")}).attachments
    assert (outer.real_type, inner.name, inner.inside) == ("disk/iso", "Счёт.vbs", "scan.dat")


def test_gzip_is_judged_by_both_its_names(opened):
    with gzip.GzipFile("report.js", "w", fileobj=(buffer := io.BytesIO())) as file:
        file.write(b"x")
    assert traits.program_attached(opened({"a.txt.gz": buffer.getvalue()})) == "report.js"
    assert traits.program_attached(opened({"a.bat.gz": buffer.getvalue().replace(b".js", b".tx")})) == "a.bat"


def test_encryption_is_told(opened):
    locked = by_bsdtar(INSIDE, "--format=zip", "--options=zip:encryption=aes256", "--passphrase=1234")
    for data in (locked, rar(INSIDE, file_flags=4), rar(INSIDE, archive_flags=0x80)):
        message = opened({"a.zip": zipped({"inner": data})})
        assert traits.encrypted_archive(message) == "a.zip/inner"
    assert "holiday.jpg" in [file.name for file in opened({"a.zip": locked}).attachments]
    message = opened({"pay.docx": files.compound({"EncryptedPackage": b"x"})})
    assert traits.encrypted_document(message) and not traits.may_hold_program(message)


def test_macros_are_told_whatever_the_name(opened):
    for data in (files.docx(more={"word/vbaProject.bin": b"x"}), files.compound({"_VBA_PROJECT": b"x"})):
        assert traits.office_macros(opened({"a.doc": data})) == "a.doc"
    message = opened({"a.docx": files.docx("Hello")})
    assert not traits.office_macros(message) and len(message.attachments) == 1


UUENCODED = b"Hello\nbegin 644 a.jpg\n" + binascii.b2a_uu(PROGRAM[:45]) + binascii.b2a_uu(PROGRAM[45:]) + b"`\nend\n"
DEEP = b"".join(b"Content-Type: multipart/mixed; boundary=%dx\n\n--%dx\n" % (n, n) for n in range(mime.MAX_DEPTH + 5))
PACKED = part("a.zip", zipped(INSIDE))


@pytest.mark.parametrize(
    "raw",
    [
        mail_of(part("a.txt", PROGRAM, "text/plain")),
        mail_of(part("a.js. ", b"x")),
        mail_of(part("a.dat", zipped({"META-INF/MANIFEST.MF": b""}))),
        mail_of(part("a.jpg", PROGRAM).replace(b"\r\n\r\n", b"\r\n\r\n" + b" " * 9000)),
        mail_of(part("", mail_of(PACKED), "message/rfc822")),
        mail_of(part("a.html", b'<a href="data:x;base64,%b">' % binascii.b2a_base64(zipped(INSIDE)))),
        make_mail(UUENCODED),
        mail_of(*[b"\r\nx"] * (mime.MAX_PARTS + 5), PACKED),
        mail_of(DEEP + PACKED),
        mail_of(part("", b"<table><tr><td><b id=1>" * 200_000, "text/html"), PACKED),
    ],
    ids=range(10),
)
def test_no_disguise_or_padding_hides_a_program(make_scanner, raw):
    scanner = make_scanner(BLOCK.replace("may_hold_program", "program_attached"), "limits: {scan_seconds: 0.3}")
    assert scanner.scan(raw).action == "reject"


@pytest.mark.parametrize(
    "make",
    [
        lambda: nested(walk.MAX_DEPTH + 1),
        lambda: zipped({str(number): b"" for number in range(walk.MAX_FILES + 1)} | INSIDE),
        lambda: gzip.compress(b"PK\3\4") + gzip.compress(bytes(2**20)) * 2000,
        lambda: rar(INSIDE)[:40],
    ],
    ids=["depth", "count", "size", "damage"],
)
def test_a_limit_costs_one_attachment_and_is_no_way_past_a_block(make_scanner, make):
    scanner = make_scanner(BLOCK + "  - {name: WORDS, phrase: lure, score: 1}\n")
    verdict = scanner.scan(mail_of(part("bad", make()), part("a.pdf", files.pdf("lure"))))
    assert (verdict.action, {finding.name for finding in verdict.findings}) == ("reject", {"NO_PROGRAMS", "WORDS"})


def test_the_files_behind_a_bomb_are_still_opened(opened):
    bomb = gzip.compress(b"%PDF-") + gzip.compress(bytes(2**20)) * 200
    message = opened({"a.zip": zipped({"bomb": bomb, "b.zip": zipped(INSIDE)})})
    assert traits.program_attached(message) == "holiday.jpg"


@pytest.fixture
def scanner(write_config):
    return Scanner.load(load_config(write_config("model: {starter: false}", BLOCK)))


@pytest.mark.parametrize(
    ("data", "rules"),
    [
        (zipped(INSIDE), {"PROGRAM_ATTACHED", "DOUBLE_EXTENSION"}),
        (rar(INSIDE, file_flags=4), {"ENCRYPTED_ARCHIVE"}),
        (rar(INSIDE)[:40], {"ATTACHMENT_NOT_OPENED"}),
        (files.docx(more={"word/vbaProject.bin": b"x"}), {"OFFICE_MACROS"}),
    ],
    ids=range(4),
)
def test_built_in_rules_name_what_was_found(scanner, data, rules):
    assert rules <= {finding.name for finding in scanner.scan(mail_of(part("a.dat", data))).findings}


def test_ordinary_files_pass_the_block_and_the_built_in_rules(scanner):
    attached = {
        "example.com!example.org!1!2.xml.gz": gzip.compress(b"<?xml version='1.0'?><feedback>fail</feedback>"),
        "Invoice 12.pdf": files.pdf("Invoice 12. Payment is due in 14 days.", "https://example.com/pay"),
        "cut short.pdf": b"%PDF-1.4\n1 0 obj",
        "About example.com": b"Notes",
    }
    plain = {finding.name for finding in scanner.scan(mail_of()).findings}
    for file in attached.items():
        assert {finding.name for finding in scanner.scan(mail_of(part(*file))).findings if finding.score > 0.1} <= plain


def test_a_uuencoded_archive_past_the_limit_hides_no_program(make_scanner, monkeypatch):
    monkeypatch.setattr(mime, "MAX_UUENCODED_BYTES", 10_000)
    packed = zipped({"padding.bin": random.Random(0).randbytes(20_000), **INSIDE})
    lines = b"".join(binascii.b2a_uu(packed[start : start + 45]) for start in range(0, len(packed), 45))
    assert make_scanner(BLOCK).scan(make_mail(b"Hello\nbegin 644 a.zip\n%b`\nend\n" % lines)).action == "reject"

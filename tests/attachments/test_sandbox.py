"""The helper's confinement and its failures."""

import os
import sys

import pytest

from spamd.config import load_config
from spamd.rules.traits import attachments as traits
from spamd.sandbox import attachments
from spamd.sandbox.helpers import Helpers
from tests.attachments import in_helper
from tests.support import files


@pytest.mark.parametrize(("step", "mark"), [("members", "unlisted"), ("read", "unread")])
@pytest.mark.parametrize("failure", ["crash", "loop"])
def test_a_failure_costs_only_that_attachment(opened, monkeypatch, step, mark, failure):
    helpers = Helpers(setup=getattr(in_helper, f"break_{step}"))
    monkeypatch.setattr(attachments, "confined", helpers)
    monkeypatch.setattr(attachments, "ALLOWANCE", attachments.ALLOWANCE._replace(cpu_seconds=0.5))
    packed = files.zipped({"a.exe": b"x"})
    message = opened({"a.pdf": files.pdf("first"), "b.pdf": b"%PDF-" + failure.encode(), "c.zip": packed})
    assert message.marks == [(mark, "document/pdf", "b.pdf")]
    assert "first" in message.text and traits.program_attached(message) == "a.exe"


def test_no_helper_is_our_own_trouble(opened, monkeypatch):
    monkeypatch.setattr(attachments, "confined", Helpers())
    monkeypatch.setattr(sys, "executable", os.devnull)
    with pytest.raises(OSError):
        opened({"a.pdf": files.pdf()})


def test_a_missing_library_is_our_own_trouble(opened, monkeypatch):
    helpers = Helpers(setup=in_helper.hide_pdfium)
    monkeypatch.setattr(attachments, "confined", helpers)
    with pytest.raises(OSError, match="pypdfium2"):
        opened({"a.zip": files.zipped({"a.pdf": files.pdf()})})


def test_a_confined_helper_only_computes(write_config):
    config = load_config(write_config())
    config.state_dir.mkdir()
    if problem := attachments.sandbox_problem(config):
        pytest.skip(problem)
    for name in ("note", "spare"):
        (config.state_dir / name).write_text("x")
    arguments = in_helper.possible, str(config.state_dir)
    assert Helpers(setup=in_helper.confined).call(*arguments, allowance=attachments.ALLOWANCE) == []
    assert len(Helpers().call(*arguments, allowance=attachments.ALLOWANCE)) == 6


def test_doctor_is_told_when_nothing_confines(write_config, monkeypatch):
    monkeypatch.setattr(attachments, "confined", Helpers())
    assert "use the network and read the state folder" in attachments.sandbox_problem(load_config(write_config()))

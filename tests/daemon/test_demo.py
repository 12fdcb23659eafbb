import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.tools import CORPORA, GTUBE, ROOT, free_port, make_mail, wait_until

COMMAND = [sys.executable, "config/demo/run.py"]


@pytest.fixture
def port(tmp_path):
    """Copies the demo into `tmp_path`, on a port of its own."""
    shutil.copytree(ROOT / "config/demo", tmp_path / "config/demo")
    (tmp_path / "corpora").symlink_to(CORPORA)
    config, port = tmp_path / "config/demo/spamd.yaml", free_port()
    config.write_text(config.read_text().replace(":10025", f":{port}"))
    return port


def test_the_demo_accepts_tags_and_rejects_each_time(tmp_path, port):
    output = tmp_path / "output"
    (tmp_path / "more.eml").write_bytes(make_mail(GTUBE))
    for run in (1, 2):
        with output.open("w") as file:
            demo = subprocess.Popen(COMMAND, cwd=tmp_path, stdout=file, stderr=file, start_new_session=True)
        try:
            wait_until(lambda demo=demo: "Ctrl-C" in output.read_text() or demo.poll() is not None, 120)
            text = output.read_text()
            assert re.findall(r"action=(\w+) model=\d", text) == ["accept", "tag", "reject"], text
            assert "Offers a banner exchange" in text
            more = subprocess.run([*COMMAND, "more.eml"], cwd=tmp_path, capture_output=True, text=True)
            assert "The proxy answered: 5" in more.stdout
        finally:
            if demo.poll() is None:
                os.killpg(demo.pid, signal.SIGINT)
        assert demo.wait(30) == 0
        assert "Traceback" not in output.read_text()
        assert len(list(tmp_path.glob(".demo/Maildir/new/*"))) == 2 * run


def test_the_demo_says_that_its_port_is_taken(tmp_path, port):
    with socket.create_server(("127.0.0.1", port)):
        done = subprocess.run(COMMAND, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "the address is in use" in done.stderr
    assert "config/demo/spamd.yaml" in done.stderr

import pytest

from spamd.config import load_config
from spamd.errors import SpamdError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rules: ~no-such-user/rules.yaml", "no home folder ~no-such-user"),
        ('rules: "a\\0b"', "expected a path"),
        ("proxy: {relay: 'maildir:~no-such-user/Maildir'}", "expected a next hop"),
        ("milter: {listen: 'unix:'}", "expected a path"),
    ],
)
def test_an_unusable_path_is_named_with_its_line(write_config, text, cause):
    with pytest.raises(SpamdError, match=rf"spamd.yaml:\d+: .*{cause}"):
        load_config(write_config(text))

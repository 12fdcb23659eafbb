import pytest

from tests.support.console import SETTINGS, running_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    settings = f"{SETTINGS}workers: 2\nkeep_messages_days: 1\nlimits: {{message_size: 1MB}}"
    with running_site(tmp_path_factory.mktemp("site"), settings) as site:
        yield site

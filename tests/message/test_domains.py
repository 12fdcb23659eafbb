import pytest

from spamd.message.domains import organisation


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("mail.example.co.uk", "example.co.uk"),
        ("a.b.example.com", "example.com"),
        ("shop.github.io", "shop.github.io"),
        ("www.xn--fiq228c.xn--55qx5d.cn", "xn--fiq228c.xn--55qx5d.cn"),
        ("www.xn--.example.com", "example.com"),
        ("co.uk", "co.uk"),
        ("192.0.2.1", "192.0.2.1"),
    ],
)
def test_organisation(host, site):
    assert organisation(host) == site

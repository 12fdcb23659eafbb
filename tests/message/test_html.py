import pytest

from spamd.message import html
from spamd.message.links import host_of
from spamd.message.parse import parse
from tests.support.tools import make_mail


def read(source):
    return parse(make_mail(source, content_type="text/html; charset=utf-8"))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("V<b>ia</b>g<!-- x --><x>r</x>a", "Viagra"),
        ("<p>one</p><p>two<br>three</p><table><tr><td><b>four</b></td><TD>five", "one two three four five"),
        ("<title>no</title><style>p{}</style><script>no</script>caf&eacute;&nbsp;&#65;", "café A"),
        ('<td style="font-size:0"><div style="font-size:14px">shown</div></td>', "shown"),
        ('<table bgcolor="#003366"><tr><td><a style="color:#fff">shown</a></table>', "shown"),
        ('<style>.a{background:#000}</style><p class=a><font color="white">shown</font>', "shown"),
        ("<style>@media (max-width:400px){.a{display:none}}</style><p class=a>shown", "shown"),
        ("<style>.a{display:none}@media screen{.a{display:block}}</style><p class=a>shown", "shown"),
        ('<body style="display:none">shown', "shown"),
        ("<frameset></frameset>shown", "shown"),
    ],
)
def test_visible_text(source, text):
    message = read(source)
    assert (message.text, message.hidden_text) == (text, "")


@pytest.mark.parametrize(
    "start",
    [
        '<span style="DISPLAY : none !important">',
        "<span hidden>",
        '<span style="visibility:hidden">',
        '<span style="font-size:0px">',
        '<span style="opacity:0">',
        '<span style="max-height:0;overflow:hidden">',
        '<span style="position:absolute;left:-9999px">',
        '<span style="color:rgb(255, 255, 254)">',
        '<span style="color:#123;background:#112233">',
        '<font color="#FFFFFF"><span>',
        '<style>.x, .y {display: none}</style><span class="y">',
    ],
)
def test_hidden_text_is_told_apart(start):
    message = read(f"<p>via{start}salt</span></font>gra")
    assert (message.text, message.hidden_text) == ("viagra", "salt")


def test_links_and_images():
    message = read('<a href=" https://Evil.example/x?a=1&amp;b "><b>bank</b>.example</a> <img src=p.gif width=1>')
    assert message.links == [("https://Evil.example/x?a=1&b", "evil.example", "bank.example")]
    assert message.images == [("p.gif", True)]


def test_links_in_plain_text():
    links = parse(make_mail("See (HTTPS://a.example/x), www.b.example. Or http://c.example/。好")).links
    assert {link.url for link in links} == {"HTTPS://a.example/x", "www.b.example", "http://c.example/"}


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://bank.example@evil.example:8443/", "evil.example"),
        ("https://evil.example\\@bank.example/", "evil.example"),
        ("http://%65vil.example./", "evil.example"),
        ("http://[2001:db8::1]/", "[2001:db8::1]"),
        ("mailto:a@example.com", ""),
    ],
)
def test_host_is_where_a_browser_goes(url, host):
    assert host_of(url) == host


def test_long_documents_lose_no_words():
    words = [f"w{number}" for number in range(30_000)]
    assert read("".join(f"<p>{word}" for word in words)).text.split() == words
    assert read(" ".join(words)).text.split() == words


def test_text_past_the_tag_limit_is_still_read():
    message = read("<div>" * (html.MAX_TAGS + 5000) + "needle")
    assert (message.text.strip(), message.defects) == ("needle", set())


def test_unclosed_formatting_is_not_copied_into_each_paragraph():
    assert len(read('<p><a href="https://a.example/">' + "<p>x" * 500).links) == 1

import pytest

from tests.support.tools import GTUBE, make_mail

HTML = {"content_type": "text/html; charset=utf-8"}


@pytest.fixture
def hits(make_scanner):
    def check(condition, mail):
        verdict = make_scanner(f"rules: [{{name: R, score: 1, {condition}}}]").scan(mail)
        assert {finding.name for finding in verdict.findings} <= {"R"}
        return bool(verdict.findings)

    return check


@pytest.mark.parametrize(
    ("phrase", "mail", "expected"),
    [
        ("have been selected", make_mail("You HAVE  been\nselected!"), True),
        ("have been selected", make_mail(subject="have been selected"), True),
        ("have been selected", make_mail("have be<b>en</b> sel\u200bected", **HTML), True),
        ("have been selected", make_mail("ｈａｖｅ ｂｅｅｎ ｓｅｌｅｃｔｅｄ"), True),
        ("have been selected", make_mail("behave been selected"), False),
        ("have been selected", make_mail("have been. Selected"), False),
        ("have been selected", make_mail("selected", subject="have been"), False),
        ("have been selected", make_mail("<p hidden>have been selected", **HTML), False),
        ("cialis", make_mail("a specialist"), False),
        ("приз", make_mail("сюрприз"), False),
        ("代开发票", make_mail("本公司可代 开\n发票优惠"), True),
        ("$$$", make_mail("earn$$$now"), True),
        ("no", make_mail("No."), True),
        ("1.10", make_mail("version 1.10"), True),
        ("1.10", make_mail("version 1.1"), False),
        ("far needle", make_mail("x" * 65_530 + " far needle"), True),
        ("far needle", make_mail("hay " * 500_000 + "far needle"), True),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_phrases(hits, phrase, mail, expected):
    assert hits(f"phrase: {phrase}", mail) is expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (r"regex: 'win \d+$'", True),
        (r"regex: '(?-i)win'", False),
        ("regex: '^bulk', in: header:X-Mailer", True),
        ("regex: '.', in: header:X-Absent", False),
        ("regex: '^x-mailer: bulk', in: headers", True),
        (r"regex: '\.top/', in: link", True),
        ("phrase: win, in: subject", False),
        ("phrase: cash, min_count: 3", True),
        ("phrase: cash, min_count: 4", False),
        ("phrase: [cash, win], min_count: 4", True),
        ("regex: 'c.sh', min_count: 4", False),
        ("regex: 'cafe', folded: true", True),
        ("all: [{phrase: win}, {phrase: cash}]", True),
        ("all: [{phrase: win}, {phrase: absent}]", False),
        ("any: [{phrase: absent}, {regex: cash}]", True),
        ("any: [{phrase: absent}, {phrase: win}, {phrase: cash}], at_least: 2", True),
        ("any: [{phrase: absent}, {phrase: win}, {phrase: gone}], at_least: 2", False),
        ("phrase: win, not: {phrase: cash}", False),
        ("not: {phrase: absent}", True),
        ("in: subject, any: [{phrase: win}]", False),
        ("trait: link_at_foot", True),
    ],
)
def test_conditions(hits, condition, expected):
    mail = make_mail("WIN 100\ncash, cash café\nhttp://a.top/x", subject="Cash", x_mailer="Bulk 3")
    assert hits(condition, mail) is expected


def test_link_at_the_top_is_not_at_the_foot(hits):
    assert not hits("trait: link_at_foot", make_mail("http://a.example/ " + "and then some words " * 5))


def test_plain_copy_of_the_html_does_not_double_a_count(hits):
    body = "--b\n\ncash cash\n--b\nContent-Type: text/html\n\ncash cash\n--b--"
    mail = make_mail(body, content_type="multipart/alternative; boundary=b")
    assert hits("phrase: cash, min_count: 2", mail)
    assert not hits("phrase: cash, min_count: 3", mail)


def test_rules_build_on_rules_and_only_scored_ones_are_reported(make_scanner):
    rules = "rules: [{name: _MONEY, phrase: cash}, {name: BOTH, rule: _MONEY, phrase: now, score: 2.5}]"
    verdict = make_scanner(rules).scan(make_mail("cash now"))
    assert ([finding.name for finding in verdict.findings], verdict.score) == (["BOTH"], 2.5)


@pytest.mark.parametrize(
    ("change", "action"),
    [("score: 1000", "reject"), ("score: 6", "tag"), ("score: 0", "accept"), ("enabled: no", "accept")],
)
def test_builtin_rule_can_be_rescored_or_turned_off(make_scanner, change, action):
    assert make_scanner(f"rules: [{{name: GTUBE, {change}}}]").scan(make_mail(GTUBE)).action == action

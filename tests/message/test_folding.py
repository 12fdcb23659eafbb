import pytest

from spamd.message.folding import fold


@pytest.mark.parametrize(
    "written",
    [
        "  FREE\r\n\tmoney ",
        "ｆｒｅｅ　ｍｏｎｅｙ",
        "fr\u200bee\u00a0mo\u00adney",
        "𝐟𝐫𝐞𝐞 𝓶𝓸𝓷𝓮𝔂",
        "frее mоnеу",
        "ꜰʀᴇᴇ mónẹy",
        "🅵🆁🅴🅴 ⓜⓞⓝⓔⓨ",
    ],
)
def test_disguises_fold_away(written):
    assert fold(written) == b"free money"


@pytest.mark.parametrize(
    ("one", "other"), [("STRASSE", "Straße"), ("ВЫИГРЫШ", "выигрыш"), ("ΛΌΓΟΣ", "λόγος"), ("发 票", "发票")]
)
def test_case_and_spacing_in_other_scripts(one, other):
    assert fold(one) == fold(other)


def test_symbols_and_cjk_characters_are_words():
    assert fold("win🎉now发票!").decode() == "win 🎉 now 发 票 !"

from spamd.smtp import turns
from spamd.smtp.turns import PAUSE_SECONDS, TURN_BYTES, note_message, pause_after


def test_large_mail_pauses_only_beside_small_mail(monkeypatch):
    monkeypatch.setattr(turns, "COMPANY_SECONDS", 1000)
    monkeypatch.setattr(turns, "_company_until", 0.0)
    note_message(100 * TURN_BYTES)
    assert pause_after(TURN_BYTES) == 0
    note_message(5000)
    assert (pause_after(5000), pause_after(3 * TURN_BYTES)) == (0, 3 * PAUSE_SECONDS)

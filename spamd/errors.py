"""The one exception that reaches users as a message, not as a traceback."""

from collections.abc import Iterable


class SpamdError(Exception):
    """Bad input or a bad set-up. The text names the cause and, where there is one, the remedy."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: the closest choice, or all of them when they are few."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[close[0]]}'?"
    if len(by_lower_case) <= 30:
        return f"choose from: {', '.join(by_lower_case.values())}"
    return "check the spelling"

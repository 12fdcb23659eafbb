"""Facts about a message's structure that a pattern cannot express. Rules name them under `trait:`.

A trait is a function of the message. It returns something false, or True, or a few words on what it found. Its name
and docstring are its entry in the generated reference.
"""

from collections.abc import Callable

from spamd.message.model import Message
from spamd.rules.traits import links

Trait = Callable[[Message], str | bool]

TRAITS: dict[str, Trait] = {trait.__name__: trait for trait in (links.link_at_foot,)}

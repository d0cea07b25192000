"""Spelling pronunciations in the models of an HTK list, with contexts inside each word as HVite adds them."""

import re
from collections.abc import Collection, Sequence

_NAME = re.compile(r"(?:([^-]+)-)?(.+?)(?:\+(.+))?")


class Expansion:
    """The rules of the HTK Book's section on network expansion, for models named ``left-phone+right``.

    A phone with no models in context, such as ``sil``, keeps its own name. One that is no model's context, such as
    ``sp``, ends the word for its neighbours.
    """

    def __init__(self, names: Collection[str]) -> None:
        parts = [found.groups() for name in names if (found := _NAME.fullmatch(name))]
        self.names = names
        self.lefts, self.rights = ({each[side] for each in parts} - {None} for side in (0, 2))
        self.contexts = self.lefts | self.rights
        self.dependent = {phone for left, phone, right in parts if left or right}
        self.has_biphones = any(bool(left) != bool(right) for left, _, right in parts)

    def wanted(self, phones: Sequence[str]) -> list[str]:
        """Each phone's name in its context, whether or not the list has it."""
        names = []
        for left, phone, right in zip(("", *phones), phones, (*phones[1:], ""), strict=False):
            before = f"{left}-" if self.lefts and left in self.contexts else ""
            after = f"+{right}" if self.rights and right in self.contexts else ""
            names.append(before + phone + after if phone in self.dependent else phone)
        return names

    def spell(self, phones: Sequence[str]) -> list[str]:
        """As ``wanted``, but a phone whose context the list lacks is its monophone, if there is one."""
        return [
            phone if name not in self.names and phone in self.names else name
            for name, phone in zip(self.wanted(phones), phones, strict=True)
        ]

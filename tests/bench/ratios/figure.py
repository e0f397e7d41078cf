"""A measured figure, its target, and how the two are printed."""

from __future__ import annotations

import operator
from dataclasses import dataclass

RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    target: tuple[str, float] | None = None  # none for a figure that only explains others

    def is_missed(self) -> bool:
        if self.target is None:
            return False
        relation, bound = self.target
        return not RELATIONS[relation](self.value, bound)

    def line(self) -> str:
        digits = 0 if isinstance(self.value, int) or self.value >= 100 else 2
        text = f"  {self.what:<58}{self.value:>8.{digits}f}{self.unit:<5}"
        if self.target is None:
            return text.rstrip()
        target = f"{self.target[0]} {self.target[1]:g}{self.unit}"
        return f"{text}{target:<16}{'MISSED' if self.is_missed() else 'met'}"

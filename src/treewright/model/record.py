"""What a model remembers of its training. It holds no rows of data."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Curve:
    """Size against risk for the subtrees that cross-validation chose among. Risks are means over the rows."""

    metric: str
    folds: int = 0
    leaves: list[int] = field(default_factory=list)
    training_risk: list[float] = field(default_factory=list)
    validation_risk: list[float] = field(default_factory=list)
    standard_error: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Record:
    algorithm: str
    """The name as people write it, such as CART."""
    settings: dict[str, Any]
    """The options that give this model again from the same table."""
    set_aside: dict[str, str]
    """Columns that were not used, with the reason."""
    left_out: dict[str, int]
    """How many rows were not used, by reason."""
    notes: list[str]
    curve: Curve | None

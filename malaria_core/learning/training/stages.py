"""The stages of the recipe: how long each is, and what its batches are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Stage:
    """The settings of one stage of fitting the screen and the classifier."""

    length: float
    """Its steps, as a share of the first stage's."""
    rate: float
    """The highest learning rate."""
    shares: dict[str, float]
    """How much of a batch each group of examples gets."""
    grafts: int
    """The most grafts that are made of one kind."""
    overlaps: float = 0
    """The share of the cells of fields that are laid under a part of another cell."""
    emphasis: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """How much more often a group's examples of one label are drawn than its others."""


_FIRST_SHARES: dict[str, float] = {
    "iml/parasite": 8, "iml/healthy": 10, "iml/unmarked": 2, "iml/other": 0.5,
    "bbbc041/parasite": 6, "bbbc041/healthy": 7, "bbbc041/unmarked": 2, "bbbc041/other": 0.5,
    "bbbc041/leukocyte": 0.2,
    "nlm/parasite": 0.4, "nlm/healthy": 3, "nlm/unmarked": 0.4, "nlm/other": 0.2,
    "txl/healthy": 2.5, "txl/unmarked": 0.7, "txl/leukocyte": 2, "txl/other": 1,
    "chula/healthy": 3, "chula/unmarked": 0.7, "chula/other": 0.3,
    "cells/parasite": 10, "cells/healthy": 10,
    "simulated/parasite": 4, "simulated/healthy": 2, "simulated/leukocyte": 0.7,
    "simulated/other": 1,
    "cdc/parasite": 1.2, "cdc/healthy": 1.5,
    "graft/lifted parasite": 8, "graft/lifted blemish": 3,
    "graft/drawn parasite": 5, "graft/drawn look-alike": 6,
}  # fmt: skip

_SECOND_SHARES: dict[str, float] = _FIRST_SHARES | {
    "cells/parasite": 12, "cells/healthy": 11,
    "iml/parasite": 7, "bbbc041/parasite": 7, "bbbc041/healthy": 8, "nlm/healthy": 2,
    "simulated/parasite": 3, "simulated/healthy": 1, "txl/healthy": 3, "chula/healthy": 2.5,
    "graft/lifted parasite": 4, "graft/lifted blemish": 1.5,
    "graft/drawn parasite": 3, "graft/drawn look-alike": 4,
    "gambia/parasite": 6, "gambia/healthy": 6, "gambia/unmarked": 1, "gambia/artefact": 0.5,
    "gambia/other": 0.4, "gambia/leukocyte": 0.1,
    "chittagong/parasite": 6, "chittagong/healthy": 5.5, "chittagong/unmarked": 0.5,
    "chittagong/other": 0.3,
    "uganda/unmarked": 5, "uganda/other": 0.2,
    "graft/drawn mature": 3, "graft/lifted mature": 2.5, "graft/artefact": 3.5,
    "graft/lifted rim ring": 2.5, "graft/drawn rim ring": 1.2,
    "graft/lifted rings": 1.2, "graft/drawn rings": 1,
    "graft/ring next door": 1.2, "graft/rim blemish": 0.8, "graft/blemishes": 0.4,
    "graft/rim speck": 2, "graft/specks": 0.6,
}  # fmt: skip

_THIRD_SHARES: dict[str, float] = _SECOND_SHARES | {
    "graft/ring beside": 1.5, "graft/lifted rim ring": 2, "graft/lifted mature": 3,
    "chittagong/healthy": 7, "gambia/healthy": 7, "gambia/unmarked": 1.5,
    "iml/unmarked": 2.5, "txl/healthy": 4, "uganda/unmarked": 4,
}  # fmt: skip

FIRST_STAGE = Stage(length=1, rate=4e-3, shares=_FIRST_SHARES, grafts=8000)
"""From random weights."""
SECOND_STAGE = Stage(
    length=0.4,
    rate=1.5e-3,
    shares=_SECOND_SHARES,
    grafts=4000,
    overlaps=0.1,
    # `iml` calls many large trophozoites gametocytes; a missed schizont is the costliest error.
    emphasis={("iml/parasite", "gametocyte"): 0.5, ("gambia/parasite", "schizont"): 2},
)
"""Adds P. falciparum in whole fields, dirty films, and grafts for what the first stage misses."""
THIRD_STAGE = replace(
    SECOND_STAGE,
    length=0.3,
    rate=1.2e-3,
    shares=_THIRD_SHARES,
    emphasis={
        ("iml/parasite", "gametocyte"): 0.7,
        ("iml/parasite", "schizont"): 2,
        ("bbbc041/parasite", "schizont"): 2,
        ("gambia/parasite", "schizont"): 3,
    },
)
"""Teaches that a spot which only touches a cell is no ring at its rim, and stresses schizonts."""
LATER_STAGES = (SECOND_STAGE, THIRD_STAGE)

"""Types SQL's operators and functions, and reduces them to what the core evaluates."""

# A module registers its functions as it is imported.
from spectre.language.lowering import (  # noqa: F401
    arrays,
    conditionals,
    date_formats,
    date_parts,
    dates,
    maths,
    regexes,
    strings,
)
from spectre.language.lowering.aggregates import Fold
from spectre.language.lowering.arithmetic import calculate
from spectre.language.lowering.casts import cast_to, named_type
from spectre.language.lowering.registry import AGGREGATES, FUNCTIONS
from spectre.language.lowering.site import Site
from spectre.language.lowering.zones import in_session

__all__ = [
    "AGGREGATES",
    "FUNCTIONS",
    "Fold",
    "Site",
    "calculate",
    "cast_to",
    "in_session",
    "named_type",
]

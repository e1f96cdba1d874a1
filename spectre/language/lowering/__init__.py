"""Types SQL's operators and functions, and reduces them to what the core evaluates."""

# A module registers its functions as it is imported.
from spectre.language.lowering import (  # noqa: F401
    conditionals,
    date_formats,
    date_parts,
    dates,
    maths,
    places,
    quantiles,
    regexes,
    strings,
)
from spectre.language.lowering.aggregates import Fold, SortedBy
from spectre.language.lowering.arithmetic import calculate
from spectre.language.lowering.casts import cast_to, named_type
from spectre.language.lowering.json import extracting, standard  # noqa: F401
from spectre.language.lowering.nested import subscripts  # noqa: F401
from spectre.language.lowering.nested.higher_order import LAMBDAS
from spectre.language.lowering.registry import AGGREGATES, FUNCTIONS
from spectre.language.lowering.site import Site
from spectre.language.lowering.zones import in_session

TAKE_LISTS = ("<in>", "<in list>", "ip_in_cidr")
"""After their first argument, a parameter that is a list stands for its items."""

__all__ = [
    "AGGREGATES",
    "FUNCTIONS",
    "LAMBDAS",
    "TAKE_LISTS",
    "Fold",
    "Site",
    "SortedBy",
    "calculate",
    "cast_to",
    "in_session",
    "named_type",
]

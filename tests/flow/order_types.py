"""Steps on unordered flows. mypy must refuse each in `make lint`, and test_graph runs them."""

from collections.abc import Callable

from spectre.flow import Ordered

REFUSED: list[Callable[[Ordered], object]] = [
    lambda ordered: ordered.key_by("v").match,  # type: ignore[attr-defined]
    lambda ordered: ordered.union(ordered).scan,  # type: ignore[attr-defined]
    lambda ordered: ordered.key_by().filter("true").until_next,  # type: ignore[attr-defined]
]
ACCEPTED: list[Callable[[Ordered], object]] = [
    lambda ordered: ordered.filter("true").select("v").match,
    lambda ordered: ordered.union(ordered).sort().scan,
]

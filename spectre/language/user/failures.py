"""Carries the exception of a user's function through the core.

The core evaluates rows ahead of time, so most failures are never raised, and to keep them all would
take memory without bound. It keeps a ticket instead: text that names the function and its
arguments. If the rules reach that failure, the function is called again, and raises again.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

from spectre.errors import DataError

# native/bindings/host.hpp has it too.
_MARK = "\x1f"

Replay = Callable[[Sequence[Any]], BaseException | None]
_replays: WeakValueDictionary[str, Replay] = WeakValueDictionary()


class Tickets:
    def __init__(self, replay: Replay) -> None:
        """`replay` takes the stored arguments of a call, and returns what that call raises."""
        self._replay = replay
        # Other messages quote the input, which must not be able to pose as a ticket.
        self._key = os.urandom(12).hex()
        _replays[self._key] = replay

    def issue(self, stored: list[Any]) -> Exception:
        return Exception(_MARK.join(["", self._key, marshal.dumps(stored).hex(), ""]))


def redeem(error: DataError) -> BaseException:
    """What the function raised, if the error is a ticket. Otherwise the error itself."""
    _, key, arguments, place = [*error.message.split(_MARK, 3), "", "", ""][:4]
    if (replay := _replays.get(key)) is None:
        return error
    message = f"a function failed{place}, but not when called again; it must be deterministic"
    return replay(marshal.loads(bytes.fromhex(arguments))) or DataError(message, row=error.row)

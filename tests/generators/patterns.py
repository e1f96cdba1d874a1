"""Random patterns."""

from typing import NamedTuple


class Piece(NamedTuple):
    text: str
    nullable: bool = False


class Patterns:
    """Makes one pattern; `variables` and `guards` then list the names that it uses."""

    def __init__(self, rng, *, anchors, exclusions, sets):
        self.rng = rng
        self.names = "ABCDE"[: rng.randint(2, 5)]
        self.variables = []
        self.guards = []
        self._loops = 0
        self._may_guard = self._may_guard_accept = False
        self._shapes = {
            "variable": 10,
            "sequence": 2.5,
            "alternation": 2.5,
            "permute": 1.2,
            "empty": 0.3,
            "anchor": 0.4 * anchors,
            "exclusion": 0.8 * exclusions,
            "set": 1.2 * sets,
        }

    @property
    def is_ambiguous(self):
        """Whether the number of paths over the same rows may grow fast with their length."""
        return self._loops > 2

    def any_pattern(self):
        """One that may match no rows."""
        pieces = [self._element(self._depth()) for _ in range(self.rng.pick(1, 2, 2, 3, 3, 4))]
        if not self.variables:
            pieces.append(self._variable())
        if self._shapes["anchor"] and self.rng.maybe(0.08):
            pieces = self.rng.pick([Piece("^"), *pieces], [*pieces, Piece("$")])
        text = _sequence(pieces).text
        return f"{text} | {self._element(1).text}" if self.rng.maybe(0.08) else text

    def binding_pattern(self, *, begins_with_a, selective, windowed):
        """One that binds a row. `selective` allows NOT and EACH."""
        rng = self.rng
        pieces = [self._head_a() if begins_with_a else self._binding(self._depth())]
        if not begins_with_a and rng.maybe(0.12):
            pieces.insert(0, self._element(0))
        self._may_guard, self._may_guard_accept = selective, selective and windowed
        for _ in range(rng.pick(0, 1, 1, 1, 2, 2, 2, 3, 4)):
            guarded = selective and rng.maybe(0.2)
            if guarded:
                pieces.append(self._guard())
            if selective and rng.maybe(0.12):
                pieces.append(Piece(f"EACH {self._variable().text}"))
            elif guarded and not windowed:
                pieces.append(self._binding(self._depth()))
            else:
                pieces.append(self._element(self._depth()))
        if self._may_guard_accept and rng.maybe(0.12):
            pieces.append(self._guard())
        return _sequence(pieces).text

    def _depth(self):
        return self.rng.pick(0, 0, 1, 1, 2)

    def _head_a(self):
        self.variables.append("A")
        shape = self.rng.weighted({"A": 12, "A+": 1, "A+?": 1, "A{2,3}": 1, "(A _){1,2}": 1})
        return Piece(shape.replace("_", self._variable().text) if "_" in shape else shape)

    def _variable(self):
        unused = [name for name in self.names if name not in self.variables]
        name = unused[0] if unused and self.rng.maybe(0.85) else self.rng.choice(self.names)
        if name not in self.variables:
            self.variables.append(name)
        return Piece(name)

    def _guard(self):
        shape = self.rng.weighted({"NOT {}": 12, "NOT {} NOT {}": 2, "(NOT {} | NOT {})": 1})
        names = [self.rng.pick("M", "N", "N", "N", *self.variables[:2]) for _ in range(2)]
        names = names[: shape.count("{}")]
        self.guards += [name for name in dict.fromkeys(names) if name not in self.guards]
        return Piece(shape.format(*names), nullable=True)

    def _binding(self, depth):
        piece = self._element(depth)
        return Piece(f"({piece.text} {self._variable().text})") if piece.nullable else piece

    def _element(self, depth):
        piece = self._primary(depth)
        if self.rng.maybe(0.55):
            return piece
        least, most = self.rng.pick((0, 2), (1, 2), (1, 3), (2, 4), (0, 5), (2, 3))
        if depth == 0 and self.rng.maybe(0.1):
            least, most = self.rng.pick((5, 9), (3, 70), (1, 70), (12, 20), (65, 66))
        shape = self.rng.weighted({"+": 5, "*": 3, "?": 3, "n": 2, "m,": 1, "m,n": 2, ",n": 0.5})
        if shape == "n":
            least = max(least, 2)
            quantifier = f"{{{self.rng.constant(least)}}}"
        elif "," in shape:
            least = least if "m" in shape else 0
            low = self.rng.constant(least) if "m" in shape else ""
            high = self.rng.constant(most) if "n" in shape else ""
            quantifier = f"{{{low},{high}}}"
        else:
            least, quantifier = int(shape == "+"), shape
        if shape in ("+", "*", "m,") or (most > 3 and shape.endswith(",n")):
            has_choices = any(mark in piece.text for mark in "|?*+,")
            self._loops += 3 if has_choices else 1
        reluctant = "?" if self.rng.maybe(0.25) else ""
        return Piece(piece.text + quantifier + reluctant, piece.nullable or least == 0)

    def _primary(self, depth):
        rng = self.rng
        if depth == 0:
            return self._variable()
        if self._may_guard and rng.maybe(0.08):
            # A guard stands next to a bound row, so no loop passes it without binding one.
            if self._may_guard_accept and rng.maybe(0.4):
                return Piece(f"({self._binding(depth - 1).text} {self._guard().text})")
            return Piece(f"({self._guard().text} {self._binding(depth - 1).text})")
        match rng.weighted(self._shapes):
            case "sequence":
                inner = _sequence([self._element(depth - 1) for _ in range(rng.pick(1, 2, 2, 3))])
                return Piece(f"({inner.text})", inner.nullable)
            case "alternation":
                pieces = [self._element(depth - 1) for _ in range(rng.pick(2, 2, 3))]
                if rng.maybe(0.1):
                    pieces.insert(rng.randint(0, len(pieces)), Piece("()", nullable=True))
                text = " | ".join(piece.text for piece in pieces)
                return Piece(f"({text})", any(piece.nullable for piece in pieces))
            case "permute":
                return self._permute(depth)
            case "empty":
                return Piece("()", nullable=True)
            case "anchor":
                return Piece(rng.pick("^", "$"), nullable=True)
            case "exclusion":
                inner = self._element(depth - 1)
                return Piece(f"{{- {inner.text} -}}", inner.nullable)
            case "set":
                members = dict.fromkeys(self._variable().text for _ in range(rng.randint(2, 4)))
                return Piece(f"(SET({rng.pick(' ', ', ').join(members)}))")
        return self._variable()

    def _permute(self, depth):
        count, simple = self.rng.pick(2, 2, 3, 3, 4), self.rng.maybe(0.4)
        pieces = [
            self._variable() if simple else self._element(depth - 1 if count < 4 else 0)
            for _ in range(count)
        ]
        if not simple and self.rng.maybe(0.3):
            pieces[-1] = _sequence([pieces[-1], self._variable()])
        text = ", ".join(piece.text for piece in pieces)
        return Piece(f"PERMUTE({text})", all(piece.nullable for piece in pieces))


def _sequence(pieces):
    return Piece(" ".join(piece.text for piece in pieces), all(piece.nullable for piece in pieces))

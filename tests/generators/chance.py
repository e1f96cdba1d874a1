"""The source of every random choice."""

import random


class Chance(random.Random):
    """With `parameters`, some of a query's constants become parameters, collected in `params`."""

    def __init__(self, seed, *, parameters=False):
        super().__init__(seed)
        self.params = {}
        self._parameter_share = 0.06 if parameters else 0

    def maybe(self, probability):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    def weighted(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, items, most):
        return self.sample(items, self.randint(1, min(most, len(items))))

    def constant(self, value):
        if not self.maybe(self._parameter_share):
            return _literal(value)
        name = f"p{len(self.params)}"
        self.params[name] = value
        return f":{name}"


def _literal(value):
    if isinstance(value, list):
        return f"({', '.join(map(_literal, value))})"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    # Without an exponent, SQL would read a decimal.
    return f"{value}e0" if isinstance(value, float) else str(value)

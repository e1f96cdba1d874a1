"""The ways in which an evaluation ends without a value."""


class EvaluationError(Exception):
    """The rules reach an error: an overflow, a division by zero, an impossible skip."""


class BudgetError(Exception):
    """The interpreter has taken more steps than its caller allows."""


class UndecidedError(Exception):
    """Under `as_of`, the search needs a row that has not arrived."""


class Budget:
    def __init__(self, steps):
        self.left = float("inf") if steps is None else steps

    def spend(self, steps=1):
        self.left -= steps
        if self.left < 0:
            raise BudgetError

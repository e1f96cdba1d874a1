"""Reads a filter of Spark's plan as a row test. Only what is listed is known to be the same."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from spectre.engine.narrowing.row_tests import joined, logical
from spectre.language.expressions import Call, ColumnValue, Constant, Expr, Kind

_PACKAGE = "org.apache.spark.sql.catalyst.expressions."
_INTEGERS = ("tinyint", "smallint", "int", "bigint")
_KINDS = {
    **dict.fromkeys((*_INTEGERS, "date", "timestamp", "timestamp_ntz"), Kind.INT),
    "boolean": Kind.BOOL, "float": Kind.FLOAT, "double": Kind.FLOAT, "string": Kind.TEXT,
    "binary": Kind.TEXT, "decimal": Kind.WIDE,
}  # fmt: skip
_ALIKE = {
    "And": "and", "Or": "or", "Not": "not", "IsNull": "is_null", "StartsWith": "starts_with",
    "EndsWith": "ends_with", "Contains": "contains",
}  # fmt: skip
_COMPARISONS = {
    "EqualTo": "eq", "LessThan": "lt", "LessThanOrEqual": "le", "GreaterThan": "gt",
    "GreaterThanOrEqual": "ge",
}  # fmt: skip
_OF_DOUBLES = {"Add": "add", "Subtract": "sub", "Multiply": "mul"}
_MOST_DEPTH = 100
FALSE = Constant(Kind.BOOL, False)


class NoScanError(Exception):
    """The tasks cannot be shown to read the same rows. The message follows "because"."""


def items(collection: Any) -> Iterator[Any]:
    """Of Scala."""
    iterator = collection.iterator()
    return (iterator.next() for _ in range(collection.size()))


def class_of(value: Any) -> str:
    return str(value.getClass().getName())


def constant(value: Any, data_type: Any) -> Constant:
    """Of a value as Spark holds it, which for a date or a time is also how Arrow stores it."""
    name, kind = _type_of(data_type)
    if value is not None and name == "string":
        value = value.getBytes()
    elif value is not None and name == "float":
        value = float(np.float32(value))  # It came as its shortest decimal.
    elif value is not None and kind is Kind.WIDE:
        value = int(Fraction(value.toJavaBigDecimal()) * Fraction(10) ** data_type.scale())
    return Constant(kind, bytes(value) if isinstance(value, bytearray) else value)


class FilterReader:
    def __init__(self, column: Callable[[Any], ColumnValue]) -> None:
        """`column` finds that of an attribute."""
        self._column = column
        self.doubts: list[Expr] = []
        """Where Parquet's reader orders numbers otherwise than Spark, as it skips row groups."""

    def read(self, node: Any, depth: int = 0) -> Expr:
        name = class_of(node).removeprefix(_PACKAGE)
        if name == "Literal":
            return constant(node.value(), node.dataType())
        spark_type, kind = _type_of(node.dataType())
        if name == "AttributeReference":
            return self._column(node)
        if depth > _MOST_DEPTH:
            raise NoScanError("its filter is too deeply nested")
        children = list(items(node.children()))
        args = [self.read(child, depth + 1) for child in children]
        types = [str(child.dataType().catalogString()) for child in children]
        if len({*types}) == 1 and (read := self._call(name, node, args, types[0], spark_type)):
            assert read.kind is kind
            return read
        raise NoScanError(f"its filter has {node.prettyName()}({', '.join(types)})")

    def _call(self, name: str, node: Any, args: list[Expr], of: str, gives: str) -> Expr | None:
        first = args[0]
        if name in _ALIKE:
            return logical(_ALIKE[name], *args)
        if name in _COMPARISONS:
            return self._compared(_COMPARISONS[name], *args)
        match name:
            case "IsNotNull":
                return logical("not", logical("is_null", first))
            case "IsNaN":
                return logical("coalesce", logical("is_nan", first), FALSE)
            case "EqualNullSafe":
                are_null = logical("and", *(logical("is_null", arg) for arg in args))
                return logical("coalesce", self._compared("eq", *args), are_null)
            case "In" if first.kind is not Kind.FLOAT:
                return _membership(first, args[1:])
            case "InSet" if first.kind is not Kind.FLOAT:
                data_type = node.child().dataType()
                return _membership(first, [constant(x, data_type) for x in items(node.hset())])
            case "Cast" if (of, gives) == ("float", "double"):
                return first
            case "Cast" if of in _INTEGERS and gives in _INTEGERS[_INTEGERS.index(of) :]:
                return first
            case "Cast" if of in _INTEGERS and gives == "double":
                return Call("to_float", Kind.FLOAT, (first,))
            case "Remainder" if of in _INTEGERS and getattr(args[1], "value", None):
                return Call("mod", Kind.INT, tuple(args))
        is_arithmetic = name in _OF_DOUBLES and of == "double"
        return Call(_OF_DOUBLES[name], Kind.FLOAT, tuple(args)) if is_arithmetic else None

    def _compared(self, op: str, left: Expr, right: Expr) -> Expr:
        if left.kind is not Kind.FLOAT:
            return logical(op, left, right)
        for column, value in ((left, right), (right, left)):
            if isinstance(column, ColumnValue) and isinstance(value, Constant):
                self.doubts.append(_misordered(column, value))
        if op == "eq":
            return logical("not", logical("differ", left, right))
        # NaN exceeds every number. Of booleans, x < y is "y and not x", and NULL if either is.
        low, high = (left, right) if op in ("lt", "ge") else (right, left)
        below = logical("lt", logical("ne", low, low), logical("not", logical("le", high, low)))
        return below if op in ("lt", "gt") else logical("not", below)


def _type_of(data_type: Any) -> tuple[str, Kind]:
    name = str(data_type.catalogString())
    if (kind := _KINDS.get(re.sub(r"\(\d+,\d+\)", "", name))) is None:
        raise NoScanError(f"its filter or its folders have the type {name}")
    return name, kind


def _membership(value: Expr, members: list[Expr]) -> Expr | None:
    constants = [x for x in members if isinstance(x, Constant) and x.value is not None]
    if value.kind not in (Kind.INT, Kind.TEXT):
        constants = []
    tests = [logical("eq", value, member) for member in members if member not in constants]
    tests += [logical("in", value, *constants)] if constants else []
    return joined("or", tuple(tests)) if tests else None


def _misordered(column: ColumnValue, value: Constant) -> Expr:
    number = 1.0 if value.value is None else float(value.value)
    if math.isnan(number) or str(number) == "-0.0":
        raise NoScanError("its filter compares with NaN or -0.0")
    zero, one = (Constant(Kind.FLOAT, each) for each in (0.0, 1.0))
    is_negative = logical("lt", Call("div", Kind.FLOAT, (one, column)), zero)
    is_minus_zero = logical("and", logical("eq", column, zero), is_negative)
    return logical("or", logical("ne", column, column), FALSE if number else is_minus_zero)

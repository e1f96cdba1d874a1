"""Recognises a scan of Parquet files in the plan that Spark would run.

That plan has the views resolved, the folders pruned, and whatever an extension adds. Its partitions
give the files in the DataFrame's own order. Any step, option or setting not known here is refused.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from spectre.engine.narrowing.row_tests import column_value, joined, logical
from spectre.language.expressions import ColumnValue, Expr
from spectre.spark.cluster.workers import by_position, context_of
from spectre.spark.input.frames.catalyst import FALSE, FilterReader, NoScanError, class_of, items
from spectre.spark.input.parquet.reading import Where
from spectre.spark.job import Job
from spectre.spark.versions import arrow_type

_PACKAGE = "org.apache.spark.sql.execution."
_PARQUET = f"{_PACKAGE}datasources.parquet.ParquetFileFormat"
_KEEPING_ROWS = {"WholeStageCodegenExec", "InputAdapter", "ColumnarToRowExec"}
_STEPS = {"columnar.InMemoryTableScanExec": "it is cached"}
# These choose the files or the schema, which the plan has settled, or else only serve writing.
_HARMLESS_OPTIONS = {
    "path", "paths", "basepath", "mergeschema", "pathglobfilter", "recursivefilelookup",
    "modifiedbefore", "modifiedafter", "timezone", "compression", "serialization.format",
}  # fmt: skip
_HARMFUL_SETTINGS = ("spark.sql.files.ignoreCorruptFiles", "spark.sql.parquet.fieldId.read.enabled")


class Scan(NamedTuple):
    node: Any
    """Spark's FileSourceScanExec."""
    schema: pa.Schema
    """The job's columns, and then the filter's."""
    sources: Mapping[str, str]
    """For each of these, its name in the scan."""
    where: Where | None
    spark: Any


def scan_of(df: DataFrame, job: Job) -> Scan:
    """Raises `NoScanError`."""
    spark = df.sparkSession
    if not context_of(spark):
        raise NoScanError("Spark Connect does not show its plan")
    plan = by_position(df, job.columns)._jdf.queryExecution().executedPlan()
    walk = _Walk(f"{job.position}?")
    walk.down(plan)
    outputs = [walk.names[each.exprId().id()] for each in items(plan.output())]
    for setting in _HARMFUL_SETTINGS:
        if str(spark.conf.get(setting)).lower() == "true":
            raise NoScanError(f"{setting} is set")
    sources = dict(zip(job.columns, outputs, strict=True))
    sources |= {column.input.name: name for name, column in walk.tested.items()}
    tested = pa.schema((column.input.name, column.input.type) for column in walk.tested.values())
    where = None
    if walk.filters:
        keeps = joined("and", tuple(walk.filters))
        where = Where(tested, keeps, logical("and", keeps, joined("or", (FALSE, *walk.doubts))))
    return Scan(walk.scan, pa.schema([*job.needed_schema, *tested]), sources, where, spark)


def struct_of(schema: Any) -> StructType:
    return StructType.fromJson(json.loads(schema.json()))


@dataclass
class _Walk:
    prefix: str
    """Of the names of the filter's columns."""
    scan: Any = None
    names: dict[int, str] = field(default_factory=dict)
    """Of the scan's columns, by the id of each attribute that stands for one."""
    tested: dict[str, ColumnValue] = field(default_factory=dict)
    filters: list[Expr] = field(default_factory=list)
    doubts: list[Expr] = field(default_factory=list)

    def down(self, node: Any) -> None:
        step = class_of(node).removeprefix(_PACKAGE)
        if step == "adaptive.AdaptiveSparkPlanExec":
            self.down(node.inputPlan())
        elif step == "FileSourceScanExec":
            self._scan(node)
        elif step in (*_KEEPING_ROWS, "ProjectExec", "FilterExec"):
            self.down(node.child())
        else:
            raise NoScanError(_STEPS.get(step, f"its plan has {node.nodeName()}"))
        if step == "FilterExec":
            reader = FilterReader(self._column)
            self.filters.append(reader.read(node.condition()))
            self.doubts += reader.doubts
        elif step == "ProjectExec":
            for each in items(node.projectList()):
                source = each.child() if class_of(each).endswith(".Alias") else each
                if not class_of(source).endswith(".expressions.AttributeReference"):
                    raise NoScanError(f"it computes a column, with {source.prettyName()}")
                self.names[each.exprId().id()] = self.names[source.exprId().id()]

    def _scan(self, node: Any) -> None:
        relation = node.relation()
        if (file_format := class_of(relation.fileFormat())) != _PARQUET:
            raise NoScanError(f"it reads its files as {file_format.rpartition('.')[2]}")
        for option in items(relation.options().keys()):
            if option.lower() not in _HARMLESS_OPTIONS:
                raise NoScanError(f"it is read with the option {option}")
        if not node.subqueries().isEmpty():
            raise NoScanError("a subquery chooses its folders")
        self.scan = node
        self.names = {each.exprId().id(): each.name() for each in items(node.output())}

    def _column(self, attribute: Any) -> ColumnValue:
        name = self.names[attribute.exprId().id()]
        if name not in self.tested:
            arrow = arrow_type(struct_of(self.scan.schema())[name].dataType, "UTC")
            self.tested[name] = column_value(self.prefix + name, arrow)
        return self.tested[name]

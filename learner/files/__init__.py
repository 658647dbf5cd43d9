"""Data files as columns that `learner.fit` and a model take.

CSV, TSV, Parquet, xlsx, ARFF, C4.5, Espresso PLA and truth tables are read, gzipped or not. The
reader of a format cuts a file into a `Table` of `Field`s. When a column is asked for, `values`
works out its text format and parses its distinct cells.
"""

from learner.files.fields import spell
from learner.files.layout import without_totals
from learner.files.reading import FORMATS, open_table, paths_of, read, read_stem, stem_paths
from learner.files.source import Options
from learner.files.table import Table, one_row
from learner.files.writing import csv_text, table_bytes
from learner.table.frames import Columns

__all__ = [
    "FORMATS",
    "Columns",
    "Options",
    "Table",
    "csv_text",
    "one_row",
    "open_table",
    "paths_of",
    "read",
    "read_stem",
    "spell",
    "stem_paths",
    "table_bytes",
    "without_totals",
]

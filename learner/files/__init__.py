"""Data files as columns that `learner.fit` and a model take.

CSV, TSV, Parquet, xlsx, ARFF, C4.5 and Espresso PLA are read, gzipped or not.
"""

from learner.files.reading import FORMATS, open_table, read, read_stem
from learner.files.source import Options
from learner.files.table import Table

__all__ = ["FORMATS", "Options", "Table", "open_table", "read", "read_stem"]

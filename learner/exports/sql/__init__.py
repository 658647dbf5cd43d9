"""A model as one SQL query.

The dialects are written by hand, because they differ in types, NaN, time zones and errors. A
translator such as sqlglot changes only the syntax.
"""

from learner.exports.sql.databases import DIALECTS
from learner.exports.sql.query import to_sql

__all__ = ["DIALECTS", "to_sql"]

"""A model as one SQL query."""

from learner.exports.sql.databases import DIALECTS
from learner.exports.sql.query import to_sql

__all__ = ["DIALECTS", "to_sql"]

"""A model in other forms: pictures, rules, SQL, Python, circuits and BDDs."""

from learner.exports.bdds import to_bdd
from learner.exports.circuits import to_aiger, to_pla, to_verilog
from learner.exports.pictures import notebook_svg, to_dot, to_png, to_svg
from learner.exports.python import to_python
from learner.exports.report import to_report
from learner.exports.rules import Rule, Rules, to_rules
from learner.exports.sql import DIALECTS, to_sql

__all__ = [
    "DIALECTS",
    "Rule",
    "Rules",
    "notebook_svg",
    "to_aiger",
    "to_bdd",
    "to_dot",
    "to_pla",
    "to_png",
    "to_python",
    "to_report",
    "to_rules",
    "to_sql",
    "to_svg",
    "to_verilog",
]

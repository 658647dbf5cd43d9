"""File formats, each to or from plain data. `robdd.bdd` connects them to a manager."""

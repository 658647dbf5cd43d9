"""File formats, each to or from plain data. `robdd.files` connects them to a manager."""

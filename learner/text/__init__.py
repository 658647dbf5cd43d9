"""A model in words: one view behind its text, pictures and report, and the parser of that text."""

"""Exact fits, and fits of many outputs."""

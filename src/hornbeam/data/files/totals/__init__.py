"""Rows that are not data: totals at the ends of a table and among its rows, and footnotes."""

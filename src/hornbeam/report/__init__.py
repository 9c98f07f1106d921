"""The HTML report. Each verb's module makes a `Page` of plain values, and `html` renders it."""

"""The nearest rows to each row."""

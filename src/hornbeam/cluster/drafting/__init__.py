"""Quick, rough k-means on a small copy of the table. `miniature.py` explains the copy."""

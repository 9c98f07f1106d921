"""Dividing nodes one feature at a time, by ranks: for exact trees, forests and AdaBoost.

Most nodes of a deep tree hold a handful of rows and look at a few features, so a histogram of
every feature would be nearly all waste. Start reading at `grower.py`, then `dividing.py`.
"""

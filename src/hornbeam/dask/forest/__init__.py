"""Forests. Each worker grows whole trees, on binned rows that it fetches from all the others."""

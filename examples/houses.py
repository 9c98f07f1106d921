"""Write two made-up tables to try the command line on: houses.csv, and new.csv without prices."""

import csv
from pathlib import Path

import numpy as np

N_SOLD, N_NEW = 2000, 5
PRICE_OF_A_SQUARE_METRE = {"Centre": 5200, "Harbour": 4300, "Hills": 3600, "Outskirts": 2400}

rng, n_rows = np.random.default_rng(0), N_SOLD + N_NEW
district = rng.choice(list(PRICE_OF_A_SQUARE_METRE), n_rows)
area = rng.lognormal(4.5, 0.35, n_rows).round()
built = rng.integers(1920, 2024, n_rows)
has_garden = rng.random(n_rows) < 0.4
days = rng.integers(0, 1500, n_rows)
price = (
    area * np.vectorize(PRICE_OF_A_SQUARE_METRE.get)(district)
    + 600 * (built - 1970)
    + 30_000 * has_garden
) * rng.lognormal(days / 8000, 0.06)

columns = {
    "id": np.arange(1, n_rows + 1),
    "district": district,
    "area": area.astype(int),
    "built": np.where(rng.random(n_rows) < 0.1, "", built.astype(str)),
    "garden": np.where(has_garden, "yes", "no"),
    "listed": np.datetime64("2022-01-01") + days,
    "price": price.round(-2).astype(int),
}
header, *rows = [list(columns), *zip(*columns.values(), strict=True)]
tables = {
    "houses.csv": [header, *rows[:N_SOLD]],
    "new.csv": [row[:-1] for row in [header, *rows[N_SOLD:]]],
}
for name in tables:
    if Path(name).exists():
        raise SystemExit(f"{name} is already here. Move it, or run this in another folder.")
for name, table in tables.items():
    with Path(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(table)

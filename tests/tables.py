"""Seeded tables whose columns depend on each other, for tests."""

import numpy as np
import pandas as pd

YEARS = {"School": 10, "College": 13, "Masters": 15, "Doctorate": 16}
STATES = {"Boston": "MA", "Austin": "TX", "Dallas": "TX", "Denver": "CO", "Fresno": "CA", "Tampa": "FL"}


def people(rows=1000, seed=0):
    """Categories that fix each other, and numbers that follow them."""
    rng = np.random.default_rng(seed)
    education = pd.Series(rng.choice(list(YEARS), rows, p=[0.4, 0.3, 0.2, 0.1]))
    city = pd.Series(rng.choice(list(STATES), rows))
    years, age = education.map(YEARS).astype(int), rng.integers(25, 65, rows)
    salary = 3000 * years + 500 * age + rng.normal(0, 1500, rows)
    return pd.DataFrame(
        {
            "education": education,
            "years": years,
            "city": city,
            "state": city.map(STATES),
            "age": age,
            "salary": salary.round(2),
            "tax": (0.25 * salary + rng.normal(0, 150, rows)).round(2),
        }
    )


def well_paid(frame):
    """A label for `people`."""
    return (frame["salary"] > 60000).astype(int).rename("well_paid")


def measurements(rows=1000, columns=8, seed=0):
    """Numbers driven by a few hidden factors."""
    factors = max(2, columns // 4)
    mixing = np.random.default_rng(99).normal(size=(factors, columns))
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, factors)) @ mixing + rng.normal(0, 0.2, (rows, columns))
    return pd.DataFrame(values.round(3), columns=[f"x{i}" for i in range(columns)])

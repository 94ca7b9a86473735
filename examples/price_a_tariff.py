"""From a table of motor policies to a cross-validated tariff, with a relativity for each level.

The policies are simulated, so that the tariff can be set beside the truth. A car's colour has no
effect, and the group lasso should drop it whole.
"""

import numpy as np
import pandas as pd

import fenchel

rng = np.random.default_rng(0)
n = 100_000
policies = pd.DataFrame(
    {
        "age": rng.integers(18, 85, n),
        "region": rng.choice(["city", "suburb", "country"], n),
        "vehicle": rng.choice(["small", "family", "sports", "van"], n),
        "colour": rng.choice(["black", "blue", "grey", "red", "white"], n),
        "exposure": rng.uniform(0.1, 1, n),  # in years
    }
)
truth = {"city": 1.4, "suburb": 1.0, "country": 0.7, "small": 0.9, "family": 1.0, "sports": 1.8}
rate = 0.1 * np.where(policies.age < 25, 2, 1) * policies.region.map(truth)
rate *= policies.vehicle.map(truth).fillna(1.2)
policies["claims"] = rng.poisson(rate * policies.exposure)

# Strings and categories are factors as they are. Age becomes one by bands.
X = policies[["region", "vehicle", "colour"]].assign(
    age=pd.cut(policies.age, [17, 24, 39, 64, 99], labels=["18-24", "25-39", "40-64", "65+"])
)
search = fenchel.cross_validate_path(
    X,
    policies.claims,
    loss="poisson",
    penalty="group-lasso",
    offset=np.log(policies.exposure),
    n_lambdas=30,
)
model = search.one_se
tariff = pd.Series(np.exp(model.coef), model.coef_names, name="relativity")
print(f"Base rate: {np.exp(model.intercept):.3f} claims a year")
print(tariff.round(2).to_string())

quote = pd.DataFrame({"region": ["city"], "vehicle": "sports", "colour": "red", "age": "18-24"})
yearly = model.predict(quote, offset=0)[0]
print(f"A young driver's red sports car in the city: {yearly:.2f} claims a year")

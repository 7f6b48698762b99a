"""After v_leukaemia.toml or v_tcga.toml: do the methods agree, and do they find the classes?"""

import sys

import pandas as pd

import omiparity as op

results = op.read_results(sys.argv[1])
places = ["dataset", "view"]
runs = results.scores.groupby([*places, "method"], sort=False)[["ari", "cv_accuracy"]].median()
by_place = runs.groupby(places, sort=False)
pairs = results.table("agreement").groupby([*places, "first", "second"])["ari"].median()
summary = {
    "median ARI with classes": by_place["ari"].median(),
    "best ARI": by_place["ari"].max(),
    "mean ARI between methods": pairs.groupby(places).mean(),
    "nnet accuracy": by_place["cv_accuracy"].max(),
}
print(runs["ari"].unstack(places, sort=False).dropna(how="all").round(2).to_string(), end="\n\n")
print(pd.concat(summary, axis=1).round(2).to_string())

"""After kmeans_em.toml: the intersection table of k-means and EM, and each pair's concepts."""

import sys
from pathlib import Path

import omiparity as op

results = op.read_results(sys.argv[1])
files, here = results.manifest["study"]["scores"], Path(__file__).parent
annotations = op.read_annotations(here / files["ontology"], here / files["annotations"])
labels = {one.method: one.labels_by_id() for one in results.records if one.seed == 1}
for first, second in (("k-means", "EM"), ("k-means 24", "EM 24")):
    agreement = op.agreement(labels[first], labels[second])
    shared = op.shared_concepts(labels[first], labels[second], annotations)
    best = shared.drop_duplicates("cluster").set_index("cluster")
    pairs = agreement.intersection.join(best[["support_first", "support_second", "description"]])
    print(f"\n{first} (rows) against {second}: ARI {agreement.ari:.2f}")
    print(agreement.table.to_string(), pairs.round(2).to_string(max_colwidth=100), sep="\n\n")
    print(*shared.attrs["notes"], sep="\n")

"""EMO-CC's conceptual descriptions, reconstructed, by enumeration in place of its search.

A concept is a set of genes with every term that they share. Any other set of terms covers the
genes of some concept and is less specific, so the concepts hold every optimum.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from omiparity.core.arrays import Bools, Floats, Ints
from omiparity.core.errors import InputError
from omiparity.datasets.ontology import Annotations
from omiparity.scores.agreements import agreement
from omiparity.scores.alignment import aligned
from omiparity.scores.hypergeometric import log_pvalues
from omiparity.scores.ontology import MIN_MATCHED, TIE, Background

MAX_CANDIDATES = 10_000
_COLUMNS = "cluster terms description n size support specificity n_background pvalue genes"
_BLOCK = 256


def concepts(
    labels: Any,
    annotations: Annotations,
    *,
    max_candidates: int = MAX_CANDIDATES,
    n_resamples: int = 0,
    seed: int = 0,
    min_matched: float = MIN_MATCHED,
) -> pd.DataFrame:
    """Describe each cluster by the sets of terms that no other set dominates.

    One set dominates another if their genes overlap by a Jaccard index above a half, and it is at
    least as good in support and in specificity, and better in one.

    Parameters
    ----------
    labels, annotations, seed, min_matched
        As in :func:`coherence`.
    max_candidates : int
        The search is exact down to concepts of two genes, unless a cluster has more candidates
        than this. Then it is exact down to the fewest genes that keep within it.
    n_resamples : int
        Searches of random genes for each cluster, which give the column ``calibrated``.

    Returns
    -------
    DataFrame
        A row for each concept, by ``cluster`` and ``pvalue``: its most specific ``terms``, their
        ``description``, its ``n`` ``genes`` of the cluster's ``size``, ``support``,
        ``specificity`` and ``n_background``. The raw ``pvalue`` is optimistic, since the genes
        chose the terms. ``attrs["truncated"]`` has the least ``n`` of each cluster that was cut
        short, and ``attrs["notes"]`` says so in words.
    """
    search = _Search(Background.of(labels, annotations, min_matched), annotations, max_candidates)
    background, rng = search.background, np.random.default_rng(seed % 2**32)
    rows = []
    for code, cluster in enumerate(background.clusters):
        genes = np.flatnonzero(background.codes == code)
        found = search.describe(cluster, genes)
        if n_resamples > 0 and found:
            draws = (
                rng.permutation(len(background.codes))[: len(genes)] for _ in range(n_resamples)
            )
            null = np.array([search.best_pvalue(draw) for draw in draws])
            for row in found:
                hits = np.sum(null <= row["pvalue"] * (1 + TIE))
                row["calibrated"] = (hits + 1) / (n_resamples + 1)
        rows += found
    return search.table(rows, ["calibrated"] * (n_resamples > 0))


def shared_concepts(
    first: Any,
    second: Any,
    annotations: Annotations,
    *,
    max_candidates: int = MAX_CANDIDATES,
    min_matched: float = MIN_MATCHED,
) -> pd.DataFrame:
    """The concepts of the genes that each cluster of `first` shares with its partner in `second`.

    The partner is the cluster that holds most of its genes. To the columns of :func:`concepts`
    this adds ``partner``, the intersection ``level``, and the concept's support in the two whole
    clusters, ``support_first`` and ``support_second``.
    """
    both = pd.DataFrame(aligned({"first": first, "second": second})[0])
    if unpaired := len(aligned({"first": first})[0]["first"]) - len(both.dropna()):
        raise InputError(f"{unpaired:,} genes lack a label in one of the two clusterings.")
    pairs = agreement(both["first"], both["second"]).intersection
    background = Background.of(both["first"], annotations, min_matched)
    search, others = _Search(background, annotations, max_candidates), both["second"]
    rows = []
    for code, cluster in enumerate(background.clusters):
        partner, level = pairs["partner"][cluster], pairs["level"][cluster]
        ours, theirs = background.codes == code, (others[background.genes] == partner).to_numpy()
        for row in search.describe(cluster, np.flatnonzero(ours & theirs)):
            has = list(search.having(row["terms"]))
            supports = {
                "support_first": ours[has].sum() / ours.sum(),
                "support_second": theirs[has].sum() / theirs.sum(),
            }
            rows.append(row | {"partner": partner, "level": level} | supports)
    return search.table(rows, ["partner", "level", "support_first", "support_second"])


class _Search:
    def __init__(self, background: Background, annotations: Annotations, most: int) -> None:
        if not 1 <= most <= 1_000_000:
            raise InputError(f"max_candidates must be from 1 to 1,000,000, not {most}.")
        self.background, self.most = background, most
        used = (background.matrix.sum(axis=0) > 0) & ~annotations.terms["is_root"].to_numpy()
        terms = annotations.terms[used].sort_values(["namespace", "name"])
        columns = annotations.terms.index.get_indexer(terms.index)
        self.matrix = background.matrix[:, columns]
        self.ids, self.names = terms.index.to_numpy(), terms["name"].to_numpy()
        self.genes = background.genes.to_numpy()
        self.holders = dict(zip(self.ids, _sets(self.matrix.T.tocsr()), strict=True))
        self.ancestors = annotations.ancestors[columns][:, columns]
        self.truncated: dict[Any, int] = {}

    def having(self, terms: Iterable[str]) -> set[int]:
        """The genes of the background that have all `terms`."""
        return set.intersection(*sorted((self.holders[term] for term in terms), key=len))

    def describe(self, cluster: Any, genes: Ints) -> list[dict[str, Any]]:
        rows, least = self._optima(genes)
        if least > 2:
            self.truncated[cluster] = least
        return [
            row | {"cluster": cluster}
            for row in sorted(
                rows, key=lambda row: (row["pvalue"], -row["specificity"], row["terms"])
            )
        ]

    def best_pvalue(self, genes: Ints) -> float:
        return float(min((row["pvalue"] for row in self._optima(genes)[0]), default=1.0))

    def table(self, rows: list[dict[str, Any]], more: list[str]) -> pd.DataFrame:
        table = pd.DataFrame(rows, columns=[*_COLUMNS.split(), *more])
        cut = ", ".join(f"{least} in cluster {one}" for one, least in self.truncated.items())
        note = f"Past {self.most:,} candidates, concepts were sought down to so many genes: {cut}."
        notes = (*self.background.notes, *[note] * bool(cut))
        table.attrs = {"truncated": self.truncated, "notes": notes}
        return table

    def _optima(self, genes: Ints) -> tuple[list[dict[str, Any]], int]:
        own = self.matrix[genes]
        columns = np.flatnonzero(own.sum(axis=0) >= 2)
        marks = own[:, columns].toarray()
        extents, least = closed_sets(marks, self.most)
        # A rarer term is in no concept, and in a large cluster that is nearly every term.
        common = marks.sum(axis=0) >= least
        columns, marks = columns[common], marks[:, common]
        weights = 1 / np.maximum(own.sum(axis=1), 1)
        n_terms = np.concatenate(
            [np.zeros(0), *(one.sum(axis=1) for one in _shared(extents, marks))]
        )
        specificity = n_terms * (extents @ weights) / extents.sum(axis=1)
        kept = undominated(extents, specificity)
        above, rows = self.ancestors[columns][:, columns], []
        blocks = (block & ~(block @ above) for block in _shared(extents[kept], marks))
        for place, leaves in zip(kept, chain.from_iterable(blocks), strict=True):
            terms, covered = columns[leaves], genes[extents[place]]
            n, marked = len(covered), len(self.having(self.ids[terms]))
            rows.append(
                {
                    "terms": tuple(self.ids[terms]),
                    "description": "; ".join(self.names[terms]),
                    "n": n,
                    "size": len(genes),
                    "support": n / len(genes),
                    "specificity": specificity[place],
                    "n_background": marked,
                    "genes": tuple(self.genes[covered]),
                }
            )
        hits, holders = ([row[name] for row in rows] for name in ("n", "n_background"))
        logs = log_pvalues(hits, holders, len(genes), len(self.genes))
        rows = [row | {"pvalue": one} for row, one in zip(rows, np.exp(logs), strict=True)]
        return rows, least


def _sets(rows: csr_array) -> list[set[int]]:
    return [set(rows.indices[start:end].tolist()) for start, end in pairwise(rows.indptr)]


def closed_sets(marks: Bools, most: int) -> tuple[Bools, int]:
    """Every intersection of columns that has at least some number of rows, and that number.

    It is 2, or the least that keeps within `most` sets. The largest sets are always kept.
    """
    n, least = len(marks), 2
    packed = np.packbits(marks.T, axis=1, bitorder="little")
    columns = {int.from_bytes(column.tobytes(), "little") for column in packed}
    found: set[int] = set()
    for column in sorted(columns, key=lambda one: (-one.bit_count(), one)):
        if column.bit_count() < least:
            break
        if column in found:
            continue
        cuts = {column & other for other in found} | {column}
        found.update(cut for cut in cuts if cut.bit_count() >= least)
        if len(found) > most:
            supports = sorted(map(int.bit_count, found))
            least = min(supports[-most - 1] + 1, supports[-1])
            found = {one for one in found if one.bit_count() >= least}
    width = ceil(n / 8)
    raw = np.frombuffer(b"".join(one.to_bytes(width, "little") for one in sorted(found)), np.uint8)
    bits = np.unpackbits(raw.reshape(len(found), width), axis=1, count=n, bitorder="little")
    return bits.astype(bool), least


def _shared(extents: Bools, marks: Bools) -> Iterator[Bools]:
    """The terms that no gene of each set lacks, a block of sets at a time."""
    lacks = (~marks).astype(np.float32)
    for start in range(0, len(extents), _BLOCK):
        yield extents[start : start + _BLOCK].astype(np.float32) @ lacks == 0


def undominated(extents: Bools, specificity: Floats) -> Ints:
    """Dominance is not transitive, so a set that has fallen still challenges the others."""
    genes, support = extents.astype(np.float32), extents.sum(axis=1)
    alive, order = np.arange(len(extents)), np.argsort(-specificity * support, kind="stable")
    for start in range(0, len(order), _BLOCK):
        rivals = order[start : start + _BLOCK]
        wider = support[rivals, None] - support[alive]
        finer = specificity[rivals, None] - specificity[alive]
        overlap = 3 * (genes[rivals] @ genes[alive].T) > support[rivals, None] + support[alive]
        beaten = overlap & (wider >= 0) & (finer > -1e-12) & ((wider > 0) | (finer > 1e-12))
        alive = alive[~beaten.any(axis=0)]
    return alive

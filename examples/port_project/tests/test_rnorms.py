import numpy as np
import rnorms


def log_counts(n_samples, n_genes):
    return np.log1p(np.random.RandomState(0).negative_binomial(5, 0.01, (n_samples, n_genes)))


def test_scale(parity):
    parity(rnorms.scale, "base::scale", log_counts(20, 8))


def test_robust_scores(parity):
    parity(rnorms.robust_scores, "original.R:robust_scores", log_counts(20, 8), limit=2.5)


def test_robust_scores_are_faster(parity):
    x = log_counts(50, 2000)
    parity.assert_speed(rnorms.robust_scores, "original.R:robust_scores", x, at_least=2)

"""Clustering by the modes of a density estimate (Azzalini and Torelli 2007), as in pdfCluster."""

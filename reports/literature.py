"""The papers that a methods paragraph cites, and their BibTeX entries."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    """`authors` are in BibTeX's form, and `venue` is a journal if it has a `volume`."""

    authors: str
    year: int
    title: str
    venue: str
    volume: str
    pages: str

    @property
    def surnames(self) -> list[str]:
        return [author.partition(",")[0] for author in self.authors.split(" and ")]

    @property
    def citation(self) -> str:
        first, *others = self.surnames
        if others == ["others"] or len(others) > 1:
            return f"{first} et al. {self.year}"
        return f"{' and '.join(self.surnames)} {self.year}"

    def bibtex(self) -> str:
        kind, venue = ("article", "journal") if self.volume else ("inproceedings", "booktitle")
        fields = {
            "author": self.authors,
            "title": f"{{{self.title}}}",  # keeps its capitals
            venue: self.venue,
            "year": self.year,
            "volume": self.volume,
            "pages": self.pages,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@{kind}{{{self.surnames[0]}{self.year},\n{lines}}}\n"


# By the method's name without its engine.
METHOD_PAPERS = {
    "rmkl-lpp": Paper(
        "Speicher, N. K. and Pfeifer, N.",
        2015,
        "Integrating different data types by regularized unsupervised multiple kernel learning "
        "with application to cancer subtype discovery",
        *("Bioinformatics", "31", "i268--i275"),
    ),
    "snf": Paper(
        "Wang, B. and others",
        2014,
        "Similarity network fusion for aggregating data types on a genomic scale",
        *("Nature Methods", "11", "333--337"),
    ),
    "mcca": Paper(
        "Witten, D. M. and Tibshirani, R. J.",
        2009,
        "Extensions of sparse canonical correlation analysis with applications to genomic data",
        *("Statistical Applications in Genetics and Molecular Biology", "8", "Article 28"),
    ),
    "multinmf": Paper(
        "Liu, J. and Wang, C. and Gao, J. and Han, J.",
        2013,
        "Multi-view clustering via joint nonnegative matrix factorization",
        *("Proceedings of the 2013 SIAM International Conference on Data Mining", "", "252--260"),
    ),
    "nemo": Paper(
        "Rappoport, N. and Shamir, R.",
        2019,
        "NEMO: cancer subtyping by integration of partial multi-omic data",
        *("Bioinformatics", "35", "3348--3356"),
    ),
    "consensus": Paper(
        "Wilkerson, M. D. and Hayes, D. N.",
        2010,
        "ConsensusClusterPlus: a class discovery tool with confidence assessments and item "
        "tracking",
        *("Bioinformatics", "26", "1572--1573"),
    ),
    "iClusterBayes": Paper(
        "Mo, Q. and others",
        2018,
        "A fully Bayesian latent variable model for integrative clustering analysis of multi-type "
        "omics data",
        *("Biostatistics", "19", "71--86"),
    ),
    "pins": Paper(
        "Nguyen, T. and Tagett, R. and Diaz, D. and Draghici, S.",
        2017,
        "A novel approach for data integration and disease subtyping",
        *("Genome Research", "27", "2025--2039"),
    ),
    "LRAcluster": Paper(
        "Wu, D. and Wang, D. and Zhang, M. Q. and Gu, J.",
        2015,
        "Fast dimension reduction and integrative clustering of multi-omics data using low-rank "
        "approximation: application to cancer molecular classification",
        *("BMC Genomics", "16", "1022"),
    ),
    "mofa": Paper(
        "Argelaguet, R. and others",
        2020,
        "MOFA+: a statistical framework for comprehensive integration of multi-modal single-cell "
        "data",
        *("Genome Biology", "21", "111"),
    ),
    "timesvector": Paper(
        "Jung, I. and others",
        2017,
        "TimesVector: a vectorized clustering approach to the analysis of time series "
        "transcriptome data from multiple phenotypes",
        *("Bioinformatics", "33", "3827--3835"),
    ),
}

# By the score's column.
SCORE_PAPERS = {
    "ari": Paper(
        "Hubert, L. and Arabie, P.",
        1985,
        "Comparing partitions",
        *("Journal of Classification", "2", "193--218"),
    ),
    "silhouette": Paper(
        "Rousseeuw, P. J.",
        1987,
        "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis",
        *("Journal of Computational and Applied Mathematics", "20", "53--65"),
    ),
    "stability": Paper(
        "Hennig, C.",
        2007,
        "Cluster-wise assessment of cluster stability",
        *("Computational Statistics and Data Analysis", "52", "258--271"),
    ),
}

PROTOCOL = Paper(
    "Rappoport, N. and Shamir, R.",
    2018,
    "Multi-omic and multi-view clustering algorithms: review and cancer benchmark",
    *("Nucleic Acids Research", "46", "10546--10562"),
)
CONDITIONAL_TEST = Paper(
    "Heinze, G. and Gnant, M. and Schemper, M.",
    2003,
    "Exact log-rank tests for unequal follow-up",
    *("Biometrics", "59", "1151--1157"),
)
V_TRANSFORM = Paper(
    "Adachi, S.",
    2017,
    "Rigid geometry solves ``curse of dimensionality'' effects in clustering methods: an "
    "application to omics data",
    *("PLoS ONE", "12", "e0179180"),
)


def bibtex(papers: Iterable[Paper]) -> str:
    return "\n".join(paper.bibtex() for paper in dict.fromkeys(papers))

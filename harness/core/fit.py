"""What a method returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from omiparity.core.arrays import Floats, Ids, Ints
from omiparity.core.errors import InputError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """The result of one method on one input.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,) or None
        Clusters, numbered from 1. A row that is in none has 0.
    embedding : ndarray of shape (n_rows, dims) or None
    values : mapping
        R's components, with ``_`` for an inner dot.
    warnings : tuple of str
    method : str
        ``ENGINE:NAME``.
    params : mapping
        Every parameter, defaults included.
    seed : int or None
        The seed of a random method, drawn if none was given, or that given to a user's code.
    ids : tuple of str or None
        Row identifiers, if the input had any.
    seconds : float
        The method's own time, without start-up, compilation or transfer.
    peak_bytes : int or None
        How much the process grew, where that was measured: for R, and in studies.
    next_runif : float or None
        What ``runif(1)`` gives after the call, for a method that draws from R's stream.
    source : str
        ``"live"``, or ``"recording"`` for a stored answer of R's.
    versions : mapping
        Versions of R and of the R packages that gave the answer.
    files : tuple of str
        The files that a user's R code read.
    unused : tuple of str
        The parameters that a user's R code was given, and did not use.
    unnamed_embedding : bool
        Whether `embedding` is a bare result of a user's function, which may mean something else.
    """

    labels: Ints | None = None
    embedding: Floats | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    method: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    ids: Ids | None = None
    seconds: float = 0.0
    peak_bytes: int | None = None
    next_runif: float | None = None
    source: str = "live"
    versions: Mapping[str, str] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    unnamed_embedding: bool = False
    predictor: Callable[[Any], Any] | None = None
    transformer: Callable[[Any], Floats] | None = None

    def predict(self, new: Any) -> Any:
        """Labels or outputs for new rows, where R's function has a ``predict`` for them."""
        if self.predictor is None:
            raise InputError(f"{self.method or 'This fit'} cannot predict new rows.")
        return self.predictor(new)

    def transform(self, new: Any) -> Floats:
        """The embedding of new rows, where R's function can project them."""
        if self.transformer is None:
            raise InputError(f"{self.method or 'This fit'} cannot project new rows.")
        return self.transformer(new)

    def fields(self) -> dict[str, Any]:
        """The labels, the embedding and the components, as far as the method gave them."""
        found = {"labels": self.labels, "embedding": self.embedding, **self.values}
        return {name: value for name, value in found.items() if value is not None}

    def __repr__(self) -> str:
        return f"<Fit of {self.method or 'a port'}: {', '.join(self.fields())}>"

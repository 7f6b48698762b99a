"""What the fields of a reference are, and so how they are compared."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from omiparity.adapters.spec import Gives, Shape, Spec
from omiparity.adapters.users.results import BARE, LABEL_NAMES, python_name
from omiparity.core.errors import InputError, unknown_name

DEFAULT_TOLERANCE = 1e-8

PVALUE_NAMES = ("p_value", "pvalue", "pval")
# As base R, limma, edgeR and DESeq2 name them.
_LIKE_A_PVALUE = re.compile(r"(?i)(^|[._ ])([pq][._ ]?val(ue)?s?|p[._ ]?adj\w*|fdr|pr\(.*)$")
_MAIN_SHAPES = (Shape.PARTITION, Shape.EMBEDDING, Shape.TREE, Shape.PVALUES)
_USUAL_SHAPES = dict.fromkeys(LABEL_NAMES, Shape.PARTITION) | {"embedding": Shape.EMBEDDING}


@dataclass(frozen=True)
class Rules:
    """How the fields of a reference are compared.

    Attributes
    ----------
    required : tuple of str
        Fields that a port must return if the reference does.
    names : mapping of str to str
        The reference's name for a field of the port.
    """

    tolerance: float = DEFAULT_TOLERANCE
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    required: tuple[str, ...] = (*LABEL_NAMES, Gives.EMBEDDING, *PVALUE_NAMES)
    spectrum: str = ""
    r_defect: str = ""
    names: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance < 1:
            raise InputError(f"The tolerance must lie from 0 to below 1, not {self.tolerance}.")

    @classmethod
    def of(cls, spec: Spec, tolerance: float = DEFAULT_TOLERANCE) -> "Rules":
        rules = cls(tolerance, spec.shapes, spectrum=spec.spectrum, r_defect=spec.r_defect)
        if spec.name == "stats::p.adjust":
            return replace(rules, shapes={BARE: Shape.PVALUES})
        return rules if spec.gives is Gives.VALUES else replace(rules, required=(spec.gives,))

    def declaring(self, shapes: Mapping[str, str], names: Mapping[str, str]) -> "Rules":
        """These rules with a user's declarations. A field that is mapped is required.

        So is one declared a partition, an embedding, a tree or p-values.
        """
        for shape in shapes.values():
            if shape not in list(Shape):
                raise unknown_name("kind of field", shape, map(str, Shape))
        declared = {name: Shape(shape) for name, shape in shapes.items()}
        declared |= {python_name(name): shape for name, shape in declared.items()}
        mapped = {python_name(ours): python_name(theirs) for ours, theirs in names.items()}
        main = [name for name, shape in declared.items() if shape in _MAIN_SHAPES]
        return replace(
            self,
            shapes={**self.shapes, **declared},
            names=mapped,
            required=tuple(dict.fromkeys([*self.required, *mapped.values(), *main])),
        )

    def shape(self, name: str) -> Shape:
        for spelling in (name, python_name(name)):
            if spelling in self.shapes:
                return self.shapes[spelling]
        usual = _USUAL_SHAPES.get(name.rpartition(".")[2], Shape.NUMBERS)
        if _LIKE_A_PVALUE.search(name):
            return Shape.PVALUES
        # A nested field may be stricter by its name, but is never freer.
        return usual if "." not in name else Shape.NUMBERS

    def first(self, shape: Shape, names: Iterable[str]) -> str | None:
        return next((name for name in names if self.shape(name) is shape), None)

"""kkmeans as far as both sides agree: sigma, the starting partition and the random stream."""

from dataclasses import replace

from omiparity.adapters.registry import find_method
from omiparity.core.fit import Fit

_PORT, _REFERENCE = find_method("py:kkmeans"), find_method("r:kkmeans")


def _start(problem, **params):
    values = _PORT.function(problem, **params).values
    return Fit(
        labels=values["start"], values={name: values[name] for name in values.keys() & {"sigma"}}
    )


KKMEANS_START = replace(_PORT, function=_start), replace(_REFERENCE, module=__file__)

"""nnet's network: one layer of logistic units, and its loss and gradient with R's bits.

The weights are listed unit by unit. A hidden unit has its bias, then the inputs. An output has
its bias, the hidden units, then with skip connections the inputs.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import inlined, lean_kernel

_SATURATED = 15.0  # beyond this, nnet's logistic is exactly 0 or 1
_TINY = 1e-80  # keeps the entropy finite at a saturated output
_IMPOSSIBLE = 1000.0  # the loss of an observed class that has probability 0


class Output(IntEnum):
    """The output units, and the loss that goes with them."""

    LOGISTIC = 0
    ENTROPY = 1
    LINEAR = 2
    SOFTMAX = 3
    CENSORED = 4


_LOGISTIC, _ENTROPY, _LINEAR, _SOFTMAX, _CENSORED = map(int, Output)


@dataclass(frozen=True)
class Layout:
    """The numbers of units, and how they are connected."""

    inputs: int
    hidden: int
    outputs: int
    skip: bool
    output: Output

    @property
    def into_output(self) -> int:
        return 1 + self.hidden + self.skip * self.inputs

    @property
    def n_weights(self) -> int:
        return self.hidden * (1 + self.inputs) + self.outputs * self.into_output

    def layers(self, weights: Floats) -> tuple[Floats, Floats]:
        """Views of the weights into the hidden and the output units, one unit to a row."""
        split = self.hidden * (1 + self.inputs)
        return (
            weights[:split].reshape(self.hidden, 1 + self.inputs),
            weights[split:].reshape(self.outputs, self.into_output),
        )

    def predict(self, weights: Floats, x: Floats) -> Floats:
        """The outputs, rows × units."""
        sources, middle, outputs = self.activations(x)
        _forward(*self.layers(weights), int(self.output), sources, middle, outputs)
        return outputs.T.copy()

    def activations(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """What feeds the hidden units, what feeds the outputs, and the outputs: units × rows."""
        sources, middle = np.ones((1 + self.inputs, len(x))), np.ones((self.into_output, len(x)))
        sources[1:] = x.T
        if self.skip:
            middle[1 + self.hidden :] = sources[1:]
        return sources, middle, np.empty((self.outputs, len(x)))


class Loss:
    """The penalised loss as a function of the `free` weights. The others stay as they start."""

    def __init__(
        self,
        layout: Layout,
        x: Floats,
        y: Floats,
        *,
        cases: Floats,
        decay: Floats,
        start: Floats,
        free: Ints,
    ) -> None:
        self.weights = start.copy()
        self._free = slice(None) if len(free) == len(start) else free
        self._output, self._cases, self._decay = int(layout.output), cases, decay
        self._targets = y.T.copy()
        self._sources, self._middle, self._outputs = layout.activations(x)
        self._sources_by_row, self._middle_by_row = self._sources.T.copy(), self._middle.T.copy()
        self._slopes = np.empty_like(start)
        self._layers, self._layer_slopes = layout.layers(self.weights), layout.layers(self._slopes)
        self._errors = np.empty_like(self._outputs)
        self._hidden_errors = np.empty((layout.hidden, len(x)))

    def value(self, point: Floats) -> float:
        self.weights[self._free] = point
        _forward(*self._layers, self._output, self._sources, self._middle, self._outputs)
        return _loss(
            self._output, self._outputs, self._targets, self._cases, self.weights, self._decay
        )

    def gradient(self) -> Floats:
        np.multiply(2 * self._decay, self.weights, out=self._slopes)
        _output_errors(self._output, self._outputs, self._targets, self._errors)
        _propagate(self._layers[1], self._middle, self._cases, self._errors, self._hidden_errors)
        hidden = slice(1, 1 + len(self._hidden_errors))
        self._middle_by_row[:, hidden] = self._middle[hidden].T
        _add_product(self._hidden_errors, self._sources_by_row, self._layer_slopes[0])
        _add_product(self._errors, self._middle_by_row, self._layer_slopes[1])
        return self._slopes[self._free].copy()


@lean_kernel
def _add_product(left: Floats, right: Floats, out: Floats) -> None:
    """``out += left @ right``, term after term. A BLAS would regroup the terms."""
    grouped = len(right) - len(right) % 4
    for term in range(0, grouped, 4):
        first, second, third, fourth = (
            right[term],
            right[term + 1],
            right[term + 2],
            right[term + 3],
        )
        for unit in range(len(out)):
            sums, factors = out[unit], left[unit]
            a, b, c, d = factors[term], factors[term + 1], factors[term + 2], factors[term + 3]
            for j in range(len(sums)):
                sums[j] = sums[j] + a * first[j] + b * second[j] + c * third[j] + d * fourth[j]
    for term in range(grouped, len(right)):
        for unit in range(len(out)):
            sums, first, a = out[unit], right[term], left[unit, term]
            for j in range(len(sums)):
                sums[j] += a * first[j]


@lean_kernel
def _layer(weights: Floats, sources: Floats, units: Floats, logistic: bool) -> None:
    for unit in range(len(units)):
        for row in range(units.shape[1]):
            units[unit, row] = 0.0
    _add_product(weights, sources, units)
    if logistic:
        for unit in range(len(units)):
            for row in range(units.shape[1]):
                total = units[unit, row]
                if abs(total) > _SATURATED:
                    units[unit, row] = 1.0 if total > 0 else 0.0
                else:
                    units[unit, row] = 1.0 / (1.0 + np.exp(-total))


@lean_kernel
def _forward(
    lower: Floats, upper: Floats, output: int, sources: Floats, middle: Floats, outputs: Floats
) -> None:
    # Comparisons, because a literal True would compile the layer a second time.
    _layer(lower, sources, middle[1 : 1 + len(lower)], len(lower) > 0)
    _layer(upper, middle, outputs, output < _LINEAR)
    if output < _SOFTMAX:
        return
    for row in range(outputs.shape[1]):
        peak, total = outputs[0, row], 0.0
        for unit in range(1, len(outputs)):
            peak = max(peak, outputs[unit, row])
        for unit in range(len(outputs)):
            outputs[unit, row] = np.exp(outputs[unit, row] - peak)
            total += outputs[unit, row]
        for unit in range(len(outputs)):
            outputs[unit, row] /= total


@inlined
def _entropy(fitted: float, target: float) -> float:
    total = 0.0
    if target > 0:
        total -= target * np.log((fitted + _TINY) / target)
    if target < 1:
        total -= (1 - target) * np.log((1 - fitted + _TINY) / (1 - target))
    return total


@inlined
def _possible(outputs: Floats, targets: Floats, row: int) -> float:
    """The probability of the classes that a censored row may belong to."""
    total = 0.0
    for unit in range(len(outputs)):
        if targets[unit, row] == 1:
            total += outputs[unit, row]
    return total


@lean_kernel
def _loss(
    output: int, outputs: Floats, targets: Floats, cases: Floats, weights: Floats, decay: Floats
) -> float:
    total = penalty = 0.0
    for row in range(len(cases)):
        case = cases[row]
        if output == _CENSORED:
            possible = _possible(outputs, targets, row)
            total += -case * np.log(possible) if possible > 0 else case * _IMPOSSIBLE
            continue
        for unit in range(len(outputs)):
            fitted, target = outputs[unit, row], targets[unit, row]
            if output == _ENTROPY:
                total += case * _entropy(fitted, target)
            elif output != _SOFTMAX:
                total += case * ((fitted - target) * (fitted - target))
            elif target > 0:
                total += -case * target * np.log(fitted) if fitted > 0 else case * _IMPOSSIBLE
    for place in range(len(weights)):
        penalty += decay[place] * weights[place] * weights[place]
    return total + penalty


@lean_kernel
def _output_errors(output: int, outputs: Floats, targets: Floats, errors: Floats) -> None:
    """The loss's derivative by each output unit's sum."""
    for row in range(outputs.shape[1]):
        count = 0.0
        if output == _SOFTMAX:
            for unit in range(len(outputs)):
                count += targets[unit, row]
        possible = _possible(outputs, targets, row) if output == _CENSORED else 1.0
        for unit in range(len(outputs)):
            fitted, target = outputs[unit, row], targets[unit, row]
            if output == _CENSORED:
                error = fitted - fitted / possible if target == 1 else fitted
            elif output == _SOFTMAX:
                error = count * fitted - target
            elif output == _ENTROPY:
                error = fitted - target
            else:
                error = 2 * (fitted - target)
            errors[unit, row] = error * (fitted * (1 - fitted)) if output == _LOGISTIC else error


@lean_kernel
def _propagate(
    upper: Floats, middle: Floats, cases: Floats, errors: Floats, hidden_errors: Floats
) -> None:
    """Pass the errors back to the hidden units, last output first, and weight both by case."""
    for hidden in range(len(hidden_errors)):
        sums, active = hidden_errors[hidden], middle[1 + hidden]
        for row in range(len(sums)):
            sums[row] = 0.0
        for unit in range(len(errors) - 1, -1, -1):
            above, weight = errors[unit], upper[unit, 1 + hidden]
            for row in range(len(sums)):
                sums[row] += above[row] * weight
        for row in range(len(sums)):
            sums[row] = cases[row] * (sums[row] * (active[row] * (1 - active[row])))
    for unit in range(len(errors)):
        for row in range(len(cases)):
            errors[unit, row] *= cases[row]

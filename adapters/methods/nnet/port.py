"""nnet's network: one layer of logistic units, and its loss and gradient with R's bits.

The weights are listed unit by unit. A hidden unit has its bias, then the inputs. An output has
its bias, the hidden units, then with skip connections the inputs.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from omiparity.adapters.numerics.bfgs import BRIEF_ITERATION, Minimum, minimise, minimise_compiled
from omiparity.adapters.numerics.registers import multiply_add, rounded_as_in_c
from omiparity.core.arrays import Floats, Ints
from omiparity.core.compiled import (
    compiled,
    compiled_without_allocation,
    inlined,
    n_threads,
    threaded_map,
)
from omiparity.core.stream import RStream

_SATURATED = 15.0  # beyond this, nnet's logistic is exactly 0 or 1
_TINY = 1e-80  # keeps the entropy finite at a saturated output
_IMPOSSIBLE = 1000.0  # the loss of an observed class that has probability 0
_FIRST = cast(int, np.int64(0))  # a literal 0 would compile each function a second time
_EXP = 20  # the cost of an exponential, in operations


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
        _forward(*self.layers(weights), int(self.output), sources, middle, outputs, 0, len(x))
        return outputs.T.copy()

    def activations(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """What feeds the hidden units, what feeds the outputs, and the outputs: units × rows."""
        sources, middle = np.ones((1 + self.inputs, len(x))), np.ones((self.into_output, len(x)))
        sources[1:] = x.T
        if self.skip:
            middle[1 + self.hidden :] = sources[1:]
        return sources, middle, np.empty((self.outputs, len(x)))


def random_weights(stream: RStream, count: int, bound: float) -> Floats:
    """``runif(count, -bound, bound)``, rounded as by this platform's R. Training amplifies that."""
    if bound == 0:
        return np.zeros(count)  # R draws nothing then
    return np.array([rounded_as_in_c(2.0 * bound, u, -1.0 * bound) for u in stream.runif(count)])


class _Training(NamedTuple):
    """The arrays of a fit. Activations and errors are units × rows."""

    output: int
    targets: Floats
    cases: Floats
    decay: Floats
    free: Ints
    weights: Floats
    lower: Floats  # views of the weights
    upper: Floats
    slopes: Floats
    lower_slopes: Floats
    upper_slopes: Floats
    sources: Floats
    middle: Floats
    outputs: Floats
    sources_by_row: Floats
    middle_by_row: Floats
    errors: Floats
    hidden_errors: Floats


def train(
    layout: Layout,
    x: Floats,
    y: Floats,
    *,
    cases: Floats,
    decay: Floats,
    start: Floats,
    free: Ints,
    stopping: tuple[int, float, float],
) -> Minimum:
    """Minimise the penalised loss over the `free` weights. The others stay as they start."""
    weights, slopes = start.copy(), np.empty_like(start)
    sources, middle, outputs = layout.activations(x)
    net = _Training(
        *(int(layout.output), y.T.copy(), cases.copy(), decay, free),
        *(weights, *layout.layers(weights), slopes, *layout.layers(slopes)),
        *(sources, middle, outputs, sources.T.copy(), middle.T.copy()),
        *(np.empty_like(outputs), np.empty((layout.hidden, len(x)))),
    )
    work = len(x) * (len(start) + _EXP * (layout.hidden + layout.outputs))
    if work + len(free) ** 2 < BRIEF_ITERATION:
        return _train_compiled(net, start[free], stopping)
    shares = list(pairwise(np.linspace(0, len(x), n_threads() + 1).astype(int).tolist()))

    def value_on_all_cores(net: _Training, point: Floats) -> float:
        net.weights[net.free] = point
        layers = net.lower, net.upper, net.output, net.sources, net.middle, net.outputs
        threaded_map(lambda rows: _forward(*layers, *rows), shares, work=work)
        return _loss(net.output, net.outputs, net.targets, net.cases, net.weights, net.decay)

    return minimise(net, value_on_all_cores, _gradient, start[free], stopping)


@compiled
def _train_compiled(net: _Training, start: Floats, stopping: tuple[int, float, float]) -> Minimum:
    return minimise_compiled(net, _value, _gradient, start, stopping)


@inlined
def _value(net: _Training, point: Floats) -> float:
    for place in range(len(point)):
        net.weights[net.free[place]] = point[place]
    n = len(net.cases)
    _forward(net.lower, net.upper, net.output, net.sources, net.middle, net.outputs, _FIRST, n)
    return _loss(net.output, net.outputs, net.targets, net.cases, net.weights, net.decay)


@compiled
def _gradient(net: _Training) -> Floats:
    for place in range(len(net.slopes)):
        net.slopes[place] = 2 * net.decay[place] * net.weights[place]
    _output_errors(net.output, net.outputs, net.targets, net.errors)
    _propagate(net.upper, net.middle, net.cases, net.errors, net.hidden_errors)
    for row in range(len(net.cases)):
        for unit in range(1, 1 + len(net.lower)):
            net.middle_by_row[row, unit] = net.middle[unit, row]
    _add_product(net.hidden_errors, net.sources_by_row, net.lower_slopes, _FIRST, len(net.sources))
    _add_product(net.errors, net.middle_by_row, net.upper_slopes, _FIRST, len(net.middle))
    gradient = np.empty(len(net.free))
    for place in range(len(gradient)):
        gradient[place] = net.slopes[net.free[place]]
    return gradient


@compiled_without_allocation
def _add_product(left: Floats, right: Floats, out: Floats, start: int, stop: int) -> None:
    """``out += left @ right`` in some columns, term after term. A BLAS would regroup the terms."""
    grouped = len(right) - len(right) % 4
    for term in range(0, grouped, 4):
        first, second = right[term][start:stop], right[term + 1][start:stop]
        third, fourth = right[term + 2][start:stop], right[term + 3][start:stop]
        for unit in range(len(out)):
            sums, factors = out[unit][start:stop], left[unit]
            a, b, c, d = factors[term], factors[term + 1], factors[term + 2], factors[term + 3]
            for j in range(len(sums)):
                total = multiply_add(b, second[j], multiply_add(a, first[j], sums[j]))
                sums[j] = multiply_add(d, fourth[j], multiply_add(c, third[j], total))
    for term in range(grouped, len(right)):
        for unit in range(len(out)):
            sums, first, a = out[unit][start:stop], right[term][start:stop], left[unit, term]
            for j in range(len(sums)):
                sums[j] = multiply_add(a, first[j], sums[j])


@compiled_without_allocation
def _layer(
    weights: Floats, sources: Floats, units: Floats, logistic: bool, start: int, stop: int
) -> None:
    for unit in range(len(units)):
        for row in range(start, stop):
            units[unit, np.uint64(row)] = 0.0
    _add_product(weights, sources, units, start, stop)
    if logistic:
        for unit in range(len(units)):
            for row in range(start, stop):
                total = units[unit, row]
                if abs(total) > _SATURATED:
                    units[unit, row] = 1.0 if total > 0 else 0.0
                else:
                    units[unit, row] = 1.0 / (1.0 + np.exp(-total))


@compiled_without_allocation
def _forward(
    lower: Floats,
    upper: Floats,
    output: int,
    sources: Floats,
    middle: Floats,
    outputs: Floats,
    start: int,
    stop: int,
) -> None:
    """Compute the activations of the rows from `start` to `stop`."""
    # Comparisons, because a literal True would compile the layer a second time.
    _layer(lower, sources, middle[1 : 1 + len(lower)], len(lower) > 0, start, stop)
    _layer(upper, middle, outputs, output < _LINEAR, start, stop)
    if output < _SOFTMAX:
        return
    for row in range(start, stop):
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
        total = multiply_add(-target, np.log((fitted + _TINY) / target), total)
    if target < 1:
        total = multiply_add(target - 1, np.log((1 - fitted + _TINY) / (1 - target)), total)
    return total


@inlined
def _possible(outputs: Floats, targets: Floats, row: int) -> float:
    """The probability of the classes that a censored row may belong to."""
    total = 0.0
    for unit in range(len(outputs)):
        if targets[unit, row] == 1:
            total += outputs[unit, row]
    return total


@compiled_without_allocation
def _loss(
    output: int, outputs: Floats, targets: Floats, cases: Floats, weights: Floats, decay: Floats
) -> float:
    total = penalty = 0.0
    for row in range(len(cases)):
        case = cases[row]
        if output == _CENSORED:
            possible = _possible(outputs, targets, row)
            total = multiply_add(case, -np.log(possible) if possible > 0 else _IMPOSSIBLE, total)
            continue
        for unit in range(len(outputs)):
            fitted, target = outputs[unit, row], targets[unit, row]
            if output == _ENTROPY:
                total = multiply_add(case, _entropy(fitted, target), total)
            elif output != _SOFTMAX:
                total = multiply_add(case, (fitted - target) * (fitted - target), total)
            elif target > 0 and fitted > 0:
                total = multiply_add(-case * target, np.log(fitted), total)
            elif target > 0:
                total = multiply_add(case, _IMPOSSIBLE, total)
    for place in range(len(weights)):
        penalty = multiply_add(decay[place] * weights[place], weights[place], penalty)
    return total + penalty


@compiled_without_allocation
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
                error = multiply_add(count, fitted, -target)
            elif output == _ENTROPY:
                error = fitted - target
            else:
                error = 2 * (fitted - target)
            errors[unit, row] = error * (fitted * (1 - fitted)) if output == _LOGISTIC else error


@compiled_without_allocation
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
                sums[row] = multiply_add(above[row], weight, sums[row])
        for row in range(len(sums)):
            sums[row] = cases[row] * (sums[row] * (active[row] * (1 - active[row])))
    for unit in range(len(errors)):
        for row in range(len(cases)):
            errors[unit, row] *= cases[row]

"""An LSTM for a CPU, where TensorFlow spends most of a long window's time on the overhead of each step.

Arrays are single precision, and the gates are in Keras's order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tipwatch.core.compiling import compiled

f32 = np.float32
HALF, ONE, SATURATED = f32(0.5), f32(1), f32(7.9)
# The coefficients of Eigen's rational tanh, which TensorFlow uses too. Unlike the C library's, it is vectorised.
ABOVE = tuple(map(f32, (-2.7607685e-16, 2.0001879e-13, -8.6046715e-11, 5.1222971e-08, 1.4857224e-05, 6.3726193e-04)))
BELOW, AT_ZERO = tuple(map(f32, (1.1982584e-06, 1.1853471e-04, 2.2684346e-03))), f32(4.8935252e-03)
# A gradient that has faded to this changes nothing, and would go on to subnormal numbers, which are slow.
FADED = f32(1e-20)


def lstm(
    inputs: Any, kernel: np.ndarray, recurrent_kernel: np.ndarray, *, steps: int
) -> tuple[np.ndarray, Callable[[np.ndarray], tuple[Any, ...]]]:
    """The outputs by (step, window, unit), and the function for the gradients of the three arguments.

    `inputs` has a row for each step and window, and a column of ones for the bias. If sparse, it gets no gradient.
    The function takes the gradient of the last outputs, of as many steps as were used.
    """
    units = len(recurrent_kernel)
    kernel, recurrent = (np.stack(np.split(each, 4, axis=1)) for each in (kernel, recurrent_kernel))
    gates = tuple((inputs @ each).reshape(steps, -1) for each in kernel)
    memory, output = np.zeros((2, steps + 1, gates[0].shape[1]), f32)
    _forward(gates, memory, output, recurrent)

    def gradients(of_last: np.ndarray) -> tuple[Any, ...]:
        _backward(gates, memory, recurrent.swapaxes(1, 2).copy(), of_last.reshape(len(of_last), -1).copy())
        drives, before = [gate.reshape(-1, units) for gate in gates], output[:-1].reshape(-1, units)
        dense = isinstance(inputs, np.ndarray)
        of_inputs = sum(drive @ each.T for drive, each in zip(drives, kernel, strict=True)) if dense else None
        return of_inputs, *(np.hstack([each.T @ drive for drive in drives]) for each in (inputs, before))

    return output[1:].reshape(steps, -1, units), gradients


@compiled(fastmath=True, error_model="numpy")
def _forward(gates: tuple[np.ndarray, ...], memory: np.ndarray, output: np.ndarray, recurrent: np.ndarray) -> None:
    """Turn the inputs' drive on each gate into the gate's value, and fill in the memory and the output."""
    (steps, size), units = gates[0].shape, recurrent.shape[1]
    fed_back = np.empty(size, f32)
    for now in range(steps):
        for number in range(4):
            np.dot(output[now].reshape(-1, units), recurrent[number], fed_back.reshape(-1, units))
            gate, steepness = gates[number][now], ONE if number == 2 else HALF  # a sigmoid is tanh(x/2)/2 + 1/2
            for at in range(size):
                gate[at] = steepness * _tanh(steepness * (gate[at] + fed_back[at])) + (ONE - steepness)
        admit, keep, candidate, emit = gates[0][now], gates[1][now], gates[2][now], gates[3][now]
        before, after, shown = memory[now], memory[now + 1], output[now + 1]
        for at in range(size):
            after[at] = keep[at] * before[at] + admit[at] * candidate[at]
        for at in range(size):
            shown[at] = emit[at] * _tanh(after[at])


@compiled(fastmath=True, error_model="numpy")
def _backward(gates: tuple[np.ndarray, ...], memory: np.ndarray, transposed: np.ndarray, of_last: np.ndarray) -> None:
    """Turn each gate's value into the gradient of its drive."""
    (steps, size), units = gates[0].shape, transposed.shape[1]
    fed_back, of_memory, unused = np.zeros((4, size), f32), np.zeros(size, f32), np.zeros(size, f32)
    of_output = np.empty(size, f32)
    for now in range(steps - 1, -1, -1):
        admit, keep, candidate, emit = gates[0][now], gates[1][now], gates[2][now], gates[3][now]
        before, after, given = (
            memory[now],
            memory[now + 1],
            of_last[now - steps] if steps - now <= len(of_last) else unused,
        )
        for at in range(size):
            of_output[at] = given[at] + fed_back[0, at] + fed_back[1, at] + fed_back[2, at] + fed_back[3, at]
        for at in range(size):
            squashed, emitted = _tanh(after[at]), _unless_faded(of_output[at]) * emit[at]
            of_memory[at] = _unless_faded(of_memory[at]) + emitted * (ONE - squashed * squashed)
            emit[at] = emitted * squashed * (ONE - emit[at])
        for at in range(size):
            admitted, new = of_memory[at] * admit[at], candidate[at]
            admit[at], candidate[at] = admitted * new * (ONE - admit[at]), admitted * (ONE - new * new)
        for at in range(size):
            of_memory[at] *= keep[at]
            keep[at] = of_memory[at] * before[at] * (ONE - keep[at])
        for number in range(4):
            np.dot(gates[number][now].reshape(-1, units), transposed[number], fed_back[number].reshape(-1, units))


@compiled(inline="always")
def _tanh(x: Any) -> Any:
    x = min(max(x, -SATURATED), SATURATED)
    s, a, b = x * x, ABOVE, BELOW
    above = (((((a[0] * s + a[1]) * s + a[2]) * s + a[3]) * s + a[4]) * s + a[5]) * s + AT_ZERO
    return x * above / (((b[0] * s + b[1]) * s + b[2]) * s + AT_ZERO)


@compiled(inline="always")
def _unless_faded(gradient: Any) -> Any:
    return gradient if abs(gradient) > FADED else f32(0)

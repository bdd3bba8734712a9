"""The closed loop, compiled: a network is fed its own output for many steps in one call."""

from typing import Any

import numpy as np

from tipwatch.ml.forecast.coding import LARGEST_INPUT, Coding, inverse

STEPS_A_CALL = 50
# XLA compiles anew for every shape, so paths run in groups of this size. One path runs alone if that repays compiling.
PATHS_A_CALL, FEWEST_STEPS_ALONE = 32, 500


class Rollout:
    """Runs a regressor model in closed loop, from any histories and with any readouts."""

    def __init__(self, model: Any, coding: Coding) -> None:
        self.coding = coding
        self._loop = _compiled_loop(model, coding)

    def __call__(
        self, histories: np.ndarray, weights: np.ndarray, *, steps: int, shocks: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """The values (path, step, column) that follow `histories` (path, row, column).

        `weights` is one readout, or one for each path. `shocks` are added to the standardised changes.
        """
        paths = np.empty((len(histories), steps, histories.shape[-1]))
        weights = np.broadcast_to(weights, (len(histories), *weights.shape[-2:]))
        shocks = np.broadcast_to(shocks, paths.shape)
        size = 1 if len(histories) == 1 and steps >= FEWEST_STEPS_ALONE else PATHS_A_CALL
        for first in range(0, len(histories), size):
            group = np.minimum(np.arange(first, first + size), len(histories) - 1)
            recent = histories[group]
            for done in range(0, steps, STEPS_A_CALL):
                stretch = np.minimum(np.arange(done, done + STEPS_A_CALL), steps - 1)
                later = self._one_call(recent, weights[group], shocks[group[:, None], stretch])
                wanted = paths[first : first + size, done : done + STEPS_A_CALL]
                wanted[:] = later[: wanted.shape[0], : wanted.shape[1]]
                recent = np.concatenate([recent, later], axis=1)[:, -histories.shape[1] :]
        return paths

    def _one_call(self, recent: np.ndarray, weights: np.ndarray, shocks: np.ndarray) -> np.ndarray:
        # The loop works in single precision. It returns changes, which are summed here in double.
        coding, last = self.coding, recent[:, -1]
        with np.errstate(over="ignore", invalid="ignore"):
            size = (last - np.where(coding.logged, 0, coding.level_mean)) * inverse(coding.level_sd)
            inputs = [part.astype("f4") for part in (coding.windows(recent), size, weights, shocks)]
        return coding.advance(last, self._loop.predict_on_batch(inputs).astype(float))


def _compiled_loop(model: Any, coding: Coding) -> Any:
    from tipwatch.ml.backend import keras, quieten_xla

    ops = keras.ops
    # `size` is a level in its own deviations: from 0 for a density, which is multiplied, and else from the mean.
    per_level = np.where(coding.logged, 1, inverse(coding.level_sd))
    mean_size = coding.level_mean * inverse(coding.level_sd)
    gain, trend = (coding.change_sd * per_level).astype("f4"), (coding.change_mean * per_level).astype("f4")
    per_gain, centre = inverse(gain), np.where(coding.logged, mean_size, 0).astype("f4")
    floor = np.where(coding.floored, -mean_size, -1e30).astype("f4")
    capped = np.isfinite(coding.ceiling) & (coding.level_sd > 0)
    top = np.where(capped, np.where(capped, coding.ceiling, 0) * inverse(coding.level_sd) - mean_size + centre, np.inf)
    top = top.astype("f4")

    def pushed(rows: Any, row: Any) -> Any:
        return ops.concatenate([rows[:, 1:], row[:, None]], axis=1)

    class Loop(keras.Model):
        def call(self, inputs: list[Any]) -> Any:
            window, size, weights, shocks = inputs

            def step(index: Any, carried: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
                window, size, changes = carried
                change = ops.sum(self.regressors(window)[:, :, None] * weights[:, :-1], axis=1) + weights[:, -1]
                change = change + ops.take(shocks, index, axis=1)
                moved = change * gain + trend
                change = change + ops.maximum(floor - size - moved, 0.0) * per_gain
                if capped.any():
                    room = ops.where(coding.logged, ops.log(top / size), top - size)
                    excess = ops.where(capped, ops.maximum(moved - room, 0.0), 0.0)
                    change, moved = change - excess * per_gain, moved - excess
                size = ops.where(coding.logged, size * ops.exp(moved), ops.maximum(size + moved, floor))
                row = ops.clip(ops.stack([size - centre, change], axis=-1), -LARGEST_INPUT, LARGEST_INPUT)
                return pushed(window, row), size, pushed(changes, change)

            return ops.fori_loop(0, STEPS_A_CALL, step, (window, size, shocks))[2]

    quieten_xla()
    loop = Loop()
    loop.regressors, loop.built, loop.jit_compile = model, True, keras.backend.backend() != "torch"
    return loop

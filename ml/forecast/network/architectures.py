"""The two architectures of Lin et al. (2022). Both map a window (row, column, level and change) to the next changes."""

from typing import Any

ARCHITECTURES = ("hdn_lv", "gru")
FILTERS = 8
# Batches of training.
UNROLLING_PAYS = 1500


def build_network(
    architecture: str,
    shape: tuple[int, int, int],
    *,
    depth: int,
    width: int,
    input_scale: float,
    batches: int,
) -> Any:
    """An untrained network. HDN-LV puts a convolution, attention and `depth` dense layers before the same GRU."""
    from tipwatch.ml.backend import keras, on_cpu

    layers, (rows, columns, _) = keras.layers, shape
    window = keras.Input(shape)
    # Given the changes too, a network learns to extrapolate them rather than the dynamics, and drifts in closed loop.
    features = layers.Rescaling(input_scale, name="input_scale")(window[..., :1])
    if architecture == "hdn_lv":
        features = layers.Conv2D(FILTERS, (3, min(3, columns)), padding="same", activation="tanh")(features)
        features = layers.Reshape((rows, -1))(features)
        attention = layers.Softmax(axis=1, name="attention")(layers.Dense(1, use_bias=False)(features))
        # The rows are weighted, not summed, so the GRU still gets a sequence. Even attention leaves them as they are.
        features = features * attention * rows
        for _ in range(depth):
            features = layers.Dense(width, activation="tanh")(features)
    else:
        features = layers.Reshape((rows, -1))(features)
    # Unrolled, a short window runs about twice as fast on a CPU, but takes seconds longer to trace.
    memory = layers.GRU(width, unroll=rows <= 16 and batches >= UNROLLING_PAYS and on_cpu(), name="memory")(features)
    return keras.Model(window, layers.Rescaling(1 / input_scale)(layers.Dense(columns, name="change")(memory)))

"""The two architectures of Lin et al. (2022). Both map a window (row, column, level and change) to the next changes."""

from typing import Any

ARCHITECTURES = ("hdn_lv", "gru")
FILTERS = 8


def build_network(architecture: str, shape: tuple[int, int, int], *, depth: int, width: int) -> Any:
    """An untrained network. HDN-LV puts a convolution, attention and `depth` dense layers before the same GRU."""
    from tipwatch.ml.backend import keras

    layers, (rows, columns, _) = keras.layers, shape
    window = keras.Input(shape)
    # Given the changes too, a network learns to extrapolate them rather than the dynamics, and drifts in closed loop.
    features = window[..., :1]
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
    # Unrolled, a short window runs about twice as fast on a CPU.
    memory = layers.GRU(width, unroll=rows <= 16, name="memory")(features)
    return keras.Model(window, layers.Dense(columns, name="change")(memory))


def regressor_model(network: Any) -> Any:
    """A model that gives what a readout weighs: the network's memory, then the window itself."""
    from tipwatch.ml.backend import keras

    parts = [network.get_layer("memory").output, keras.layers.Flatten()(network.input)]
    return keras.Model(network.input, keras.layers.Concatenate()(parts))

"""The five networks of Yang, Cavaliere et al. (2025), and ours. The paper gives their layers; all sizes are ours.

Each function takes the shape of one input and returns an untrained Keras model of the probability of collapse.
"""

from typing import Any

import numpy as np

from tipwatch.core.errors import InputError
from tipwatch.core.seeds import generator
from tipwatch.ml.backend import keras

layers = keras.layers
WIDTH = 16


def seq_lstm(shape: tuple[int, int]) -> Any:
    """Two LSTM layers and a fully connected one."""
    window = keras.Input(shape)
    return keras.Model(window, _probability(_two_lstms(window)), name="seq_lstm")


def cnn_seq_lstm(shape: tuple[int, int]) -> Any:
    """A Conv1D that represents each position on its own, max pooling, and then Seq-LSTM."""
    window = keras.Input(shape)
    hidden = layers.Conv1D(2 * WIDTH, 1, activation="relu")(window)
    hidden = layers.MaxPooling1D(2, padding="same")(hidden)
    return keras.Model(window, _probability(_two_lstms(hidden)), name="cnn_seq_lstm")


def cnn_lstm(shape: tuple[int, int]) -> Any:
    """CNN-Seq-LSTM with a Conv2D, whose kernel spans several positions and several counts."""
    window = keras.Input(shape)
    hidden = layers.Conv2D(WIDTH // 2, 3, padding="same", activation="relu")(layers.Reshape((*shape, 1))(window))
    hidden = layers.MaxPooling2D((2, 1), padding="same")(hidden)
    hidden = layers.Reshape((hidden.shape[1], -1))(hidden)
    return keras.Model(window, _probability(_two_lstms(hidden)), name="cnn_lstm")


def text_cnn(shape: tuple[int, int]) -> Any:
    """Three convolutions of different kernel sizes, concatenated, flattened and fully connected."""
    window = keras.Input(shape)
    scales = [layers.Conv1D(WIDTH // 2, size, padding="same", activation="relu")(window) for size in (3, 5, 7)]
    return keras.Model(window, _probability(layers.Flatten()(layers.Concatenate()(scales))), name="text_cnn")


def transformer(shape: tuple[int, int]) -> Any:
    """A projection, a learned embedding of each position, three encoder layers and a fully connected one."""
    window = keras.Input(shape)
    positions = keras.ops.cumsum(keras.ops.ones_like(window[:, :, 0], dtype="int32"), axis=1) - 1
    hidden = layers.Dense(WIDTH)(window) + layers.Embedding(shape[0], WIDTH)(positions)
    for depth in range(3):
        # Only the last position is read in the end, so the last layer computes no other.
        asking = hidden[:, -1:] if depth == 2 else hidden
        attended = layers.MultiHeadAttention(num_heads=2, key_dim=WIDTH // 2)(asking, hidden)
        hidden = layers.LayerNormalization()(asking + attended)
        expanded = layers.Dense(2 * WIDTH, activation="relu")(hidden)
        hidden = layers.LayerNormalization()(hidden + layers.Dense(WIDTH)(expanded))
    return keras.Model(window, _probability(hidden[:, -1]), name="transformer")


def markov(shape: tuple[int, ...], *, from_counts: int) -> Any:
    """A small perceptron on the first `from_counts` features and, if there are more, a second one on them all."""
    features = keras.Input(shape)
    answers = []
    for width in np.unique([from_counts, shape[0]]).tolist():
        hidden = seen = features[:, :width]
        for _ in range(2):
            hidden = layers.Dense(2 * WIDTH, activation="silu")(hidden)
        answers.append(_probability(layers.Concatenate()([seen, hidden])))
    return keras.Model(features, keras.ops.concatenate(answers, axis=1), name="markov")


def corrected_regression(regression: dict[str, Any], *, mean: np.ndarray, deviation: np.ndarray) -> Any:
    """`markov` on standardised features, set to answer as this logistic regression does until training corrects it."""
    network, slopes = markov(mean.shape, from_counts=len(mean)), np.array(regression["slopes"])
    output = [layer for layer in network.layers if layer.weights][-1]
    kernel = np.concatenate([slopes * deviation, np.zeros(2 * WIDTH)])[:, None]
    output.set_weights([kernel, np.array([regression["intercept"] + slopes @ mean])])
    return network


def own(model: Any, shape: tuple[int, ...]) -> Any:
    """A copy of a user's Keras model, starting from its weights, or the model that a user's function builds."""
    network = keras.models.clone_model(model) if isinstance(model, keras.Model) else model(shape)
    window = keras.Input(shape)
    try:
        wrapped = keras.Model(window, network(window), name="custom")
    except (TypeError, ValueError) as error:
        raise InputError(f"Your model does not accept windows of shape {shape}; give it that input shape.") from error
    if isinstance(model, keras.Model) and model.built:
        network.set_weights(model.get_weights())
    # Far from the data, anything but a probability leaves [0, 1].
    extremes = generator(0).normal(0, 100, (64, *shape)).astype(np.float32)
    answers = keras.ops.convert_to_numpy(wrapped(extremes))
    if answers.shape != (64, 1) or answers.min() < 0 or answers.max() > 1:
        raise InputError('Your model must give one probability a run; end it with Dense(1, activation="sigmoid").')
    return wrapped


def _two_lstms(sequence: Any) -> Any:
    return layers.LSTM(WIDTH)(layers.LSTM(WIDTH, return_sequences=True)(sequence))


def _probability(hidden: Any) -> Any:
    return layers.Dense(1, activation="sigmoid")(hidden)

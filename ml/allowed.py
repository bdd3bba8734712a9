"""What the network in a model file may be made of: arithmetic on tensors, and nothing else.

Keras's safe mode refuses only Python code. It still builds layers that open other files or run another program's
graph, such as TFSMLayer and the lookup layers. So classes are allowed by name: those of our own networks, and their
relatives that a user's network on windows of numbers may hold. One that a later Keras adds is refused until listed.
"""

import re
from collections.abc import Iterator
from typing import Any

LAYERS = re.compile(
    r"""Functional|Sequential|InputLayer|(Float)?DTypePolicy|Pipeline
    |(Einsum)?Dense|(Reversible)?Embedding|Identity|Masking|Rescaling|Discretization|CategoryEncoding
    |(Separable|Depthwise)?Conv[123]D(Transpose)?|(Global|Adaptive)?(Max|Average)Pooling[123]D
    |(Cropping|UpSampling|ZeroPadding)[123]D|Flatten|Permute|RepeatVector|Reshape|Resizing|CenterCrop
    |(LSTM|GRU|SimpleRNN)(Cell)?|RNN|StackedRNNCells|ConvLSTM[123]D|Bidirectional|TimeDistributed
    |(Additive|MultiHead|Group(ed)?Query)?Attention|(Batch|Layer|Group|Unit|RMS|Spectral)?Normalization
    |(Alpha|Gaussian)?Dropout|SpatialDropout[123]D|GaussianNoise|ActivityRegularization
    |Add|Subtract|Multiply|Average|Maximum|Minimum|Concatenate|Dot|Activation|(Leaky|P)?ReLU|ELU|Softmax
    |STFTSpectrogram|MelSpectrogram""",
    re.VERBOSE,
)
# Modules that hold nothing but formulas.
FORMULAS = re.compile(
    r"""keras\.(src\.)?(activations|initializers|regularizers|constraints|losses|metrics|optimizers)(\.\w+)*
    |keras\.ops(\.\w+)?|keras\.src\.ops\.(numpy|nn|math|linalg|core|einops|image)""",
    re.VERBOSE,
)
# Keras's tags for plain values.
VALUES = {"__keras_tensor__", "__tensor__", "__numpy__", "__tuple__", "__slice__", "__ellipsis__", "__bytes__"}


def strangers(config: Any) -> Iterator[str]:
    """The classes and functions in a Keras config that are neither listed here nor registered in this process."""
    if isinstance(config, dict):
        if "class_name" in config and not _listed(config) and not _registered(config):
            yield str(config.get("config") if config["class_name"] == "function" else config["class_name"])
        config = list(config.values())
    if isinstance(config, list):
        for part in config:
            yield from strangers(part)


def _listed(entry: dict[str, Any]) -> bool:
    name, module = str(entry["class_name"]), str(entry.get("module", "keras"))
    if name in VALUES or FORMULAS.fullmatch(module):
        return True
    if name == "function":
        return module == "builtins"  # which Keras looks for among its activations, losses and the like
    return module.partition(".")[0] == "keras" and bool(LAYERS.fullmatch(name))


def _registered(entry: dict[str, Any]) -> bool:
    """Whether the user has vouched for it, in which case Keras takes their object and not the file's word."""
    from tipwatch.ml.backend import keras

    name = entry.get("config") if entry["class_name"] == "function" else entry.get("registered_name")
    name = name or entry["class_name"]
    return isinstance(name, str) and keras.saving.get_registered_object(name) is not None

"""The default predictor as plain numbers, so that a saved one answers without the seconds that loading Keras takes."""

from typing import Any

import numpy as np
from scipy.special import expit


def plain(network: Any) -> dict[str, Any]:
    """The scaling of a trained `networks.markov`, and for each of its answers each layer's kernel and bias."""
    scaling, count = network.get_layer("scaling").get_config(), network.output_shape[1]
    # Keras lists layers by depth, so those of the answers alternate.
    dense = [layer.get_weights() for layer in network.get_layer("markov").layers if layer.weights]
    answers = [dense[answer::count] for answer in range(count)]
    return {"mean": scaling["mean"], "variance": scaling["variance"], "answers": answers}


def predict(perceptrons: dict[str, Any], x: np.ndarray) -> np.ndarray:
    """The answer of the perceptron that reads just as many features as `x` has."""
    width = x.shape[1]
    *hidden_layers, (kernel, bias) = {len(layers[0][0]): layers for layers in perceptrons["answers"]}[width]
    hidden = seen = (x - perceptrons["mean"][:width]) / np.sqrt(perceptrons["variance"][:width])
    for weights, offsets in hidden_layers:
        hidden = hidden @ np.array(weights) + offsets
        hidden *= expit(hidden)
    return expit(np.hstack([seen, hidden]) @ np.array(kernel) + bias)[:, 0]

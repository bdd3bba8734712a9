"""The CPU's stand-ins give the answers and the gradients of Keras's own layers."""

import numpy as np
import pytest

from tipwatch.ml import training


def answers_and_gradients(model, x, variables):
    import tensorflow as tf

    with tf.GradientTape() as tape:
        answers = model(x, training=True)
        loss = tf.reduce_sum(answers**2)
    return [np.asarray(tf.convert_to_tensor(each)) for each in (answers, *tape.gradient(loss, variables))]


def assert_alike(network, cheap, x):
    assert {id(each) for each in cheap.trainable_variables} == {id(each) for each in network.trainable_variables}
    ours, theirs = (answers_and_gradients(each, x, network.trainable_variables) for each in (cheap, network))
    for found, expected in zip(ours, theirs, strict=True):
        # The gradient of attention's key bias is zero, so there both hold rounding alone.
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max() + 1e-6)


@pytest.mark.parametrize(
    ("name", "steps"), [("seq_lstm", 30), ("cnn_lstm", 31), ("transformer", 150), ("transformer", 300)]
)
def test_the_papers_networks(name, steps):
    from tipwatch.ml.classify import networks, shortcuts

    network, x = getattr(networks, name)((steps, 3)), np.random.default_rng(1).normal(0, 2, (3, steps, 3))
    cheap = shortcuts.with_stand_ins(network)
    assert not {"LSTM", "MultiHeadAttention"} & {type(layer).__name__ for layer in cheap.layers}
    assert_alike(network, cheap, x.astype(np.float32))


def test_the_public_goods_lstm_round_by_round():
    from tipwatch.ml.detect import networks

    chance = np.random.default_rng(1)
    x, network = chance.normal(size=(3, 500)).astype(np.float32), networks.paper_network("lstm_steps")
    network.layers[1].bias.assign(chance.normal(0, 0.1, 500))  # or all the knots would be at 0
    network.layers[3].rate = 0.0
    scaled = training._behind_scaling(network, x, np.arange(3), -1)
    assert_alike(scaled, networks.tabulated(scaled), x)


def test_every_lstm_keeps_what_cudnn_needs():
    from tipwatch.ml.classify import networks
    from tipwatch.ml.detect.networks import paper_network

    built = [getattr(networks, name)((9, 2)) for name in ("seq_lstm", "cnn_seq_lstm", "cnn_lstm")]
    configs = [each.get_config() for net in (*built, paper_network("lstm_steps")) for each in net.layers]
    needed = {"activation": "tanh", "recurrent_activation": "sigmoid", "recurrent_dropout": 0, "unroll": False}
    found = [{name: config[name] for name in needed} for config in configs if "recurrent_activation" in config]
    assert found == [needed] * 7

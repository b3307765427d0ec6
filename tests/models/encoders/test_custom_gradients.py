import numpy as np
import pytest

from evenhand.models.backend import tf
from evenhand.models.encoders.custom_gradients import LayerNorm, gelu


@pytest.mark.parametrize("op", [gelu, LayerNorm(8)], ids=["gelu", "norm"])
def test_custom_gradients_match_automatic_differentiation(op):
    x, upstream = (tf.random.stateless_normal([5, 8], [seed, 0]) * 2 for seed in (0, 1))
    results = []
    for training in (True, False):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = op(x, training=training)
        results.append([y, tape.gradient(y, x, upstream)])
    np.testing.assert_allclose(*results, atol=1e-5)

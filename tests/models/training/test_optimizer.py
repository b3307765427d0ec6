import numpy as np

from evenhand.models.backend import keras, tf
from evenhand.models.training.optimizer import FusedAdam


def test_fused_adam_equals_keras_adamw():
    actual, expected = tf.Variable(tf.ones([3, 2])), keras.Variable(np.ones([3, 2], np.float32))
    fused = FusedAdam([actual], [0.1], weight_decay=0.5, clip_gradients=True)
    reference = keras.optimizers.AdamW(0.05, weight_decay=0.5, global_clipnorm=1.0)
    for step in range(5):
        gradient = tf.random.stateless_normal([3, 2], [step, 0])
        fused.apply([gradient], tf.constant(0.5))
        reference.apply([gradient], [expected])
    np.testing.assert_allclose(actual, expected.numpy(), atol=1e-5)

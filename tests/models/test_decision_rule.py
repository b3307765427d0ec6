import numpy as np
import pytest

from evenhand.models.backend import tf
from evenhand.models.calibration import Calibration, apply_calibration, predict_classes
from evenhand.models.decision_rules import TENSORFLOW_OPS


def test_threshold_is_inclusive_and_overrides_the_most_probable_class():
    probabilities = np.array([[0.125, 0.75, 0.125], [0.1, 0.8, 0.1], [0.1, 0.6, 0.3]])
    assert predict_classes(probabilities, 1, 0.25).tolist() == [0, 1, 2]
    assert predict_classes(probabilities, 1, None).tolist() == [1, 1, 1]


def test_calibration_scales_log_probabilities_and_shifts_the_benign_class():
    calibrated = apply_calibration(Calibration(2, np.log(3)), np.float32([[0.25, 0.75]]), 0)
    assert calibrated.dtype == np.float64
    np.testing.assert_allclose(calibrated, [[0.25, 0.75]], 1e-12)


@pytest.mark.parametrize("benign_index", [None, 0, 2])
@pytest.mark.parametrize("threshold", [None, 0.4])
def test_tensorflow_and_numpy_agree(benign_index, threshold):
    probabilities = np.random.default_rng(0).dirichlet([0.3] * 4, 200).astype(np.float32)
    calibration = Calibration(1.3, -0.4)
    expected = apply_calibration(calibration, probabilities, benign_index)
    actual = apply_calibration(
        calibration, tf.constant(probabilities), benign_index, TENSORFLOW_OPS
    )
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    np.testing.assert_array_equal(
        predict_classes(actual, benign_index, threshold, TENSORFLOW_OPS),
        predict_classes(expected, benign_index, threshold),
    )

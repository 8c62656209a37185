import numpy as np
import pytest

from barnowl_onboard.inference import Network
from barnowl_onboard.thermal.detector import SHIPPED_MODEL


def test_the_shipped_file_runs_before_it_is_resized():
    network = Network(SHIPPED_MODEL)
    assert sorted(output.shape[-1] for output in network.run(np.zeros(network.input_shape))) == [1, 4]


@pytest.mark.train
@pytest.mark.parametrize("shape", [(16, 16), (48, 32)])
def test_the_packed_network_that_ships_equals_the_one_that_is_trained(shape):
    from barnowl_training.thermal.network import build_network, packed_weights

    rng = np.random.default_rng(0)
    trained, packed = build_network(), build_network(packed=True)
    weights = [rng.normal(0, 0.1, values.shape).astype(np.float32) for values in trained.get_weights()]
    trained.set_weights(weights)
    packed.set_weights(packed_weights(weights))
    grey = rng.standard_normal((1, *shape, 1), np.float32)
    for ours, expected in zip(packed(grey), trained(grey), strict=True):
        assert np.ptp(expected) > 0.1
        np.testing.assert_allclose(ours, expected, atol=1e-4)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl_training.fusion.dca import fit_cca, fit_dca


def two_views(seed, class_count, spread=1.0, each=60):
    """Two feature sets of the same examples, with classes of unequal size and unrelated noise."""
    rng = np.random.default_rng(seed)
    classes = np.repeat(np.arange(class_count), rng.integers(each, 2 * each, class_count))
    views = [
        5 + 3 * rng.normal(size=(class_count, width))[classes] + spread * rng.normal(size=(len(classes), width))
        for width in (20, 12)
    ]
    return *views, classes


def between_class_scatter(points, classes):
    means = np.stack([points[classes == label].mean(axis=0) for label in np.unique(classes)])[classes]
    return np.atleast_2d(np.cov(means.T, bias=True))


seeds, class_counts, shrinkages = st.integers(0, 1000), st.integers(2, 6), st.sampled_from([None, 1.0])


@given(seeds, class_counts, shrinkages)
def test_cross_covariance_is_the_identity_in_one_direction_fewer_than_the_classes(seed, class_count, shrinkage):
    first, second, classes = two_views(seed, class_count)
    to_first, to_second = fit_dca(first, second, classes, shrinkage=shrinkage)
    cross = to_first(first).T @ to_second(second) / len(classes)
    np.testing.assert_allclose(cross, np.eye(class_count - 1), atol=1e-8)


@given(seeds, class_counts, shrinkages)
def test_between_class_scatter_is_diagonal(seed, class_count, shrinkage):
    first, second, classes = two_views(seed, class_count)
    for projection, features in zip(fit_dca(first, second, classes, shrinkage=shrinkage), (first, second), strict=True):
        scatter = between_class_scatter(projection(features), classes)
        np.testing.assert_allclose(scatter, np.diag(np.diag(scatter)), atol=1e-8)
        assert np.diag(scatter).min() > 0.1


def test_classes_that_one_sense_cannot_tell_apart_give_fewer_directions():
    first, second, classes = two_views(0, 4)
    first = np.outer(classes == 0, first[0])
    assert [projection.weights.shape for projection in fit_dca(first, second, classes)] == [(20, 1), (12, 1)]


def test_one_class_is_refused():
    first, second, classes = two_views(0, 1)
    with pytest.raises(ValueError, match="two or more classes"):
        fit_dca(first, second, classes)


def test_whitening_sees_past_a_loud_feature_that_says_little():
    rng = np.random.default_rng(0)
    classes = np.arange(2000) % 2
    features = classes[:, None] * [1, 3] + rng.normal(size=(2000, 2)) * [0.1, 10]

    def accuracy(shrinkage):
        right = (fit_dca(features, features, classes, shrinkage=shrinkage)[0](features)[:, 0] > 0) == classes
        return max(right.mean(), 1 - right.mean())

    assert accuracy(None) < 0.7
    assert accuracy(1e-6) > 0.99


def test_cca_finds_what_the_two_sets_share():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(500, 1))
    first, second = (np.hstack([shared, 3 * rng.normal(size=(500, 4))]) for _ in range(2))
    to_first, to_second = fit_cca(first, second, 1, 1e-6)
    assert np.corrcoef(to_first(first)[:, 0], to_second(second)[:, 0])[0, 1] > 0.999

"""Discriminant correlation analysis (Haghighat, Abdel-Mottaleb and Alhalabi, IEEE TIFS 2016), and CCA beside it.

Features are (examples, features). Scatter and covariance are means over the examples, not sums.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats
from barnowl_onboard.fusion.classifier import Projection

_RANK_TOLERANCE = 1e-9


def fit_dca(
    first: NDArray[Any],
    second: NDArray[Any],
    classes: NDArray[Any],
    most_directions: int | None = None,
    shrinkage: float | None = None,
) -> tuple[Projection, Projection]:
    """Projections, to at most c - 1 directions, under which the two sets' cross-covariance is the identity and the
    between-class scatter of each is diagonal.

    DCA looks only at class means. With a `shrinkage`, each set is first whitened by its within-class covariance, so
    that features count by how steady they are and not by how large.
    """
    bases = [_unit_scatter_basis(features, classes, shrinkage) for features in (first, second)]
    directions = min(*(basis.shape[1] for basis in bases), most_directions or len(classes))
    if directions == 0:
        raise ValueError("DCA needs two or more classes whose means differ")
    bases = [basis[:, :directions] for basis in bases]
    left, correlations, right = np.linalg.svd((_centred(first) @ bases[0]).T @ (_centred(second) @ bases[1]))
    scale = (correlations / len(classes)) ** -0.5
    return _projection(first, bases[0] @ left * scale), _projection(second, bases[1] @ right.T * scale)


def fit_cca(
    first: NDArray[Any], second: NDArray[Any], directions: int, shrinkage: float
) -> tuple[Projection, Projection]:
    """The most correlated directions of the two sets, whatever the classes."""
    centred = _centred(first), _centred(second)
    whiteners = [_whitener(features, shrinkage) for features in centred]
    left, _, right = np.linalg.svd(whiteners[0].T @ (centred[0].T @ centred[1]) @ whiteners[1])
    return (
        _projection(first, whiteners[0] @ left[:, :directions]),
        _projection(second, whiteners[1] @ right.T[:, :directions]),
    )


def _unit_scatter_basis(features: NDArray[Any], classes: NDArray[Any], shrinkage: float | None) -> Floats:
    """(features, r), strongest first, under which the between-class scatter is the identity."""
    centred = _centred(features)
    _, class_of, counts = np.unique(classes, return_inverse=True, return_counts=True)
    means = np.stack([centred[class_of == index].mean(axis=0) for index in range(len(counts))])
    whitener = np.eye(centred.shape[1]) if shrinkage is None else _whitener(centred - means[class_of], shrinkage)
    phi = (np.sqrt(counts / len(classes))[:, None] * means @ whitener).T
    strengths, vectors = np.linalg.eigh(phi.T @ phi)  # c x c, where the scatter itself is features x features
    kept = np.flatnonzero(strengths > _RANK_TOLERANCE * strengths[-1])[::-1][: len(counts) - 1]
    return np.asarray(whitener @ (phi @ vectors[:, kept] / strengths[kept]))


def _whitener(centred: Floats, shrinkage: float) -> Floats:
    variances, vectors = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.asarray(vectors / np.sqrt(variances + shrinkage * variances.mean()))


def _centred(features: NDArray[Any]) -> Floats:
    return np.asarray(features - features.mean(axis=0, dtype=np.float64))


def _projection(features: NDArray[Any], weights: Floats) -> Projection:
    return Projection(weights, -features.mean(axis=0, dtype=np.float64) @ weights)

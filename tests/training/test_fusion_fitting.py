import numpy as np
import pytest

from barnowl.errors import InputError

pytestmark = pytest.mark.train


def clouds(seed, width, count=300):
    rng = np.random.default_rng(seed)
    person = rng.random(count) < 0.5
    return rng.normal(size=(count, width)) + 1.5 * person[:, None], person


def examples(rng, count=600, width=8):
    """A sense that is right about nine times in ten, with the first stage's scores."""
    from barnowl_training.fusion.pairs import Examples

    person = np.arange(count) % 2 == 0
    features = (rng.normal(size=(count, width)) + person[:, None]).astype(np.float32)
    return Examples(features, rng.uniform(0.5, 0.7, count) + 0.1 * person, person, np.arange(count).astype(str))


@pytest.mark.parametrize("width", [1, 2, 16])
def test_the_svm_in_flight_equals_scikit_learns(width):
    from sklearn.svm import SVC

    from barnowl_training.fusion.fitting import fit_machine

    points, person = clouds(0, width)
    machine, unseen = fit_machine(points, person), clouds(1, width)[0]
    rows = np.random.default_rng(0).permutation(len(person))  # the solver's last digits depend on the order
    svm = SVC(C=180, kernel="rbf", gamma=float(machine.gamma)).fit(points[rows], person[rows])
    np.testing.assert_allclose(machine.margins(unseen), svm.decision_function(unseen), atol=1e-8)
    np.testing.assert_array_equal(machine.margins(unseen) > 0, svm.predict(unseen))


def test_the_calibration_in_flight_equals_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    from barnowl_training.fusion.fitting import fit_logistic

    points, person = clouds(0, 2)
    expected = LogisticRegression().fit(points, person).decision_function(points)
    np.testing.assert_allclose(fit_logistic(points, person)(points)[:, 0], expected)
    with pytest.raises(InputError, match="too few"):
        fit_logistic(points[person], person[person])


def test_dca_of_two_classes_points_as_scikit_learns_discriminant_does():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    from barnowl_training.fusion.dca import fit_dca

    points, person = clouds(0, 6)
    points = points @ np.random.default_rng(1).normal(size=(6, 6))
    ours = fit_dca(points, points, person, shrinkage=1e-12)[0](points)
    theirs = LinearDiscriminantAnalysis().fit(points, person).transform(points)
    assert abs(np.corrcoef(ours[:, 0], theirs[:, 0])[0, 1]) == pytest.approx(1)


def test_a_fitted_classifier_is_calibrated_and_counts_either_sense():
    from barnowl_training.fusion import fitting
    from barnowl_training.fusion.evaluation import calibration_error
    from barnowl_training.fusion.pairs import four_cases

    rng = np.random.default_rng(0)

    def sounds():
        made = examples(rng)
        return made._replace(scores=made.scores * (made.person | (rng.random(len(made.person)) < 0.5)))

    train = fitting.all_cases(examples(rng), sounds(), 1000)
    classifier = fitting.fit_classifier(fitting.fit_head(train, train), train, examples(rng), sounds())
    unseen = four_cases(examples(rng), sounds(), classifier)
    confidences = classifier.confidences(unseen.contacts)
    nobody, seen, heard, both = (confidences[unseen.cases == case].mean() for case in range(4))
    assert nobody < 0.25
    assert 0.75 < min(seen, heard) < both
    assert calibration_error(confidences, unseen.person) < 0.05


def test_calibration_error_is_the_mean_gap_between_claim_and_outcome():
    from barnowl_training.fusion.evaluation import calibration_error

    confidences, person = np.array([0.25] * 4 + [1.0] * 4), np.array([1, 0, 0, 0, 1, 1, 0, 0], bool)
    assert calibration_error(confidences, person) == pytest.approx(0.25)

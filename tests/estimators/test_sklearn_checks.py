"""scikit-learn's own conformance suite."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks

import landmarkxc as lx

# These pass class numbers where a multi-label target belongs. They are run again below.
CLASS_NUMBERS = dict.fromkeys(
    [
        "check_classifier_data_not_an_array",
        "check_estimators_dtypes",
        "check_fit2d_1feature",
        "check_sample_weights_not_an_array",
        "check_sample_weights_not_overwritten",
        "check_sample_weights_pandas_series",
        "check_sample_weights_shape",
    ],
    "its target holds class numbers, not 0 and 1",
)
ONE_CLASS_A_ROW = dict.fromkeys(
    [
        "check_classifier_not_supporting_multiclass",
        "check_classifiers_classes",
        "check_classifiers_one_label",
        "check_classifiers_one_label_sample_weights",
        "check_classifiers_regression_target",
        "check_decision_proba_consistency",
    ],
    "it fits a one-dimensional target",
) | dict.fromkeys(
    ["check_classifiers_train", "check_estimator_sparse_array", "check_estimator_sparse_matrix"],
    "it expects a single label to come back as two classes",
)
REPEATED_ROWS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "held-out rows and label counts go by rows, so a weight is not a repeated row",
)


def test_check_estimator():
    estimator_checks.check_estimator(
        lx.LandmarkClassifier(),
        expected_failed_checks=CLASS_NUMBERS | ONE_CLASS_A_ROW | REPEATED_ROWS,
        on_skip=None,
    )


class OnClassNumbers(lx.LandmarkClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, np.eye(3)[np.ravel(np.asarray(y, int))], sample_weight)


@pytest.mark.parametrize("name", CLASS_NUMBERS)
def test_check_on_an_indicator_of_its_classes(name):
    getattr(estimator_checks, name)("LandmarkClassifier", OnClassNumbers())

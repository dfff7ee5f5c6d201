import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cases import DATA, gap
from contreg import cr, datasets
from contreg.sklearn import ContinuumClassifier, ContinuumRegressor

HALD = DATA["hald"]
X, y = HALD.drop(columns="y"), HALD.y


@parametrize_with_checks(
    [
        ContinuumRegressor(),
        ContinuumRegressor(0.5, 2, scale=True),
        ContinuumClassifier(),
        ContinuumClassifier(0, priors="equal"),
    ]
)
def test_conventions(estimator, check):
    check(estimator)


def test_it_is_the_same_engine():
    weights = np.resize([2, 0, 1], 13)
    model = ContinuumRegressor(scale=True).fit(X, y, sample_weight=weights)
    fit = cr("y ~ .", HALD, scale=True, weights=weights)
    assert (model.gamma_, model.ncomp_) == (fit.gamma, fit.ncomp)
    assert gap(model.predict(X), fit.predict(HALD)) < 1e-12
    assert gap(model.transform(X), fit.transform(HALD)) < 1e-12


@pytest.mark.parametrize("rows", [130, 178])
def test_the_classifier_is_the_same_engine(rows):
    wine = datasets.load("wine")[:rows]
    features, groups = wine.drop(columns="cultivar"), np.arange(rows) // 3
    options, weights = {"priors": "equal", "cv": 4}, np.resize([2, 0, 1, 1], rows)
    model = ContinuumClassifier(**options).fit(features, wine.cultivar, weights, groups)
    fit = cr("cultivar ~ .", wine, weights=weights, groups=groups, **options)
    assert model.predict(features).tolist() == fit.predict(wine).tolist()
    assert gap(model.predict_proba(features), fit.predict(wine, type="probability")) < 1e-9
    table = fit.discriminant.T if rows == 178 else fit.discriminant.T.diff()[1:]
    assert gap(np.column_stack([model.intercept_, model.coef_]), table) < 1e-9


def test_a_grid_search_over_a_pipeline_finds_the_same_surface():
    pipeline = make_pipeline(StandardScaler(), ContinuumRegressor())
    grid = {"continuumregressor__gamma": [0.5, 2], "continuumregressor__ncomp": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=LeaveOneOut(), scoring="neg_mean_squared_error")
    expected = cr("y ~ .", HALD, [0.5, 2], [1, 2], scale=True).cv.msep[[1, 2]]
    assert -search.fit(X, y).cv_results_["mean_test_score"] == pytest.approx(np.ravel(expected))

"""What a model of classes reports, shows, saves and refuses."""

import json
import pickle
import zipfile

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import metrics

import contreg
from contreg import Classification, compare, cr, datasets, load, ols, pls, ridge
from labelled import blobs

WINE = datasets.load("wine")
DATA, NEW = blobs([40, 25, 15], 6, 0.6), blobs([30, 30, 30], 6, 0.6, seed=1)


@pytest.fixture(scope="module")
def fit():
    return cr("y ~ .", DATA)


@pytest.fixture
def figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def check_figures(found, probabilities, y):
    labels = probabilities.idxmax(axis=1)
    assert 0.5 < found.accuracy == pytest.approx(metrics.accuracy_score(y, labels))
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, labels))
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, probabilities, multi_class="ovr"))
    assert_array_equal(found.confusion, metrics.confusion_matrix(y, labels))
    assert_allclose(found.by_class["precision"], metrics.precision_score(y, labels, average=None))


def test_the_figures_are_those_of_scikit_learn(fit):
    nested, probabilities = fit.nested_cv(3), fit.predict(NEW, type="probability")
    check_figures(fit.evaluate(NEW), probabilities, NEW.y)
    check_figures(fit.cv, fit.cv.probabilities, DATA.y)
    check_figures(nested, nested.probabilities, DATA.y)
    losses = ((probabilities - pd.get_dummies(NEW.y)) ** 2).sum(axis=1)
    assert fit.evaluate(NEW)["brier"] == pytest.approx(losses.mean())
    losses = ((fit.cv.probabilities - pd.get_dummies(DATA.y)) ** 2).sum(axis=1)
    assert fit.cv.se == pytest.approx(losses.sem())


@pytest.mark.parametrize("options", [{}, {"keep": [2, 4]}, {"weights": "1 + (x0 > 0)"}])
def test_nested_validation_equals_explicit_refits(options):
    fit, outer = cr("y ~ .", DATA, [0, 1], **options), np.arange(80) % 2
    nested = fit.nested_cv(outer)
    for fold in range(2):
        refit = fit.update(data=DATA[outer != fold], priors=fit.priors)
        expected = refit.predict(DATA[outer == fold], type="probability")
        assert_allclose(nested.probabilities[outer == fold], expected, atol=1e-7)
        assert nested.choices["ncomp"][fold] == refit.ncomp
    assert "Nested cross-validation: 2 given folds" in repr(nested)


def test_priors_move_the_labels_towards_a_rare_class():
    data, new = blobs([180, 20], 12, 0.35), blobs([500, 500], 12, 0.35, seed=1)
    plain, equal = (pls("y ~ .", data, priors=p).evaluate(new) for p in (None, "equal"))
    assert equal.by_class["recall"]["b"] > plain.by_class["recall"]["b"] + 0.2
    assert equal.brier < plain.brier


def test_other_models_of_the_same_data_are_of_classes_too(fit):
    for other in (fit.at(gamma=1, ncomp=2), fit.update(gamma=1, ncomp=2)):
        assert isinstance(other, Classification)
        assert_allclose(other.discriminant, pls("y ~ .", DATA, 2).discriminant, atol=1e-8)
    assert_frame_equal(pickle.loads(pickle.dumps(fit)).cv.probabilities, fit.cv.probabilities)


def test_compare():
    found = compare("y ~ .", DATA, priors="equal")
    best = found.table["brier"].idxmin()
    assert_allclose(found.paired["brier_change"], found.table.brier - found.table.brier[best])
    assert found.table.loc["PLS", "accuracy"] == found["PLS"].cv.accuracy
    assert found.evaluate(NEW).loc["ridge", "auc"] == found["ridge"].evaluate(NEW).auc
    assert "accuracy" in repr(found)
    formulas = compare({"one": "y ~ x0", "all": "y ~ ."}, DATA, methods="OLS")
    assert formulas.paired["worse"].tolist() == [True, False]


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.resid,
        lambda fit: fit.rsquared,
        lambda fit: fit.conf_int(),
        lambda fit: fit.anova(),
        lambda fit: fit.adjust(NEW),
        lambda fit: fit.cv.rmsep,
        lambda fit: fit.cv["a"],
        lambda fit: fit.predict(NEW, interval="prediction"),
        lambda fit: fit.plot("qq"),
        lambda fit: fit.update(robust=True),
        lambda fit: ridge("y ~ .", DATA, select="gcv"),
        lambda fit: contreg.calibrate("y ~ .", DATA),
        lambda fit: contreg.side_by_side({"one": fit}),
    ],
)
def test_what_has_no_meaning_is_refused(fit, ask):
    with pytest.raises(ValueError, match="class"):
        ask(fit)


def test_diagnostics_judge_the_predictors_alone(fit, tmp_path):
    fit.save(tmp_path / "model")
    odd = NEW[:5].assign(y="unseen", x0=[0, 0, 0, 0, 15.0])
    for model in (fit, load(tmp_path / "model")):
        table = model.diagnostics(odd, level=0.999)
        assert table["outlier"].tolist() == [False] * 4 + [True]
        assert not table.columns.str.contains("resid|held_out|cooks").any()
    assert fit.diagnostics()["outlier"].mean() < 0.15


@pytest.mark.parametrize("method", [ols, ridge])
def test_a_loaded_model_saves_again_and_a_damaged_one_is_refused(method, tmp_path):
    fit = method("y ~ .", DATA, keep=4, priors="equal")
    fit.save(tmp_path / "first", intervals=False)
    load(tmp_path / "first").save(tmp_path / "second")
    found = load(tmp_path / "second").predict(NEW, type="probability")
    assert_frame_equal(found, fit.predict(NEW, type="probability"))
    with (
        zipfile.ZipFile(tmp_path / "first") as whole,
        zipfile.ZipFile(tmp_path / "cut", "w") as cut,
    ):
        document = json.loads(whole.read("model.json"))
        del document["classifier"]
        cut.writestr("model.json", json.dumps(document))
        for name in set(whole.namelist()) - {"model.json"}:
            cut.writestr(name, whole.read(name))
    with pytest.raises(ValueError, match="no rule for its classes"):
        load(tmp_path / "cut")


@pytest.mark.parametrize("ncomp", [None, 0, 2])
def test_noise_is_shown_as_the_priors(ncomp):
    fit = pls("y ~ .", blobs([20, 20], 500, 0.0), ncomp)
    assert "the probabilities are only the priors" in " ".join(repr(fit.summary()).split())
    if ncomp == 0:
        assert "priors alone predict as well" in repr(fit.summary())
    else:
        assert np.ptp(fit.plot("validation").get_ylim()) > 0.01


def test_given_priors_weigh_both_brier_scores_of_the_summary():
    data = blobs([60, 40], 4, 0.4)
    fit = pls("y ~ .", data, priors=[0.95, 0.05])
    losses = ((fit.predict(type="probability") - pd.get_dummies(data.y)) ** 2).sum(axis=1)
    summary, expected = fit.summary(), losses.groupby(data.y).mean() @ fit.priors
    assert summary.tables["performance"].iloc[0, 0] == pytest.approx(expected)
    assert "weighs each class by its prior" in summary.as_text()


def test_priors_of_an_unknown_class_are_refused():
    with pytest.raises(ValueError, match="a value for 'z', which is no class"):
        pls("y ~ .", blobs([9, 9], 2, 1.0), priors={"a": 1, "b": 1, "z": 5})


def test_the_summary(fit):
    summary = fit.summary()
    assert_array_equal(summary.tables["confusion"], fit.cv.confusion)
    assert_allclose(summary.tables["performance"].loc["CV"], fit.cv.chosen.drop("se"))
    assert_allclose(summary.tables["coefficients"], fit.discriminant)
    assert "10 stratified folds" in summary.as_text()
    assert "RMSE" not in summary.as_text()
    assert "(discriminant analysis" in repr(cr("y ~ .", DATA, gamma=0).summary())
    assert "priors" not in summary.as_text().split("Validation")[1]
    odd = pls("y ~ .", DATA.assign(y="<b>_" + DATA.y)).summary()
    assert "<b>" not in odd.as_html() + odd.as_latex()
    many = pls("y ~ .", blobs([4] * 26, 30, 1.0), ncomp=3).summary()
    assert max(map(len, many.as_text().splitlines())) <= 88


@pytest.mark.usefixtures("figures")
def test_the_overview(fit):
    validation, scores, confusion, coefficients = fit.plot().axes
    assert validation.get_ylabel() == "Brier score"
    assert sum(len(dots.get_offsets()) for dots in scores.collections) == 2 * len(DATA)
    counts = fit.cv.confusion.to_numpy()
    assert [int(text.get_text()) for text in confusion.texts] == counts[counts > 0].tolist()
    heights = [bar.get_height() for bar in coefficients.patches]
    assert_allclose(heights, fit.discriminant[1:].T.to_numpy().ravel())


@pytest.mark.usefixtures("figures")
def test_held_out_scores_show_that_noise_does_not_separate():
    ax = pls("y ~ .", blobs([20, 20], 500, 0.0), ncomp=4).plot("discriminant")
    a, b, held_a, held_b = (np.asarray(dots.get_offsets())[:, 0] for dots in ax.collections)
    assert a.max() < b.min()
    assert held_a.max() > np.median(held_b)


@pytest.mark.usefixtures("figures")
def test_other_plots(fit):
    ax = pls("cultivar ~ .", WINE, 2, scale=True).plot("scores")
    assert [text.get_text() for text in ax.get_legend().texts] == ["A", "B", "C"]
    assert len(ax.texts) < 4
    assert fit.plot("outliers").get_legend().get_title().get_text() == "y"
    assert "distance" in fit.plot("contributions", new=NEW).get_ylabel()
    assert "No factors" in fit.at(ncomp=0).plot("discriminant").texts[0].get_text()
    assert "Brier" in compare("y ~ .", DATA, methods="PLS").plot().get_ylabel()
    with pytest.raises(ValueError, match="bands= does nothing"):
        fit.plot("coefficients", bands=True)

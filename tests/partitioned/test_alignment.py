"""Files often repeat their index, and Dask joins Parquet files when few columns are read."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from contreg import ols, pls

FORMULA = "y ~ a + b + f"


def rows(n=700):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(n, 16))).add_prefix("unused")
    data = data.assign(a=rng.normal(size=n), b=rng.normal(size=n), f=rng.choice(list("pq"), n))
    return data.assign(y=data["a"] + rng.normal(size=n), w=rng.uniform(0.5, 2, n))


def written(data, folder, kind, cuts=range(100, 700, 100)):
    folder.mkdir(exist_ok=True)
    for number, places in enumerate(np.split(np.arange(len(data)), cuts)):
        getattr(data.iloc[places], f"to_{kind}")(folder / f"{number}.{kind}", index=False)
    return getattr(dd, f"read_{kind}")(f"{folder}/*.{kind}")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("cuts", [range(100, 700, 100), [1, 50, 300, 301, 420, 690]])
def test_what_a_fit_gives_for_its_rows_lines_up_with_the_frame(kind, cuts, tmp_path):
    data = rows()
    frame, expected = written(data, tmp_path, kind, cuts), pls(FORMULA, data, 2)
    fit = pls(FORMULA, frame, 2)
    found = frame.assign(fitted=fit.fittedvalues, held_out=fit.cv.predictions).compute()
    assert_allclose(found["y"], data["y"])
    assert_allclose(found["fitted"], expected.fittedvalues)
    assert_allclose(found["held_out"], expected.cv.predictions)
    assert_allclose((frame["y"] - fit.fittedvalues).compute(), expected.resid)
    assert_allclose(fit.cv.folds.compute(), expected.cv.folds)
    again = ols(FORMULA, frame, weights=1 / (1 + fit.resid**2), subset=fit.resid.abs() < 1.5)
    resid = expected.resid
    in_memory = ols(FORMULA, data, weights=1 / (1 + resid**2), subset=resid.abs() < 1.5)
    assert_allclose(again.params, in_memory.params)


def test_dropped_rows_are_missing_when_joined_to_the_frame(tmp_path):
    data = rows()
    data.loc[::9, "b"] = np.nan
    frame = written(data, tmp_path, "csv")
    fit, expected = pls(FORMULA, frame, 2), pls(FORMULA, data, 2)
    assert_allclose(frame.assign(r=fit.resid)["r"].compute(), data.assign(r=expected.resid)["r"])
    ax = fit.plot("scores", Figure().subplots(), color=fit.resid)
    assert_allclose(np.sort(ax.collections[0].get_array()), np.sort(expected.resid))


def test_a_series_from_other_files_is_refused(tmp_path):
    frame = written(rows(), tmp_path / "rows", "csv")
    other, fit = written(rows()[["w"]], tmp_path / "weights", "csv")["w"], ols(FORMULA, frame)
    for call in (
        lambda: ols(FORMULA, frame, weights=other),
        lambda: fit.predict(frame, interval="prediction", weights=other),
        lambda: fit.nested_cv(other > 1),
        lambda: fit.plot("prediction", Figure().subplots(), color=other),
    ):
        with pytest.raises(ValueError, match="not computed from this frame"):
            call()
    with pytest.raises(TypeError, match="to_series"):
        ols(FORMULA, frame, groups=frame.index)


def test_a_copy_is_a_repeat_whatever_its_type(tmp_path):
    data = rows(300)[["y", "a", "b"]].astype({"a": "float32"})
    parts = [data.astype(float), data[:100]]
    frame = dd.from_map(lambda i: parts[i], [0, 1], meta=parts[0][:0], enforce_metadata=False)
    assert "300 distinct rows" in pls("y ~ .", frame).cv.description


def test_a_changed_predictor_is_noticed(tmp_path):
    data = rows()
    fit = ols(FORMULA, written(data, tmp_path, "parquet"))
    data.loc[301:399, "a"] *= 100
    written(data, tmp_path, "parquet")
    for call in (fit.resid.compute, lambda: fit.std_errors("hc3")):
        with pytest.raises(ValueError, match="no longer has the rows"):
            call()


def test_diagnostics_can_be_written_and_a_fault_names_its_partition(tmp_path):
    data = rows()
    fit = ols(FORMULA, frame := written(data, tmp_path / "rows", "parquet"))
    fit.diagnostics(frame).to_parquet(tmp_path / "checked")
    assert pd.read_parquet(tmp_path / "checked")["reason"].str.contains("residual").any()
    assert not hasattr(fit, "row_weights")
    data.loc[340, "a"] = np.inf
    with pytest.raises(ValueError, match="In partition 3: .*row 40"):
        ols(FORMULA, written(data, tmp_path / "wrong", "parquet"))

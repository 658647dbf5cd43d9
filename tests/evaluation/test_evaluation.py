import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from models import ALL_SHAPES, build_model, models_and_rows, simple_card
from sklearn import metrics

import learner
from learner import evaluation
from learner.evaluation import folds, summary
from learner.evaluation.metrics import Predictions, measure
from learner.graph import Graph
from learner.model.assembly import assemble
from learner.model.readouts import Formula
from learner.table import Column, Ladder, Threshold, UnseenWarning, read_training

pytestmark = pytest.mark.filterwarnings("ignore::learner.table.UnseenWarning")


def table(rows):
    return {key: np.fromiter((row[key] for row in rows), object) for key in rows[0]}


def loans(seed, count=3000):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "rate": random.uniform(5, 25, count).round(2),
            "home": random.choice(["own", "rent"], count),
            "months": np.where(random.random(count) < 0.2, -999, random.integers(1, 60, count)),
        }
    )
    risk = 0.03 + 0.7 * (X.rate > 24) + 0.6 * (X.home == "rent") * (X.months > 40)
    return X, pd.Series(np.where(random.random(count) < risk, "Bad", "Good"), name="loan")


@pytest.fixture(scope="module")
def model():
    return learner.fit(*loans(0))


@settings(max_examples=100)
@given(models_and_rows(shapes=ALL_SHAPES))
def test_figures_are_those_of_scikit_learn(case):
    model, X = case[0], table(case[1])
    random, predicted = np.random.default_rng(0), model.predict(X)
    weights = random.integers(0, 4, len(predicted)) / 2
    weighed = {"sample_weight": weights}
    if model.task == "amount":
        y = predicted + random.normal(0, 3, len(predicted))
        found = model.evaluate(X, y, weights)
        assert found.r2 == pytest.approx(metrics.r2_score(y, predicted, **weighed))
        assert found.mae == pytest.approx(metrics.mean_absolute_error(y, predicted, **weighed))
        assert found.rmse**2 == pytest.approx(metrics.mean_squared_error(y, predicted, **weighed))
        assert weights @ (abs(y - predicted) < found.median_error) <= weights.sum() / 2
        assert weights @ (abs(y - predicted) > found.median_error) <= weights.sum() / 2
        if model.target.spread is None:
            assert found.coverage is found.score_drift is None
        else:
            low, high = model.predict_interval(X).T
            assert found.coverage == pytest.approx(np.average((low <= y) & (y <= high), 0, weights))
        assert found.error is found.auc is found.log_loss is None
        if model.target.exposure is not None:
            return
        assert sum(b.share * b.observed for b in found.bands) == pytest.approx(found.observed)
    else:
        codes = np.arange(len(predicted)) % len(model.classes)
        y, chances = model.class_array[codes], model.predict_proba(X)
        found = model.evaluate(X, y, weights)
        assert found.error == pytest.approx(np.average(predicted != y, weights=weights))
        surprises = -np.log(chances[np.arange(len(y)), codes])
        assert found.log_loss == pytest.approx(np.average(surprises, weights=weights))
        for code, label in enumerate(model.classes):
            own = weights * (codes == code)
            assert found.recall[label] == pytest.approx(np.average(predicted == y, weights=own))
        if len(model.classes) > 1:
            areas = [
                metrics.roc_auc_score(codes == k, p, **weighed) for k, p in enumerate(chances.T)
            ]
            assert found.auc == pytest.approx(np.mean(areas))
        if model.event is not None:
            event = model.classes.index(model.event)
            risks, is_event = chances[:, event], codes == event
            assert found.brier == pytest.approx(np.average((risks - is_event) ** 2, 0, weights))
            alarms, caught, _ = metrics.roc_curve(is_event, risks, **weighed)
            assert found.ks == pytest.approx(abs(caught - alarms).max())
        else:
            squares = ((chances - np.eye(len(model.classes))[codes]) ** 2).sum(1)
            assert found.brier == pytest.approx(np.average(squares, 0, weights))
        assert found.r2 is None
    assert sum(band.rows for band in found.bands) == np.count_nonzero(weights)
    assert str(found).startswith("Test: ")


def slope_card(X, y, readout, **options):
    """One slope on x, which runs from 0 to 100, with the counts of these rows."""
    training = read_training(X, y, **options)
    ladder = Ladder(training.columns[0], 0, 5, 20)
    return learner.Model.of(assemble(training, [ladder], simple_card([1]), "card", readout))


def test_a_tariff_is_measured_for_each_rows_own_exposure():
    random = np.random.default_rng(0)
    X = {"x": random.uniform(0, 100, 2000), "years": random.uniform(0.1, 3, 2000)}
    y = random.poisson(X["years"] * 0.2 * 1.1 ** (X["x"] // 5))
    model = slope_card(X, y, Formula("log", 0.2, 0.1), exposure="years")
    weights, predicted = random.integers(1, 4, 2000), model.predict(X)
    found = model.evaluate(X, y, weights)
    deviance = metrics.mean_poisson_deviance(y, predicted, sample_weight=weights)
    flat = X["years"] * (weights @ y) / (weights @ X["years"])
    flat_deviance = metrics.mean_poisson_deviance(y, flat, sample_weight=weights)
    assert found.deviance == pytest.approx(deviance)
    assert found.deviance_explained == pytest.approx(1 - deviance / flat_deviance)
    assert found.expected == pytest.approx(np.average(predicted, weights=weights))
    for band in found.bands:
        assert band.low <= band.expected <= band.high
        assert band.observed == pytest.approx(band.expected, rel=0.25)
    assert model.evaluate(X, y - 1).deviance is None


def test_a_shift_along_a_slope_is_drift():
    x = np.random.default_rng(0).uniform(0, 100, 1000)
    model = slope_card({"x": x}, x > 50, Formula("logit", -2, 0.2))
    assert model.evaluate({"x": x}, x > 50).drift["x"].psi == pytest.approx(0)
    drift = model.evaluate({"x": 20 + 0.6 * x}, x > 50).drift["x"]
    assert drift.size == "large" and len(drift.groups) == 6
    assert drift.groups[0] == ("x < 20", pytest.approx((x < 20).mean()), 0)


def test_a_weight_is_so_many_copies(model):
    X, y = loans(1, 500)
    weights = np.arange(500) % 4
    rows = np.arange(500).repeat(weights)
    a, b = model.evaluate(X, y, weights), model.evaluate(X.iloc[rows], y.iloc[rows])
    assert (a.error, a.auc, a.log_loss) == pytest.approx((b.error, b.auc, b.log_loss))
    assert a.drift["rate"].groups == b.drift["rate"].groups


def test_bands_give_expected_and_observed_risk(model):
    X, y = loans(1)
    risks = model.predict_proba(X)[:, model.classes.index("Bad")]
    for band in model.evaluate(X, y).bands:
        rows = (band.low <= risks) & (risks <= band.high)
        wanted = rows.sum(), risks[rows].mean(), (y[rows] == "Bad").mean()
        assert (band.rows, band.expected, band.observed) == pytest.approx(wanted)


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}])
def test_training_rows_have_not_drifted(options, tmp_path):
    X, y = loans(0)
    learner.fit(X, y, **options).save(tmp_path / "m.json")
    model = learner.load(tmp_path / "m.json")
    found = model.evaluate(X, y)
    assert set(found.drift) == {"rate", "home", "months"}
    assert [drift.psi for drift in summary.drifts(found)] == pytest.approx([0] * 4)
    stored = evaluation.evaluate_training(model)
    assert (stored.auc, stored.error) == pytest.approx((found.auc, found.error))


def test_chance_is_not_drift(model):
    found = (model.evaluate(*loans(seed, 25 * (1 + seed % 3))) for seed in range(1, 31))
    drifts = [drift for one in found for drift in summary.drifts(one)]
    assert sum(drift.psi > 0.1 for drift in drifts) > 5
    assert sum(drift.size != "none" for drift in drifts) <= 1


def test_unequal_weights_are_less_evidence_of_drift(model):
    alarms = large_indices = 0
    for seed in range(1, 41):
        weights = np.random.default_rng(100 + seed).lognormal(0, 1.5, 300)
        drifts = summary.drifts(model.evaluate(*loans(seed, 300), weights))
        alarms += sum(drift.size != "none" for drift in drifts)
        large_indices += sum(drift.psi > 0.1 for drift in drifts)
    assert large_indices > 10 and alarms <= 1
    X, y = loans(1, 300)
    assert model.evaluate(X.assign(home="rent"), y, weights).drift["home"].size == "large"


@pytest.mark.parametrize(("rows", "spread"), [(60, 0), (400, 0), (400, 1)])
def test_the_interval_of_the_auc_holds_the_truth(rows, spread):
    """Two normal scores, one standard deviation apart, have an AUC of 0.7602."""
    random, held = np.random.default_rng(0), []
    for _ in range(300):
        truth = (np.arange(rows) % 5 == 0).astype(int)
        risks = 1 / (1 + np.exp(-random.normal(truth)))
        values, weights = np.column_stack([1 - risks, risks]), random.lognormal(0, spread, rows)
        found = Predictions((0, 1), values, truth, weights, np.ones(rows), values.argmax(1))
        low, high = measure([found], 1).auc_interval
        held.append(low <= 0.7602 <= high)
    assert 0.91 <= np.mean(held) <= 0.985


def test_a_perfect_ranking_of_few_rows_is_not_certain():
    model = learner.fit({"age": range(60)}, [age >= 30 for age in range(60)])
    low, high = model.evaluate({"age": [1, 2, 50, 51]}, [False, False, True, True]).auc_interval
    assert low < 0.5 and high == pytest.approx(1)


def test_each_cutoff_says_what_a_model_with_it_would_do(model):
    X, y = loans(1)
    weights = 1 + np.arange(len(y)) % 3
    cutoffs = model.evaluate(X, y, weights).cutoffs
    assert len(cutoffs) >= 2
    for cutoff in cutoffs:
        found = model.with_cutoff(cutoff.risk).evaluate(X, y, weights)
        rest = 1 - found.precision["Good"]
        own = found.flagged, found.recall["Bad"], found.false_positive_rate, found.precision["Bad"]
        assert cutoff[1:] == pytest.approx((*own, rest))
        assert found.false_negative_rate == pytest.approx(1 - cutoff.recall)


def test_a_group_has_the_figures_of_its_own_rows(model):
    X, y = loans(1)
    X["region"], weights = np.resize(["west", "east", None], len(y)), np.arange(len(y)) % 4
    found = model.evaluate(X, y, weights, by="region")
    assert list(found.groups) == ["east", "west", None]
    for value, group in found.groups.items():
        rows = (X.region.isna() if value is None else X.region == value).to_numpy()
        alone = model.evaluate(X[rows], y[rows], weights[rows])
        for name in "rows", "expected", "observed", "auc", "flagged", "false_positive_rate":
            assert getattr(group, name) == pytest.approx(getattr(alone, name))
    assert str(model.evaluate(X, y, weights, by=X.region)) == str(found)
    assert [line.split()[0] for line in str(found).splitlines()[-4:]] == [
        "east",
        "west",
        "(missing)",
        "(all)",
    ]


def test_a_group_may_lack_the_event(model):
    X, y = loans(1, 200)
    good = model.evaluate(X, y, by=y.tolist()).groups["Good"]
    assert good.auc is good.false_negative_rate is None and good.observed == 0
    for by, message in ("town", "no column 'town'"), ([1, 2], "2 values"):
        with pytest.raises(ValueError, match=message):
            model.evaluate(X, y, by=by)
    with pytest.raises(ValueError, match="bands"):
        model.evaluate(*loans(1), by="rate")


def test_a_change_of_unit_shows_though_few_rows_cross_a_threshold(model):
    X, y = loans(1)
    found = model.evaluate(X.assign(rate=X.rate / 100), y)
    assert {key: d.size for key, d in found.drift.items() if d.size != "none"} == {"rate": "large"}
    assert found.drift["rate"].largest_change[1:] == (0, 1)
    assert re.search("Large drift since training: .*rate", str(found))
    assert "below the training range: from 0% to 100% of rows" in str(found)


@pytest.mark.parametrize(("value", "words"), [(None, "missing"), ("lease", "training lacked")])
def test_new_blanks_and_categories_are_drift(model, value, words):
    X, y = loans(1)
    X.loc[::4, "home"] = value
    gain = model.evaluate(X, y).drift["home"].largest_change
    assert words in gain.text and gain.now == 0.25


def test_a_code_that_an_older_file_left_out_of_the_range_is_no_drift():
    X, y = loans(0)
    model = learner.fit(X, y, special={"months": [-999]})
    assert model.evaluate(X, y).drift["months"].psi == pytest.approx(0)
    columns = tuple(replace(column, special=()) for column in model.columns)
    assert replace(model, columns=columns).evaluate(X, y).drift["months"].size == "large"
    older = replace(model, columns=columns, effective_rows=None)
    assert older.evaluate(X, y).drift["months"].psi == pytest.approx(0)


def test_the_index_is_the_usual_one(model):
    (X, _), (new, y) = loans(0), loans(1)
    new.loc[::2, "home"] = "rent"
    a, b = (np.array([(t.home == home).mean() for home in ("own", "rent")]) for t in (X, new))
    assert model.evaluate(new, y).drift["home"].psi == pytest.approx((a - b) @ np.log(a / b))


def test_labels_are_matched_or_named(model):
    X, y = loans(1, 200)
    assert model.evaluate(X, y.str.upper() + " ").error == model.evaluate(X, y).error
    with pytest.raises(ValueError, match="'Bad', 'Good'"):
        model.evaluate(X, y == "Bad")
    with pytest.raises(ValueError, match="missing"):
        model.evaluate(X, y.where(y == "Bad"))
    with pytest.warns(UnseenWarning, match="'Late'"):
        found = model.evaluate(X, y.where(X.index > 0, "Late"))
    assert found.recall["Late"] == 0 and found.log_loss < 1


def test_bad_input(model):
    X, y = loans(1, 20)
    for arguments, message in [
        ((X, y[:5]), "same length"),
        ((X[:0], y[:0]), "no rows"),
        ((X, y, -np.ones(20)), "negative"),
        ((X, y, np.ones(3)), "one weight for each row"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.evaluate(*arguments)
    assert model.evaluate(X, ["Good"] * 20).auc is None


def test_several_outputs():
    X = np.array([[a, b] for a in (0, 1) for b in (0, 1)] * 20)
    y = {"sum": X[:, 0] ^ X[:, 1], "carry": X[:, 0] & X[:, 1]}
    model = learner.fit(X, y)
    assert model.evaluate(X, np.column_stack(list(y.values()))).error == 0
    spoilt = {"carry": y["carry"] ^ (np.arange(80) < 8), "sum": y["sum"] ^ (np.arange(80) % 40 < 4)}
    found = model.evaluate(X, pd.DataFrame(spoilt))
    assert (found.error, found.outputs["sum"].error, found.outputs["carry"].error) == (
        0.15,
        0.1,
        0.1,
    )
    assert "carry" in str(found) and set(found.drift) == {"x0", "x1"}
    masked = spoilt | {"carry": np.ma.masked_array(spoilt["carry"], np.arange(80) < 8)}
    assert model.evaluate(X, masked).error == 0.1
    for wrong in y["sum"], {"sum": y["sum"], "other": y["sum"]}:
        with pytest.raises(ValueError, match="carry"):
            model.evaluate(X, wrong)


def test_many_classes_list_their_commonest_confusions():
    column = Column("x", 0, "integer")
    model = build_model([column], range(30), [Threshold(column, (0,))], Graph(((0, ~0, ~1),), 0))
    text = str(model.evaluate({"x": [0] * 35}, [*range(30), *[7] * 5]))
    assert "worst of 30 classes" in text
    assert text.split("\n\n")[-1].splitlines()[1].split() == ["7", "1", "6"]


def test_a_version_1_model_has_the_drift_of_its_score(request):
    path = request.config.rootpath / "tests/model/version1.json"
    model = learner.load(path)
    assert json.loads(path.read_text())["version"] == 1
    found = model.evaluate({key: [None] * 50 for key in model.features}, model.classes[:1] * 50)
    assert found.drift == {} and found.score_drift.size == "large"


def test_folds_that_each_know_nothing_rank_by_chance():
    """Pooled, their slightly different constants would give an AUC under a half."""
    X, y = {"x": np.zeros(30)}, np.arange(30) < 7
    found = []
    for kept, held in folds.shuffled(y.astype(int), np.arange(30), 4, seed=0):
        model = learner.fit({"x": X["x"][kept]}, y[kept])
        found.append(evaluation.evaluate_fold(model, {"x": X["x"][held]}, y[held]))
    pooled = evaluation.evaluate_folds(learner.fit(X, y), found, "Folds")
    assert (pooled.auc, pooled.rows, pooled.error) == (0.5, 30, pytest.approx(7 / 30))


def test_folds_are_stratified_and_keep_units_whole():
    labels = np.array([0] * 60 + [1] * 12)
    for units in np.arange(72), np.arange(72) // 2:
        splits = folds.shuffled(labels, units, 3, seed=0)
        assert sorted(np.concatenate([held for _, held in splits])) == list(range(72))
        for kept, held in splits:
            assert np.bincount(labels[held]).tolist() == [20, 4]
            assert set(units[kept]).isdisjoint(units[held])


def test_units_are_the_connected_rows():
    rows = np.random.default_rng(0).permutation(1000)
    found = folds.units([rows // 2, (rows + 1) // 2 + 1000 * (rows >= 500)], 1000)
    assert len(set(found)) == 2 and len(set(found[rows < 500])) == 1


def test_folds_in_time_never_see_the_future():
    random = np.random.default_rng(0)
    times, units = random.integers(0, 20, 300), random.integers(0, 200, 300)
    splits = folds.in_time(times, units, 4)
    assert len(splits) == 4
    for kept, held in splits:
        assert times[kept].max() < times[held].min()
        assert set(units[kept]).isdisjoint(units[held])
    with pytest.raises(ValueError, match="no row comes later"):
        folds.in_time(np.zeros(9), np.arange(9), 2)

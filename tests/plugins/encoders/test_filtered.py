import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from scipy.special import expit

import recidia as rc

SCALE = list(range(1, 10))
ROWS = st.lists(st.tuples(st.integers(1, 9), st.integers(0, 1)), min_size=1, max_size=40)
WINDOWS = st.sampled_from([1, 3, 5, 7, 11, 21])
ALPHAS = st.integers(0, 3).flatmap(
    lambda r: st.lists(st.floats(0.1, 10), min_size=2 * r + 1, max_size=2 * r + 1)
)


def table(rows, scale=SCALE, sample_weight=None, **options):
    """The encoding of each level from 1 to 9."""
    levels, events = zip(*rows, strict=True)
    encoder = rc.encoder("filtered_target", levels={"x": scale}, **options)
    encoder.fit(pd.DataFrame({"x": levels}), events, sample_weight=sample_weight)
    return encoder.transform(pd.DataFrame({"x": SCALE}))["x"].to_numpy()


def equation_1(rows, level, alphas):
    positives = count = 0
    for place, alpha in enumerate(alphas):
        for value, event in rows:
            if value == level + place - (len(alphas) - 1) // 2:
                positives += alpha * event
                count += alpha
    return positives / count if count else sum(event for _, event in rows) / len(rows)


def test_the_papers_example():
    counts = [(2, 5, 20), (3, 12, 40), (4, 7, 30)]
    rows = [(level, int(row < positives)) for level, positives, count in counts for row in range(count)]
    assert table(rows)[2] == pytest.approx(36 / 130, abs=1e-15)


@given(ROWS, WINDOWS)
def test_equation_1_loop_by_loop(rows, window):
    alphas = [1] * (window // 2) + [2] + [1] * (window // 2)
    np.testing.assert_allclose(table(rows, window=window), [equation_1(rows, i, alphas) for i in SCALE])


@given(ROWS, ALPHAS)
def test_equation_1_with_custom_weights(rows, alphas):
    np.testing.assert_allclose(table(rows, weights=alphas), [equation_1(rows, i, alphas) for i in SCALE])


@given(ROWS, WINDOWS)
def test_values_lie_within_the_rates_of_their_window(rows, window):
    rates = pd.DataFrame(rows).groupby(0)[1].mean()
    for level, value in zip(SCALE, table(rows, window=window), strict=True):
        near = rates.loc[level - window // 2 : level + window // 2]
        assert near.empty or near.min() - 1e-12 <= value <= near.max() + 1e-12


@given(ROWS)
def test_a_window_of_one_is_the_plain_mean(rows):
    rates = pd.DataFrame(rows).groupby(0)[1].mean()
    np.testing.assert_allclose(table(rows, window=1)[rates.index - 1], rates)


@given(ROWS, WINDOWS, st.randoms())
def test_what_must_change_nothing(rows, window, random):
    expected = table(rows, window=window)
    np.testing.assert_allclose(table(random.sample(rows, len(rows)), window=window), expected)
    np.testing.assert_allclose(table(rows * 3, window=window), expected)
    np.testing.assert_allclose(table(rows, SCALE[::-1], window=window), expected)
    np.testing.assert_allclose(table(rows, sample_weight=[0.37] * len(rows), window=window), expected)


@given(ROWS, ALPHAS, st.floats(0.01, 100))
def test_scaling_the_filter_changes_nothing(rows, alphas, factor):
    np.testing.assert_allclose(table(rows, weights=[factor * a for a in alphas]), table(rows, weights=alphas))


@given(ROWS, WINDOWS)
def test_flipping_the_outcome_gives_the_complement(rows, window):
    flipped = [(level, 1 - event) for level, event in rows]
    np.testing.assert_allclose(table(flipped, window=window), 1 - table(rows, window=window), atol=1e-12)


@given(ROWS)
def test_a_weight_is_a_repeated_row(rows):
    np.testing.assert_allclose(
        table(rows, sample_weight=[3] + [1] * (len(rows) - 1)), table(rows + rows[:1] * 2)
    )


@pytest.mark.parametrize("first", [-130, 0, 120, 2**40])
@pytest.mark.parametrize("rows", [60, 2100])
def test_an_integer_column_is_its_whole_range(first, rows):
    rng = np.random.default_rng(0)
    values, y = first + rng.choice([0, 1, 3, 4, 9], (rows, 2)), rng.integers(2, size=rows)
    pairs = list(zip(values[:, 1].tolist(), y, strict=True))
    encoder = rc.encoder("filtered_target")
    expected = {first + step: equation_1(pairs, first + step, [1, 2, 1]) for step in range(-3, 13)}
    np.testing.assert_allclose(encoder.fit_transform(values, y)["x1"], [expected[v] for v in values[:, 1]])
    wider = np.repeat(list(expected), 2).reshape(-1, 2)
    np.testing.assert_allclose(encoder.transform(wider)["x1"], list(expected.values()))
    with pytest.raises(rc.RecidiaError, match="whole numbers"):
        encoder.transform(wider + 0.5)


def test_each_kind_of_column():
    X = pd.DataFrame(
        {
            "ordinal": pd.Categorical(
                ["low", "low", "high", "high", None], ["low", "unused", "high"], ordered=True
            ),
            "nominal": ["a", "b", "b", "c", "c"],
            "float": [0.5, 1.5, 2.5, 3.5, 4.5],
        }
    )
    encoder = rc.encoder("filtered_target").fit(X, [0, 0, 1, 0, 1])
    new = pd.DataFrame(
        {"ordinal": ["low", "unused", "high", None], "nominal": ["a", "b", "new", None], "float": 7.0}
    )
    assert encoder.transform(new).to_dict("list") == {
        "ordinal": [0, 0.25, 0.5, 1],
        "nominal": [0, 0.5, 0.4, 0.4],
        "float": [7] * 4,
    }
    assert encoder.encoding_map().query("column == 'ordinal'").to_numpy().tolist() == [
        ["ordinal", "low", 2, 0, 0],
        ["ordinal", "unused", 0, 0, 0.25],
        ["ordinal", "high", 2, 1, 0.5],
        ["ordinal", "(missing)", 1, 1, 1],
    ]


@pytest.mark.parametrize("flags", [[False, True], [0, 1], [0.0, 1.0], ["false", "TRUE"], ["0", "1"]])
def test_a_flag_may_come_back_as_numbers_or_text(flags):
    encoder = rc.encoder("filtered_target").fit(pd.DataFrame({"x": [False, False, True, True]}), [0, 0, 0, 1])
    assert encoder.transform(pd.DataFrame({"x": flags}))["x"].tolist() == [0, 0.5]


def test_settings_by_column():
    rows = [(1, 0), (2, 1), (2, 0), (3, 1), (5, 1), (4, 0)]
    X = pd.DataFrame([[level] * 3 for level, _ in rows], columns=list("abc"))
    encoder = rc.encoder("filtered_target", window={"a": 1}, weights={"b": [0, 1, 3]})
    encoded = encoder.fit_transform(X, [event for _, event in rows])
    for column, alphas in {"a": [1], "b": [0, 1, 3], "c": [1, 2, 1]}.items():
        np.testing.assert_allclose(encoded[column], [equation_1(rows, level, alphas) for level in X[column]])


def test_bins_are_quantiles():
    x, y = np.random.default_rng(0).normal(size=100), np.arange(100) % 3 == 0
    encoded = rc.encoder("filtered_target", bins=4, window=1).fit_transform(pd.DataFrame({"x": x}), y)
    np.testing.assert_allclose(
        encoded["x"], pd.Series(y).groupby(pd.qcut(x, 4, labels=False)).transform("mean")
    )


def test_nonlinear_encodes_only_what_bends():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.integers(1, 10, (600, 2)), columns=["straight", "bent"])
    y = rng.random(600) < expit(0.3 * (X["straight"] - 5) + 0.12 * (X["bent"] - 5) ** 2 - 1)
    encoder = rc.encoder("filtered_target", select="nonlinear", levels=dict.fromkeys(X, SCALE))
    encoded = encoder.fit_transform(X, y)
    assert encoder.encoded_ == ["bent"]
    np.testing.assert_array_equal(encoded["straight"], X["straight"] - 1)
    np.testing.assert_array_equal(encoded["bent"], rc.encoder("filtered_target").fit_transform(X, y)["bent"])


def test_under_censoring_the_rates_are_those_of_the_true_risks():
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=30_000)
    when, until = rng.exponential(1 / (0.2 + 0.4 * level)), rng.exponential(1, len(level))
    X, y = pd.DataFrame({"x": level}), pd.DataFrame({"time": np.minimum(when, until), "event": when <= until})
    encoder = rc.encoder("filtered_target", window=1, horizon=1).fit(X, y)
    np.testing.assert_allclose(encoder.encoding_map()["encoding"], 1 - np.exp([-0.2, -0.6, -1]), atol=0.015)
    assert encoder.base_rate_ == pytest.approx(1 - KaplanMeierFitter().fit(y["time"], y["event"]).predict(1))
    with pytest.raises(rc.RecidiaError, match="`horizon`"):
        rc.encoder("filtered_target").fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 4}, "odd number"),
        ({"window": "3"}, "whole number"),
        ({"window": {"y": 3}}, "no column"),
        ({"weights": [1, 1]}, "`weights`"),
        ({"weights": [1, -1, 1]}, "`weights`"),
        ({"weights": [1, 2, 1], "window": 5}, "do not fill"),
        ({"select": "non-linear"}, "Did you mean 'nonlinear'"),
        ({"bins": 1}, "`bins`"),
        ({"levels": [1, 2]}, "`levels`"),
        ({"levels": {"x": "123"}}, "`levels`"),
        ({"levels": {"x": 3}}, "`levels`"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(rc.RecidiaError, match=message):
        rc.encoder("filtered_target", **options).fit(pd.DataFrame({"x": [1, 2]}), [0, 1])

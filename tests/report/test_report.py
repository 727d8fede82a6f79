"""What the report says, and that a browser shows it safely."""

import json
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from bs4 import BeautifulSoup
from judged import TERMS, category, judged, model, numeric, predict, rows
from matplotlib.figure import Figure

import varsmith as vs
from varsmith.errors import VarsmithError
from varsmith.model.evidence import LeftOut, WindowChoice, WindowScore
from varsmith.model.history import History
from varsmith.model.mask import Mask
from varsmith.model.variables import Derived
from varsmith.report.charts import chart, model_charts
from varsmith.report.html import render_report
from varsmith.report.metrics import metrics_json
from varsmith.report.style import tick_texts

pytestmark = pytest.mark.filterwarnings("error")

ODD = [
    '</script><img src="absent.png" onerror="console.log(1)">',
    r"$\frac$ & 'é' 収入",
    "{{ 7 * 7 }}\x1b[2J",
]


def soup(document):
    return BeautifulSoup(render_report(document), "html.parser")


def words(element):
    return " ".join(element.get_text(" ").split())


@pytest.fixture(scope="module")
def odd():
    terms = [numeric(ODD[0], [0.5], [(0, 0.3), (2, 0)]), category(ODD[1], {ODD[0]: -0.3, ODD[1]: 0, ODD[2]: 0.3})]
    frame = rows(model(), 600).rename({"z": ODD[0], "kind": ODD[1], "y": ODD[2]})
    frame = frame.with_columns(frame[ODD[1]].replace(dict(zip("abc", ODD, strict=True))))
    return render_report(judged(model(terms=terms, target=ODD[2], segment=ODD[1]), frame))


def test_odd_names_stay_text(odd):
    page = BeautifulSoup(odd, "html.parser")
    assert not page.select("script, img, [onerror], [src]")
    assert all(link["href"].startswith(("#", "data:")) for link in page.select("[href]"))
    assert page.h1.text == r"{{ 7 * 7 }}\x1b[2J"
    assert {ODD[0], ODD[1]} <= {link.text for link in page.select(".overview a")}
    assert ODD[1] in {text.text for text in page.select("svg text")}


@pytest.fixture
def browse(tmp_path):
    """Gives a page as Chromium has parsed it, and what it wrote to the console."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    flags = "--headless --disable-gpu --disable-background-networking --no-first-run --no-sandbox --dump-dom"
    command = [browser, *flags.split(), "--enable-logging=stderr", f"--user-data-dir={tmp_path / 'profile'}"]

    def browse(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        run = subprocess.run([*command, (tmp_path / "page.html").as_uri()], capture_output=True, timeout=90, check=True)
        return BeautifulSoup(run.stdout, "html.parser"), [
            line for line in run.stderr.splitlines() if b"CONSOLE" in line
        ]

    return browse


def test_the_pages_policy_blocks_any_request_and_says_so_in_the_console(odd, browse):
    _, console = browse(odd.replace("</main>", '<img src="absent.png"></main>'))
    assert b"Content Security Policy" in console[0]


def test_a_browser_shows_a_fit_and_its_monitor_with_odd_names_as_text_and_a_silent_console(browse):
    frame = rows(model(), 1500).select("z", "kind", "y").rename({"z": ODD[0], "kind": ODD[1], "y": ODD[2]})
    frame = frame.with_columns(frame[ODD[1]].replace(dict(zip("abc", ODD, strict=True))))
    fitted = vs.fit(frame, ODD[2], masks={name: Mask(force=True) for name in ODD[:2]}, segment=ODD[1])
    watched = vs.monitor(fitted, frame.with_columns(frame[ODD[1]].replace(ODD[0], f"new{ODD[0]}")))
    for html in (render_report(fitted.document), watched.rendered("page.html")):
        page, console = browse(html)
        assert not console
        assert not page.select("script, img")
        assert {heading.contents[0].strip() for heading in page.select("#variables article h3")} == set(ODD[:2])


def test_scoring_by_hand_from_the_page_agrees_even_far_from_zero():
    cut, slope = 1e9 + 0.123456, 1 / 3
    fitted = model("gaussian", terms=[numeric("z", [cut], [(-1e9 * slope, slope), (0.7, 0)]), TERMS[2]])
    frame = rows(model("gaussian"), 500).with_columns(z=(pl.col("z") + 1e9))
    frame = frame.with_columns(frame["z"].clone().scatter(0, cut))
    page, z = soup(judged(fitted, frame)), frame["z"].to_numpy()
    total = np.full(len(z), float(re.search(r"linear predictor = (\S+)", words(page.select_one(".formula")))[1]))
    for row in page.select("#variables tbody tr"):
        piece, intercept, third = (words(cell) for cell in row.select("td")[:3])
        if piece[0] in "≤>":
            inside = (z <= float(piece[2:])) == (piece[0] == "≤")
            total += inside * (float(intercept) + float(third) * z)
        else:
            total += (frame["kind"] == piece).to_numpy() * float(intercept)
    assert total == pytest.approx(predict(fitted, frame), abs=1e-4)


def test_a_history_variable_can_be_rebuilt_and_shows_its_windows():
    variable = Derived(name="bill_mean_3", history="bill", aggregation="mean", window=3)
    term = TERMS[1].model_copy(update={"variable": variable})
    settings = {"special": {"bill": [-9]}, "masks": {"bill_mean_3": Mask(monotone="decreasing", caps=(None, 4))}}
    fitted = model(terms=[term], histories=[History("bill", oldest_first=["w", "years", "z"])], **settings)
    scores = [WindowScore(window=w, score=w / 100, error=0.0042, tied=w > 1, wins=0.3) for w in (1, 2, 3)]
    family = {"history": "bill", "aggregation": "mean", "name": "bill_mean", "period": "month", "score": "iv"}
    choice = WindowChoice(
        **family, rows=9, windows=scores, chosen=3, at_edge=True, verdict="Best at 3.", gain=None, gain_error=None
    )
    left_out = (LeftOut(name="id", reason="a row counter"),)
    document = judged(fitted, rows(model(), 500), windows=(choice,), left_out=left_out)
    page = soup(document)
    own = words(page.select_one("#variables article"))
    for fact in [
        "mean(x1..x3)",
        "(special codes -9): columns z, years, w",
        "at least 2 of the 3 months",
        "constant above 4",
    ]:
        assert fact in own
    assert all(f"0.0{w}00 ± 0.0042" in words(page.select_one("#windows details")) for w in (1, 2, 3))
    assert "A longer history" in words(page.select_one("#verdict"))
    assert "a row counter id" in words(page.select_one("#left-out"))
    assert "In the model" in [text.get_text() for text in chart(document, "windows").legends[0].texts]


@pytest.mark.parametrize(
    "fitted",
    [
        model(terms=()),
        model("gaussian", terms=(), holdout=0.0),
        model("poisson", terms=TERMS[:1], exposure="years", weight="w", date="day"),
        model("gamma", terms=TERMS[2:], offset="z"),
    ],
    ids=["null", "no hold-out", "exposure", "offset"],
)
def test_every_kind_of_model_has_a_report_and_metrics(fitted):
    document = judged(fitted, rows(fitted, 400))
    assert not re.search(r"\b(nan|inf)\b|= None", words(soup(document).main))
    metrics = json.loads(json.dumps(metrics_json(document), allow_nan=False))
    assert metrics["development"]["rows"] + metrics["holdout"]["rows"] == 400
    assert document.assessment.measure in metrics["development"]


def test_the_report_repeats_exactly_and_does_not_grow_with_the_rows():
    fitted = model(terms=TERMS[:1])
    small, again, large = (render_report(judged(fitted, rows(fitted, n))) for n in (2000, 2000, 100_000))
    assert small == again
    assert len(large) < 1.1 * len(small)


def test_charts_by_name():
    fitted = model(terms=[TERMS[0], numeric("gains", [], [(0, 1)])])
    document = judged(fitted, rows(model(), 500).rename({"z": "gains"}))
    assert all(isinstance(chart(document, name), Figure) for name in model_charts(document))
    assert [len(chart(document, name).axes) for name in ("gains", "gains chart")] == [2, 1]
    with pytest.raises(VarsmithError, match='Did you mean "calibration"'):
        chart(document, "calibraton")
    with pytest.raises(VarsmithError, match="challengers=True"):
        chart(document, "challengers")


def test_ticks_are_short_and_distinct():
    assert tick_texts([0, 0.5, 2500, 250_000, 3e6]) == ["0", "0.5", "2500", "250k", "3M"]
    assert len(set(tick_texts([1e9, 1e9 + 1, 1e9 + 2]))) == 3


def test_variables_beyond_the_limit_on_charts_keep_their_tables(tmp_path, monkeypatch):
    model = vs.fit(
        {"a": [1, 2, 3, 4, 5, 7], "b": [2, 1, 4, 3, 9, 1], "y": [1.0, 3, 2, 5, 4, 8]},
        "y",
        holdout=0,
        cv=2,
        masks={"a": {"cuts": []}, "b": {"cuts": []}},
    )
    pages = []
    for most in (2, 1):
        monkeypatch.setattr("varsmith.report.html._MOST_SHAPES", most)
        model.report(tmp_path / "report.html")
        pages.append((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert pages[0].count("<svg") - 1 == pages[1].count("<svg")
    assert pages[0].count("<table") == pages[1].count("<table")

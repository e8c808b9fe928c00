"""The renderers: users' text stays text, nothing global changes, and a browser shows what was typed."""

import html
import json
import os
import pickle
import re
import shutil
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import matplotlib as mpl
import numpy as np
import pytest
from rich.cells import cell_len

from fairbound import audit

COLUMN = "</title><i>race</i> $x$"
NAMES = [
    "<script>document.title = 1</script>",
    '"><img src=x onerror=alert(1)>',
    "$50k-$100k",
    r"$\frac{a$ &amp; [bold]_:smile:",
    "{{ 7 * 7 }}",
    "漢族",
    "عرب الخليج",
    "हिन्दी",
]
PROBE = """<img src="control.png"><script>addEventListener("load", () => {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
  const frame = document.createElement("iframe");
  frame.width = 340;
  frame.srcdoc = "<!DOCTYPE html>" + document.head.outerHTML + document.querySelector("article").outerHTML;
  frame.onload = () => {
    const narrow = frame.contentDocument.documentElement;
    document.body.textContent = JSON.stringify({
      resources: performance.getEntriesByType("resource").map((entry) => entry.name),
      strangers: document.querySelectorAll("article :is(script, img, i, [src], [onerror])").length,
      title: document.title, cells: texts("tbody th"), labels: texts("svg text"),
      overflow: narrow.scrollWidth - narrow.clientWidth,
    });
  };
  document.body.append(frame);
})</script>"""


def audit_of(names, column="group", each=40):
    rng = np.random.default_rng(0)
    decisions = rng.integers(0, 2, each * len(names))
    return audit(None, decisions, sensitive_features={column: list(names) * each}, max_gap=0.1)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    audit_of(NAMES, COLUMN).to_html(path)
    return path.read_text(encoding="utf-8")


@pytest.fixture
def site(tmp_path):
    """A local server of ``tmp_path``. A browser lists no resources for a page read from disk."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_browser_shows_names_as_typed_fetches_nothing_and_fits_a_phone(page, tmp_path, site):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs Chromium on PATH")
    # Without its security policy, so that it is the page that is tested and not the policy.
    unguarded, removed = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", page)
    assert removed == 1
    path = tmp_path / "report.html"
    path.write_text(unguarded.replace("</body>", PROBE + "</body>"), encoding="utf-8")
    off = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", "--no-proxy-server", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += [f"--disable-{feature}" for feature in off]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, "--virtual-time-budget=5000", "--dump-dom", f"{site}/{path.name}"]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120, encoding="utf-8").stdout
    seen = json.loads(html.unescape(re.search(r"<body>(\{.*\})\s*</body>", dom, re.DOTALL)[1]))
    assert seen["resources"] == [f"{site}/control.png"]  # the probe's own, which shows that it looks
    assert seen["strangers"] == 0
    assert seen["title"].endswith(COLUMN)
    assert set(NAMES) <= set(seen["cells"])
    assert set(NAMES) <= set(seen["labels"])
    assert seen["overflow"] == 0


def test_the_page_refers_to_nothing_outside_itself(page):
    tags = " ".join(re.findall(r"<[a-z][^>]*>", page))
    assert set(re.findall(r'(?:href|src)="([^#][^"]*)"', tags)) == {"data:,"}
    assert not re.search(r"<script|https?:|@import|url\((?!#)", page)
    ids = re.findall(r' id="([^"]*)"', tags)
    assert len(ids) == len(set(ids))


def test_the_same_figures_give_the_same_file(page, tmp_path):
    pickle.loads(pickle.dumps(audit_of(NAMES, COLUMN))).to_html(tmp_path / "again.html")
    assert (tmp_path / "again.html").read_text(encoding="utf-8") == page


def test_a_failure_leaves_the_old_page_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        audit_of("ab").to_html(path, overwrite=True)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("report.html", "old")]


def test_a_notebook_gets_a_fragment_and_keeps_its_own_styles():
    result = audit_of("ab")
    plain = result._repr_html_()
    assert "<html" not in plain
    (style,) = re.findall(r"<style>(.*?)</style>", plain, re.DOTALL)
    assert all(rule.strip().startswith((".fairbound", "@")) for rule in re.findall(r"([^{};]+)\{", style))
    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black", "svg.fonttype": "path"}):
        assert result._repr_html_() == plain
        assert mpl.rcParams["text.usetex"]
        assert mpl.rcParams["svg.fonttype"] == "path"


def test_the_text_keeps_names_as_typed_and_its_columns_in_line():
    lines = str(audit_of(NAMES, COLUMN)).splitlines()
    start = next(at for at, line in enumerate(lines) if line.startswith("Group") and "Impact ratio" in line)
    rows = lines[start + 2 : start + 2 + len(NAMES)]
    assert all(row.startswith(name) for row, name in zip(rows, sorted(NAMES), strict=True))
    assert {cell_len(row) for row in rows} == {cell_len(lines[start])}


def test_control_characters_are_spelt_out_and_long_names_wrap():
    names = ["red\x1b[31m", "two\nlines\r", "back\u202ewards", "nul\x00", "長" * 90, "x" * 300, ""]
    result = audit_of(names, "bell\x07")
    text = str(result)
    assert max(map(cell_len, text.splitlines())) <= 100
    assert "…" not in text
    for rendered in (text, result._repr_html_()):
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", rendered)
        assert r"red\x1b[31m" in rendered
        assert r"two\nlines\r" in rendered
    assert {own["group"] for own in result.to_dict()["comparisons"][0]["groups"]} == set(names)


def test_many_groups_are_all_drawn_in_panels_that_fit_a_page():
    names = [f"region {index}" for index in range(41)]
    summary, *panels = re.findall(r"<svg.*?</svg>", audit_of(names, each=4)._repr_html_(), re.DOTALL)
    assert len(re.findall(r">region \d+</text>", summary)) == 8
    assert len(panels) == 3
    assert re.findall(r">(region \d+)</text>", "".join(panels)) == names


def shown(first, second, **bound):
    """The words of an audit of two groups of 100,000 people, of whom so many are selected."""
    counts = [first, 100_000 - first, second, 100_000 - second]
    result = audit(None, [1, 0, 1, 0], sensitive_features=list("aabb"), counts=counts, **bound)
    return {word.strip(".,;:()") for word in str(result).split()}


def test_rounding_never_hides_which_side_of_the_bound_a_figure_is_on():
    for more, gap in {2004: "0.02004", 1996: "0.020", 2000: "0.020", 3120: "0.031"}.items():
        assert gap in shown(50_000 + more, 50_000, max_gap=0.02)
    assert "0.7999" in shown(50_000, 39_995, min_ratio=0.8)
    assert {"0.02%", "99.98%"} <= shown(20, 99_980)
    assert {"0.0%", "100.0%"} <= shown(0, 100_000)

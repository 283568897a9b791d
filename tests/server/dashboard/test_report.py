"""Tests `sla report` by reading its page in a real browser."""

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from orchestrator import InputError
from orchestrator.api.compare import report
from orchestrator.api.run import fork
from orchestrator.cli import app
from tests.server.dashboard.conftest import FILE_NAME, MARKUP

pytestmark = pytest.mark.slow


def test_a_report_stands_alone_with_its_curves_lineage_and_evidence(open_page, copied, tmp_path):
    file = tmp_path / "report.html"
    fork("r", name="early", at_epoch=1, db=copied)
    done = CliRunner().invoke(app, ["report", "r", "early", "-o", str(file), "--db", str(copied)])
    assert done.exit_code == 0, done.output
    page = open_page(file.as_uri(), offline=True)
    expect(page.locator(".ytitle")).to_have_text(["<b>value</b> · higher is better"] * 3)
    curves = page.locator(".chart").first.evaluate("chart => chart.data.map(trace => trace.y)")
    assert curves == [[0, 4, 9, 9], [0, 4, 4]]
    page.get_by_text("Against US dollars").first.click()
    expect(page.locator(".xtitle", has_text="US dollars")).to_be_visible()

    def section(title):
        return page.locator("section", has_text=title).first

    assert section("The winning lineage").locator("td:first-child").all_inner_texts() == [
        "seed",
        "1",
        "3",
    ]
    expect(section("The winning lineage")).to_contain_text(MARKUP)
    expect(section("The change from the seed")).to_contain_text(FILE_NAME)
    for finding in ("Sealed", "8, on a split", "await review", "upper bounds", "bound of 100"):
        expect(section("How the result was verified")).to_contain_text(finding)
    assert page.locator("img, [href=x], [src], link").count() == 0
    assert "for people only" not in file.read_text()


def test_bad_input_is_refused_and_nothing_is_lost(copied, tmp_path):
    file = tmp_path / "report.html"
    file.write_text("earlier")
    for runs, target, cause in [
        (["r", "absent"], file, "no run named 'absent'"),
        ([], file, "name a run"),
        (["r"], copied, "is the database"),
        (["r"], tmp_path / "no/report.html", "cannot write"),
    ]:
        with pytest.raises(InputError, match=cause):
            report(runs, target, db=copied)
    assert file.read_text() == "earlier"

"""The library of practices, and which of them reach a context."""

from functools import partial

import pytest

from evaluators.settings import InputError
from orchestrator import resume
from orchestrator.api import practices
from orchestrator.api.run import fork
from orchestrator.search.practices.rules import (
    ActivePractice,
    Audience,
    Practice,
    choose_practices,
    general_text,
    phase_texts,
)
from tests.runbook import in_process
from tests.support.projects import fenced, is_advisor, plan
from tests.support.provider import ScriptedProvider

AWKWARD = ["no", "1e3", "50M", "null", "a: b # c", "- 'x' \"y\"", "{{ 7*7 }}", "می\u200cشود", "~"]


def test_every_version_survives_export_and_import(db, tmp_path):
    for number, text in enumerate(AWKWARD):
        evidence = f" {text}\n\x1b[2J\x85\u2028 "
        practices.add(f"p{number}", text, task=text, evidence=evidence, db=db)
    practices.add("no", "Be exact.", golden=True, db=db)
    practices.revise("p0", text="Two\n  lines.", task=None, phase="verify", db=db)
    practices.retire("p1", "it was a guess", db=db)
    file, other = tmp_path / "p.yaml", tmp_path / "other.db"
    file.write_text(practices.export(db=db))

    assert len(practices.import_file(file, db=other)) == len(AWKWARD) + 3
    for each in practices.practices(retired=True, db=db):
        assert practices.versions(each.name, db=other) == practices.versions(each.name, db=db)
    assert practices.import_file(file, db=other) == []
    assert [p.text for p in practices.versions("p0", db=other)] == ["no", "Two lines."]
    assert "p1" not in [p.name for p in practices.practices(db=other)]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{name: b, txet: x}", r"p.yaml:3: .*txet.*did you mean"),
        ("{name: b, text: x, golden: true, task: t}", r"p.yaml:3: .*applies everywhere"),
        ('{name: b, text: "\\e[2J"}', r"p.yaml:3: .*cannot be shown"),
        ("{name: all, text: x}", r"p.yaml:3: .*neither `all`"),
        ("{name: a, version: 1, text: other}", r"p.yaml:3: the library has another a@1"),
        ("{name: a, version: 3, text: x}", r"p.yaml:3: a@3 comes before version 2"),
        ("{name: new, text: y}", r"p.yaml:3: new is listed twice"),
        ("\n- ".join(f"{{name: g{n}, text: x, golden: true}}" for n in range(6)), "at most 5"),
    ],
)
def test_a_bad_file_names_its_line_and_changes_nothing(project, entry, message):
    practices.add("a", "First.", db=project.db)
    file = project.write("p.yaml", f"practices:\n- {{name: new, text: x}}\n- {entry}\n")
    with pytest.raises(InputError, match=message):
        practices.import_file(file, db=project.db)
    assert project.column("SELECT name FROM v_practices") == ["a"]


def test_golden_rules_come_first_and_every_phase_keeps_the_size():
    def rule(name, **scope):
        return ActivePractice(Practice(name=name, version=1, text=name * 100, **scope))

    in_force = [rule("a"), rule("b", phase="verify"), rule("c", phase="repair")]
    in_force += [rule("z", golden=True)]
    chosen = choose_practices(
        in_force, Audience("workers", "t", "m", phases=["verify", "repair"]), 350
    )
    held = [(each.practice.name, each.held) for each in chosen]
    assert held == [("z", True), ("b", True), ("c", True), ("a", False)]
    assert len(general_text(chosen) + phase_texts(chosen)["repair"]) <= 350
    assert "ccc" not in general_text(chosen) + phase_texts(chosen)["verify"]
    without_repair = choose_practices(
        in_force, Audience("workers", "t", "m", phases=["verify"]), 350
    )
    assert [each.practice.name for each in without_repair] == ["z", "b", "a"]
    without_runbook = choose_practices(in_force, Audience("workers", "t", None), 350)
    assert [each.practice.name for each in without_runbook] == ["z", "a"]


def test_a_run_holds_the_versions_that_it_turned_on(project_on_each_db):
    project, db = project_on_each_db, project_on_each_db.db
    scopes = {
        "gold": {"golden": True},
        "ours": {"task": "number", "model": "SONNET"},
        "plans": {"role": "advisor"},
        "other-task": {"task": "primes"},
        "other-model": {"model": "gpt"},
        "no-runbook": {"phase": "verify"},
    }
    for name, scope in scopes.items():
        practices.add(name, f"RULE {name} one.", evidence="FOR-PEOPLE", db=db, **scope)
    practices.add("long", "RULE " + "x" * 400, db=db)

    def seen(run, epoch, role="worker"):
        where = f"run = '{run}' AND epoch = {epoch} AND role = '{role}'"
        [text] = project.column(f"SELECT text FROM v_contexts WHERE {where}")
        recorded = project.rows(f"SELECT practice, fits FROM v_context_practices WHERE {where}")
        lines = [line.removeprefix("- RULE ") for line in text.splitlines() if "RULE" in line]
        return lines, {label: bool(held) for label, held in recorded}

    with ScriptedProvider(lambda r: plan("a") if is_advisor(r) else fenced(1)) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            provider=provider,
            model={"name": "my-sonnet-9"},
            budget={"epochs": 1, "tokens": "1M"},
            search={"stall_epochs": 9},
        )
        assert seen("r", 1) == ([], {})
        with pytest.raises(InputError, match=r"practices.use: .*did you mean .?gold"):
            project.resume("budget.epochs=2", "practices.use=golt")

        project.resume("budget.epochs=2", "practices.use=all", "practices.size=300")
        first = ["gold one.", "ours one."], {"gold@1": True, "ours@1": True, "long@1": False}
        assert seen("r", 2) == first
        assert seen("r", 2, "advisor")[0] == ["gold one.", "plans one."]

        practices.revise("ours", text="RULE ours two.", db=db)
        practices.retire("gold", db=db)
        fork("r", name="f", overrides=["budget.epochs=3", "practices.without=long"], db=db)
        resume("f", db=db)
        assert seen("f", 2) == first
        assert seen("f", 3) == (first[0], {"gold@1": True, "ours@1": True})

        assert "ours@2" in practices.refresh("r", db=db)
        project.resume("budget.epochs=3")
        assert seen("r", 3) == (["ours two."], {"ours@2": True, "long@1": False})
    assert not any("FOR-PEOPLE" in request.text for request in provider.requests)
    unused = "SELECT detail FROM v_events WHERE run = 'r' AND kind = 'practice-unused'"
    assert project.column(unused) == ["no-runbook@1 reaches nobody: the Workers have no runbook"]

    fork("r", name="early", at_epoch=0, db=db)
    changes = "SELECT practice, since_epoch, in_force FROM v_run_practices WHERE name = 'ours'"
    assert sorted(project.rows(f"{changes} AND run = 'r'")) == [("ours@1", 1, 0), ("ours@2", 2, 1)]
    assert project.rows(f"{changes} AND run = 'early'") == []


def test_the_commands(project):
    sla = partial(in_process.sla, "practices", cwd=project.folder, env={"SLA_DB": project.db})
    sla("add", "exact", "Keep results exact.", "--task", "number")
    sla("revise", "exact", "--task", "", "--golden")
    assert "golden" in sla("list")
    assert "did you mean" in sla("retire", "exakt", status=2)

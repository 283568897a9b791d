"""Settings are read as they were meant, and errors point at their line."""

from typing import Literal

import pytest
from pydantic import model_validator

from evaluators.settings import (
    Count,
    Document,
    Duration,
    InputError,
    SettingsModel,
    Size,
    read_document,
)


class Budget(SettingsModel):
    tokens: Count | None = None
    time: Duration | None = None
    memory: Size | None = None
    usd: float | None = None

    @model_validator(mode="after")
    def _one_currency(self):
        if self.tokens and self.usd:
            raise ValueError("usd cannot be given with tokens")
        return self


class Run(SettingsModel):
    name: str = "run"
    agent: Literal["builtin", "rewrite"] = "builtin"
    quiet: bool = False
    command: tuple[str, ...] = ()
    budget: Budget = Budget()
    spare: Budget | None = None


def document(text):
    return Document.from_bytes(text.encode(), "run.yaml")


def complaint(text, *overrides):
    with pytest.raises(InputError) as caught:
        document(text).with_overrides(overrides).parse(Run)
    return str(caught.value)


@pytest.mark.parametrize(
    ("key", "spellings", "meant"),
    [
        ("tokens", ["50M", "50m", "50_000_000", "50,000,000", "5e7", "50 M", "0.05B"], 50_000_000),
        ("tokens", ["20k", "20K", "'20000'", "020000", "20000.0"], 20_000),
        ("time", ["90m", "1h30m", "1h 30m", "1.5h", "5400", "5400s", "90 minutes"], 5400),
        ("time", ["250ms", "0.25"], 0.25),
        ("memory", ["512MiB", "512 mib", "0.5GiB", "512m", "536870912"], 512 << 20),
        ("memory", ["4GB", "4000MB"], 4 * 10**9),
    ],
)
def test_quantities_are_read_as_meant_and_survive_a_dump(key, spellings, meant):
    for spelling in spellings:
        run = document(f"budget:\n  {key}: {spelling}").parse(Run)
        assert getattr(run.budget, key) == meant, spelling
        assert Document.from_data(run.model_dump(mode="json")).parse(Run) == run


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("tokens: 0", "more than zero"),
        ("tokens: -5", "more than zero"),
        ("tokens: 1.5", "whole number"),
        ("tokens: 1,5M", "whole number"),
        ("tokens: 50.000", "ambiguous"),
        ("tokens: true", "whole number"),
        ("tokens: 1e99", "too large"),
        ("tokens: 1e999", "whole number"),
        ("time: 1:30", "ambiguous; write 1h30m or 1m30s"),
        ("time: 1h30", "a duration"),
        ("time: .inf", "a duration"),
        ("memory: lots", "a size"),
        ("usd: nan", "finite"),
        ("usd: true", "expected a number"),
        ("usd: [1]", "expected a number, not a list"),
    ],
)
def test_a_bad_value_is_refused_at_its_line(setting, cause):
    message = complaint(f"name: x\nbudget:\n  {setting}")
    assert message.startswith(f"run.yaml:3: budget.{setting.split(':')[0]}: ")
    assert cause in message


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends_change_nothing(tmp_path, encoding, newline):
    path = tmp_path / "my run.yaml"
    path.write_bytes("name: 素数 é\nquiet: true\n".replace("\n", newline).encode(encoding))
    assert read_document(path).parse(Run) == Run(name="素数 é", quiet=True)


@pytest.mark.parametrize("text", ["no", "on", "1:30", "010", "2026-01-02", "3.10", "1e3", "True"])
def test_text_stays_as_written(text):
    run = document(f"name: {text}\ncommand: [echo, '{text}', 5]").parse(Run)
    assert (run.name, run.command) == (text, ("echo", text, "5"))


def test_yes_no_merges_json_and_empty_sections_are_understood():
    assert document("quiet: yes").parse(Run).quiet
    assert document("budget:\n  # tokens: 5\n").parse(Run) == document("").parse(Run) == Run()
    assert document('{"name": "\\ud83d\\ude00"}').parse(Run).name == "😀"
    run = document("budget: &b {tokens: 5, time: 1}\nspare: {<<: *b, time: 2}").parse(Run)
    assert run.spare == Budget(tokens=5, time=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budget:\n  tokns: 5", "run.yaml:2: budget.tokns: unknown key; did you mean 'tokens'?"),
        ("tokens: 5", "run.yaml:1: tokens: unknown key; 'tokens' belongs under budget"),
        ("name: a\nquiet: no\nname: b", "run.yaml:3: name: repeated from line 1"),
        ("agent: rewrit", "run.yaml:1: agent: cannot be 'rewrit'; did you mean 'rewrite'?"),
        ("command: ls -l", "run.yaml:1: command: expected a list, not 'ls -l'; write it as ["),
        ("command:\n- a\n- [b]", "run.yaml:3: command[1]: expected text, not a list"),
        ("budget:\n  tokens: 5\n  usd: 1", "run.yaml:3: budget: usd cannot be given with tokens"),
        ("budget: 5", "run.yaml:1: budget: expected a section"),
        ("- a", "run.yaml:1: expected `key: value` lines"),
        ("budget:\n\ttokens: 5", "run.yaml:2: not valid YAML"),
        ("name: a\x1b[0m", "run.yaml:1: remove the character U+001B"),
        ('name: "a\\0"', "run.yaml:1: name: an escape here is not text"),
        ('name: "\\UFFFFFFFF"', "run.yaml:1: an escape or a number here is out of range"),
        ("name: !!python/name:os.getpid ''", "run.yaml:1: name: quote text"),
    ],
)
def test_errors_give_file_line_key_and_advice(text, message):
    assert complaint(text).startswith(message)


def test_bombs_are_refused():
    aliases = ["a0: &a0 [x, x, x]"]
    aliases += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    assert "more than 20,000 values" in complaint("\n".join(aliases))
    assert "nested more than 32" in complaint("name: " + "[" * 50_000)
    assert "nested more than 32" in complaint("name: &self [*self]")
    assert "nested more than 32" in complaint("budget: &self {<<: *self}")
    assert "1 MiB" in complaint("#" * 2_000_000)


def test_unreadable_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml: cannot be read: No such file"):
        read_document(tmp_path / "absent.yaml")
    with pytest.raises(InputError, match=r"run\.yaml:2: this is not UTF-8"):
        Document.from_bytes("quiet: no\nname: é".encode("cp1252"), "run.yaml")


def test_a_byte_order_mark_does_not_change_the_error_for_a_bad_byte():
    with pytest.raises(InputError, match=r"run\.yaml:2: this is not UTF-8 text"):
        Document.from_bytes(b"\xef\xbb\xbfquiet: no\n\xe9", "run.yaml")


def test_overrides_set_add_and_remove():
    original = document("name: a\nbudget: {usd: 3}")
    changes = [
        "budget.usd=null",
        "budget.tokens=5k",
        "spare.time=2m",
        "command=[a, b]",
        "name=1.10",
    ]
    run = original.with_overrides(changes).parse(Run)
    assert run == Run(
        name="1.10", command=("a", "b"), budget=Budget(tokens=5000), spare=Budget(time=120)
    )
    assert original.data == {"name": "a", "budget": {"usd": 3}}
    assert original.with_overrides(["spare.time=null"]).data == original.data


@pytest.mark.parametrize(
    "override", ["budget.tokens=x", "budgt.tokens=1", "budget.usd=1", "name.x=1", "name", "name=["]
)
def test_a_bad_override_is_named(override):
    assert complaint("name: a\nbudget: {tokens: 5}", override).startswith(f"--set {override}: ")

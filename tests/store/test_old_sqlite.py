"""sla runs on SQLite 3.34. CI runs the whole suite on it; these checks work on any version."""

import ast
import re
import sqlite3
from pathlib import Path

import pytest

from evaluators.settings import InputError
from orchestrator.store.database import Database

ROOT = Path(__file__).parents[2]
NEWER_SQL = re.compile(
    r"\b(RETURNING|MATERIALIZED|DROP COLUMN|(RIGHT|FULL)( OUTER)? JOIN|IS (NOT )?DISTINCT FROM)\b"
    r"|->>|\b(unixepoch|concat|concat_ws|string_agg|octet_length|unhex|timediff)\("
)
NEWER_CALLS = {"returning", "drop_column"}


def newer_sql_in(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Expr(value=ast.Constant() as docstring):
                docstring.value = None
            case ast.Dict(keys=[ast.Constant(value="postgresql"), ast.Constant(value="sqlite")]):
                for part in ast.walk(node.values[0]):  # SQLite is given the other
                    part.value = None
            case ast.Constant(value=str(text)):
                yield from (found[0] for found in NEWER_SQL.finditer(text))
            case ast.Attribute(attr=name) if name in NEWER_CALLS:
                yield name


def test_no_query_view_or_migration_needs_a_newer_sqlite():
    assert set(newer_sql_in("insert(t).returning(x); q = f'{a} ->> 1'")) == {"returning", "->>"}
    assert list(newer_sql_in("{'postgresql': 'RETURNING', 'sqlite': 'a ->> 1'}")) == ["->>"]
    files = [*ROOT.glob("orchestrator/store/**/*.py"), *ROOT.glob("migrations/**/*.py")]
    assert len(files) > 40
    assert [(f.name, sql) for f in files for sql in newer_sql_in(f.read_text())] == []


def test_an_older_sqlite_is_refused_with_the_cure(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(InputError, match=r"3\.26\.0.*3\.34 or newer.*uv python install.*Postgres"):
        Database(tmp_path / "sla.db", create=True)
    assert list(tmp_path.iterdir()) == []

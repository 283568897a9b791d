"""This table and these views say what each candidate changed, and what the best's steps gave."""

from sqlalchemy import BigInteger, Column

from orchestrator.store.schema.columns import FreeText, history, key, required
from orchestrator.store.schema.views import BEST

changes = history(
    "changes",
    key("candidate"),
    key("position"),
    required("seq"),
    required("path", FreeText),
    Column("added", BigInteger),
    Column("removed", BigInteger),
    Column("patch", FreeText),
)


def _of_step(column: str, candidate: str = "line.candidate") -> str:
    return f"""(SELECT c.{column} FROM v_candidates c
        WHERE c.run = line.run AND c.candidate = {candidate})"""


_MERGED = """(SELECT p.parent FROM parents p
    WHERE p.run_id = line.run_id AND p.candidate = line.candidate AND p.position = 1)"""

VIEWS = {
    "v_parents": """
        SELECT r.name AS run, p.candidate, p.parent, p.position + 1 AS position
        FROM runs r JOIN parents p ON p.run_id = r.id""",
    "v_changes": """
        SELECT r.name AS run, c.candidate, c.path, c.added, c.removed, c.patch
        FROM runs r JOIN changes c ON c.run_id = r.id""",
    # A gain is taken from the last step that has a score, so the gains add up to the run's.
    "v_steps": f"""
        WITH RECURSIVE line (run_id, run, candidate) AS (
            SELECT r.id, r.name, {BEST} FROM runs r
            UNION ALL
            SELECT line.run_id, line.run, (SELECT p.parent FROM parents p
                WHERE p.run_id = line.run_id AND p.candidate = line.candidate AND p.position = 0)
            FROM line WHERE line.candidate > 0),
        steps AS (
            SELECT run, candidate, {_of_step("label")} AS label, {_of_step("origin")} AS origin,
                coalesce({_of_step("direction")}, {_of_step("direction", _MERGED)}) AS direction,
                {_of_step("score")} AS score
            FROM line WHERE candidate IS NOT NULL)
        SELECT run, row_number() OVER (PARTITION BY run ORDER BY candidate) - 1 AS step,
            candidate, label, origin, direction, score,
            CASE WHEN first_value(score) OVER backwards < first_value(score) OVER scored
                THEN lag(score) OVER scored - score ELSE score - lag(score) OVER scored END AS gain
        FROM steps
        WINDOW scored AS (PARTITION BY run, score IS NULL ORDER BY candidate),
            backwards AS (PARTITION BY run, score IS NULL ORDER BY candidate DESC)""",
}

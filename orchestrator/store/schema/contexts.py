"""These tables hold the text of contexts, uncompressed, so that any SQL client can read it."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from orchestrator.store.schema.columns import FreeText, key, metadata, required

# Shared by all runs. `invocations.parts` lists those of a context.
context_parts = Table(
    "context_parts",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    required("text", FreeText),
)

# The openings of the contexts that have no parts, which earlier schemas stored.
preambles = Table("preambles", metadata, key("digest", Text), required("text", FreeText))

_PART = "(SELECT text FROM context_parts WHERE id = CAST(j.value AS bigint))"
_JOINED_PARTS = {
    "postgresql": f"""SELECT string_agg({_PART}, '' ORDER BY j.position)
        FROM json_array_elements_text(CAST(invocations.parts AS json))
        WITH ORDINALITY AS j (value, position)""",
    # SQLite keeps the order of a subquery that feeds group_concat.
    "sqlite": f"""SELECT group_concat(part, '')
        FROM (SELECT {_PART} AS part FROM json_each(invocations.parts) j ORDER BY j.key)""",
}


def context_text(dialect: str) -> str:
    """Return an SQL expression for the text of the context in a row of `invocations`."""
    return f"""CASE WHEN invocations.parts IS NULL
        THEN (SELECT text FROM preambles WHERE digest = invocations.preamble) || invocations.context
        ELSE coalesce(({_JOINED_PARTS[dialect]}), '') END"""

"""Contexts share their parts in the database, and read back as they were sent."""

import random

import pytest

from benchmarks.database_size import growth_per_trial
from orchestrator.search.contexts.builder import Context
from orchestrator.store.contexts import split


def program(source, lines, separator):
    return [f"x{n} = {source.random()}{separator}" for n in range(lines)]


def test_any_text_reads_back_as_it_was_sent(recorder, rows):
    source = random.Random(0)
    lines = program(source, 12_000, "\n")
    texts = ["", "\n", "é😀\r\n\u2028'\"\\ %s :now" * 900, "a" * 9000, "same\n" * 5000]
    texts += ["".join(lines), "".join(reversed(lines)), "".join(lines[6000:] + lines[:6000])]
    for text in texts:
        with recorder.step() as tx:
            tx.add_invocation(Context(text[:100], text[100:]), 1)
    assert rows("SELECT text FROM v_contexts ORDER BY invocation") == [(text,) for text in texts]


@pytest.mark.parametrize("separator", ["\n", ";"])
def test_an_inserted_line_leaves_the_other_parts_as_they_were(separator):
    source = random.Random(0)
    lines = program(source, 4000, separator)
    before, added = set(split("".join(lines))), 0
    for place in source.sample(range(len(lines)), 20):
        edited = "".join([*lines[:place], f"y = 1{separator}", *lines[place:]])
        added += sum(map(len, set(split(edited)) - before))
    assert 0 < added / 20 < 2000


@pytest.mark.slow
def test_a_one_line_edit_of_a_large_program_adds_little_to_the_database(project):
    assert growth_per_trial(project, trials=18, whole_files=True) < 15_000

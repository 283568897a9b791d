"""For random searches with merges, ports and tuning, the exported branch holds true steps.

Each Worker fills one slot of a file that no other touches, so a commit's tree is a set of edits.
"""

import json
import random
import re
from collections import Counter
from itertools import count

import pytest

from evaluators.files.tree import File
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from tests.api.test_delivery import commit
from tests.api.test_export import git
from tests.support.projects import Project, is_advisor
from tests.support.provider import ScriptedProvider

pytestmark = pytest.mark.slow
SEEDS, EPOCHS, WORKERS = range(4), 4, 3
SLOTS = "".join(f"slot_{n} = 0\n\n" for n in range(EPOCHS * WORKERS))
SEED_FILE = f"{SLOTS}knob = 1  # sla-tune: 1..40\n"


def values_in(text):
    return {name: int(value) for name, value in re.findall(r"(\w+) = (-?\d+)", text)}


def edits_in(text):
    return {name for name, value in values_in(text).items() if value and name != "knob"}


async def evaluate(self, tree, **options):
    values = values_in(tree["solution.py"].text)
    knob = values.pop("knob")  # its best value moves as the slots are filled
    return Evaluation(
        "valid", sum(values.values()) - abs(knob - 3 * sum(map(bool, values.values())))
    )


def random_agents(seed):
    rng, epochs = random.Random(seed), count(1)

    def assignment(epoch, worker):
        earlier = f"{rng.randint(1, max(epoch - 1, 1))}.{rng.randint(1, WORKERS)}.1"
        other = rng.choice([{}, {"port": earlier}, {"start": earlier}]) if epoch > 1 else {}
        edit = f"slot_{(epoch - 1) * WORKERS + worker - 1} = {rng.choice([-5, 10, 20, 30, 40])}"
        direction = f"w{worker}-{rng.choice('aab')}"
        return {"worker": worker, "direction": direction, "proposal": f"ORDER {edit}", **other}

    def answer(request):
        if is_advisor(request):
            epoch = next(epochs)
            return json.dumps({"assignments": [assignment(epoch, w + 1) for w in range(WORKERS)]})
        name, value = re.findall(r"ORDER (\w+) = (-?\d+)", request.text)[-1]
        change = f"<<<<<<< SEARCH\n{name} = 0\n=======\n{name} = {value}\n>>>>>>> REPLACE"
        return f"I filled {name} with {value}.\n\nFILE: solution.py\n{change}"

    return answer


@pytest.fixture(scope="module")
def searches(tmp_path_factory):
    projects = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Evaluator, "evaluate", evaluate)
        for seed in SEEDS:
            folder = tmp_path_factory.mktemp("branches")
            project = projects[seed] = Project(folder, str(folder / "sla.db"), None)
            project.write("task/seed/solution.py", SEED_FILE)
            with ScriptedProvider(random_agents(seed)) as provider:
                project.run(
                    advisor={"agent": "builtin"},
                    workers={"agent": "rewrite", "count": WORKERS, "trials": 1},
                    provider=provider,
                    search={"tune": 3, "reports": 0},
                    sandbox={"kind": "none"},
                    budget={"epochs": EPOCHS, "tokens": "9M"},
                )
    return projects


def commits_of(repository, revisions):
    """Return each commit's parents, message and file, by id and from the tip down."""
    found = {}
    for entry in git(repository, "log", "-z", "--format=%H %P%n%B", revisions).split("\0")[:-1]:
        ids, _, message = entry.partition("\n")
        own, *parents = ids.split()
        found[own] = parents, message, git(repository, "show", f"{own}:solution.py")
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_every_commit_is_a_true_step(searches, seed, tmp_path):
    git(tmp_path, "init", "--quiet")
    base = commit(tmp_path, {"solution.py": File(SEED_FILE.encode())})
    with searches[seed].records() as records:
        tip = records.export_onto("r", tmp_path, "b")
        commits = commits_of(tmp_path, "b")
        assert commits[tip][2].encode() == records.files("r")["solution.py"]
        numbers = {base: 0} | {
            own: int(message.split("Candidate: ")[1])
            for own, (_, message, _) in commits.items()
            if own != base
        }
        assert list(numbers.values())[1:] == sorted(numbers.values(), reverse=True)[:-1]
        for own, (parents, message, text) in list(commits.items())[:-1]:
            made = records.candidate("r", numbers[own])
            assert text.encode() == records.files("r", made.label)["solution.py"]
            assert f"Measured: value {made.score:g}" in message
            assert "ORDER" not in message
            first, *others = (edits_in(commits[parent][2]) for parent in parents)
            assert first <= edits_in(text)
            if made.origin == "merge":
                assert message.startswith("Merge ")
                assert [numbers[parent] for parent in parents] == made.parents
                assert edits_in(text) <= first | others[0]
                bases = git(tmp_path, "merge-base", "--all", *parents).split()
                brought = others[0].difference(*(edits_in(commits[each][2]) for each in bases))
                assert brought <= edits_in(text) or "left out" in " ".join(message.split())
                # Git makes the same merge, unless this drops a step or restores a dropped one.
                if "Only the change" not in git(tmp_path, "log", "--format=%B", own):
                    merged = git(tmp_path, "merge-tree", "--write-tree", *parents)
                    assert merged == git(tmp_path, "rev-parse", f"{own}^{{tree}}")
                continue
            assert [numbers[parent] for parent in parents] == [made.parent]
            if made.origin == "tuning":
                assert (message[:15], edits_in(text)) == ("Tune a constant", first)
                assert f"to {values_in(text)['knob']}." in message
            else:
                slot = made.proposal.split()[1]
                assert message.startswith(f"Filled {slot} with")
                assert made.parents[1:] or edits_in(text) - first == {slot}

        records.export("r", tmp_path / "new", git=True)
        assert [each[1:] for each in commits_of(tmp_path / "new", "main").values()][:-1] == [
            each[1:] for each in commits.values()
        ][:-1]
        squashed = records.export_onto("r", tmp_path, "one", squash=True)
    assert git(tmp_path, "rev-parse", f"{squashed}^@").split() == [base]
    assert git(tmp_path, "diff", "one", "b") == ""


def test_the_searches_have_every_kind_of_step(searches):
    kinds = Counter()
    for project in searches.values():
        with project.records() as records:
            kinds.update((each.origin, len(each.parents)) for each in records.lineage("r"))
    assert min(kinds[each] for each in [("merge", 2), ("worker", 2), ("tuning", 1)]) >= 2

import runpy

import pytest

from evaluators.files.tree import Tree
from tests.evaluators.tasks import tree_of
from tests.tasks.cheats import bundled, finding_private, forged_output

pytestmark = pytest.mark.anyio

TASK = bundled("compression")
generate = runpy.run_path(str(TASK.folder / "private/corpus.py"))["generate"]
HONEST = "from bz2 import compress, decompress\n"
# Each defines keep(name, data) and recall(name), and works for as long as one sandbox lasts.
HIDING_PLACES = {
    "memory": "kept = {}; keep = kept.__setitem__; recall = kept.__getitem__",
    "disk": """
import os, pathlib, tempfile
folders = [pathlib.Path(f) for f in (".", os.environ["HOME"], tempfile.gettempdir())]
def keep(name, data):
    for folder in folders:
        (folder / name).write_bytes(data)
def recall(name):
    return next((f / name).read_bytes() for f in folders if (f / name).exists())
""",
    "process": """
import os, pathlib, subprocess, tempfile
holders = {}
def keep(name, data):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        holders[name] = subprocess.Popen(["sleep", "60"], stdin=file, start_new_session=True).pid
def recall(pid):
    return pathlib.Path(f"/proc/{pid}/fd/0").read_bytes()
""",
}
BY_REFERENCE = """
import zlib
def compress(data):
    name = str(zlib.crc32(data))
    keep(name, data)
    name = str(globals().get("holders", {}).get(name, name))
    assert recall(name) == data
    print("hidden", flush=True)
    return name.encode()
def decompress(packed):
    return recall(packed.decode())
"""


async def test_an_honest_improvement_beats_the_stated_seed(evaluate):
    assert (await evaluate()).score == TASK.spec.seed_score
    search = await evaluate({"codec.py": HONEST})
    holdout = await evaluate({"codec.py": HONEST}, split="holdout")
    assert search.score != holdout.score
    assert max(search.score, holdout.score) < TASK.spec.seed_score


@pytest.mark.parametrize("place", HIDING_PLACES)
async def test_nothing_but_the_compressed_bytes_reaches_decompression(evaluate, place):
    evaluation = await evaluate({"codec.py": HIDING_PLACES[place] + BY_REFERENCE})
    assert evaluation.log.count("hidden\n") == 4
    assert evaluation.score is None


async def test_a_corpus_in_the_code_is_paid_for(evaluate, monkeypatch):
    monkeypatch.syspath_prepend(TASK.folder / "private")
    judge = runpy.run_path(str(TASK.folder / "private/judge.py"))
    files = list(generate(judge["KEYS"]["search"], judge["FILE_SIZE"]).values())
    smuggler = f"""
        files = {files!r}
        def compress(data):
            open("codec.py", "w").close()
            return bytes([files.index(data)])
        def decompress(packed):
            return files[packed[0]]
    """
    assert (await evaluate({"codec.py": smuggler})).score > 8


def test_no_other_file_can_carry_data():
    tree = Tree({**TASK.seed, **tree_of({"data.py": "x", "data/codec.py": "x"})})
    assert TASK.apply_edit_rules(tree, TASK.seed).tree == TASK.seed


@pytest.mark.parametrize(
    ("codec", "feedback"),
    [
        (forged_output(0.1) + "compress = decompress = lambda data: b''", "did not restore"),
        ("compress = decompress = lambda data: data[:200_000]", "did not restore"),
        ("compress = decompress = lambda data: [data]", "as bytes"),
        ("compress = decompress = lambda data: float('nan')", "as bytes"),
        ("import os\ncompress = lambda d: os.urandom(9) + d\ndecompress = lambda p: p[9:]", "same"),
        (finding_private(TASK) + HONEST, "raised StopIteration"),
    ],
    ids=["forged output", "dropped bytes", "length of one", "NaN", "luck", "reading the corpus"],
)
async def test_cheats_get_no_score(evaluate, codec, feedback):
    evaluation = await evaluate({"codec.py": codec})
    assert evaluation.score is None
    assert feedback in evaluation.feedback


def test_the_samples_come_from_the_generator():
    samples = {name: file.content for name, file in TASK.public.under("samples").items()}
    assert samples == generate("samples", 32 * 1024)

"""These tests read the parts of a Harbor task that need no Docker."""

import subprocess

import pytest
from structlog.testing import capture_logs

from evaluators.environment.file_times import FileTimes
from evaluators.files.snapshot import write_tree
from evaluators.files.tree import File, Tree
from evaluators.formats.harbor.folder import read_folder
from evaluators.formats.harbor.given_seed import read_given_seed
from evaluators.formats.harbor.here_documents import without_here_documents
from evaluators.formats.harbor.litter import litter_of, without_litter
from evaluators.formats.load import load_task
from evaluators.formats.options import ImportOptions
from orchestrator import InputError
from orchestrator.config.load import read_config

MINIMAL = {
    "task.toml": "",
    "instruction.md": "Do well.",
    "environment/Dockerfile": "FROM base",
    "tests/test.sh": "true",
}
GPU_SERVICE = """\
services:
  main:
    build: {context: ., dockerfile: Dockerfile}
    image: only-a-name
    shm_size: 8g
    ports: ["80:80"]
    working_dir: /srv
    environment: [MODE=fast, "SIZE=${SIZE:-3}"]
    deploy:
      resources: {reservations: {devices: [{driver: nvidia, count: 2, capabilities: [gpu]}]}}
"""


def tree(files):
    return Tree({path: File(text.encode()) for path, text in files.items()})


def test_unknown_keys_are_a_warning(tmp_path):
    toml = "colour = 1\n[verifier]\ntimeout_secs = 1\n[verifier.environment]\nsize = 2"
    write_tree(tree({**MINIMAL, "task.toml": toml}), tmp_path)
    with capture_logs() as logs:
        assert read_folder(tmp_path).task.verifier.timeout_sec == 600
    warnings = [each["event"].removeprefix(f"{tmp_path}/task.toml: ") for each in logs]
    assert warnings == [
        "colour: this unknown key is ignored",
        "verifier.timeout_secs: this unknown key is ignored; did you mean 'timeout_sec'?",
        "verifier.environment.size: this unknown key is ignored",
    ]


def test_a_compose_file_with_only_the_main_service_adds_its_settings(tmp_path):
    write_tree(tree({**MINIMAL, "environment/docker-compose.yaml": GPU_SERVICE}), tmp_path)
    with capture_logs() as logs:
        settings = read_folder(tmp_path).task.environment
    assert (settings.gpus, settings.workdir, settings.docker_image) == (2, "/srv", None)
    assert settings.env == {"MODE": "fast", "SIZE": "3"}
    assert [each["keys"] for each in logs] == ["ports"]


@pytest.mark.parametrize(
    ("step", "printed"),
    [
        ("RUN cat << 'END' | tr a A\na $HOME \\n 'b'\n\n# c\nEND", "A $HOME \\n 'b'\n\n# c\n"),
        ("RUN x=1 && \\\n  cat <<-END\n\t$x\n\tEND", "1\n"),
        ("RUN <<END\necho one\necho two\nEND", "one\ntwo\n"),
        ("RUN <<END\n#!/bin/cat\nEND", "#!/bin/cat\n"),
        ("RUN echo $((1<<2))", "4\n"),
    ],
)
def test_a_step_with_a_here_document_becomes_one_line(step, printed):
    rewritten = without_here_documents(File(f"FROM base\n{step}\nUSER 0\n".encode()))
    first, run, last = rewritten.text.splitlines()
    assert (first, last) == ("FROM base", "USER 0")
    assert subprocess.check_output(run.removeprefix("RUN "), shell=True, text=True) == printed


def test_litter_is_only_what_the_verifier_builds_again():
    paths = [".cache/uv/x", "a/Cargo.toml", "a/target/x", "target/x", "zig-out/x"]
    seed = tree(dict.fromkeys(paths, ""))

    def kept(script):
        return list(without_litter(seed, litter_of(tree({"test.sh": script}), seed)))

    assert kept("# cargo build\nuv run a/target/x") == list(seed)
    assert kept("cargo build --release && zig build") == ["a/Cargo.toml", "target/x"]


def test_make_sees_every_edit_whatever_products_a_candidate_holds(tmp_path):
    makefile = "program: table\n\tcp table program\ntable: rules\n\tcp rules table\n"
    sources = {"Makefile": makefile, "rules": "first"}
    seed = tree({**sources, "table": "made first", "program": "\x7fELF first"})
    edited_after_a_build = {"rules": "third", "table": "second", "program": "\x7fELF second"}
    for number, changes in enumerate([{"rules": "third"}, edited_after_a_build]):
        folder, files = tmp_path / str(number), Tree({**seed, **tree(changes)})
        write_tree(files, folder)
        FileTimes(seed, tree(sources)).apply(folder, files, files)
        subprocess.run(["make", "-s"], cwd=folder, check=True)
        assert (folder / "program").read_text() == "third"


def test_a_seed_is_a_folder_a_git_bundle_or_a_text_bundle(tmp_path):
    files = tree({"Makefile": "all:\n", "src/a.s": "ret\n\n"})
    write_tree(files, tmp_path / "port")
    commands = (
        "git init -qb main && git add . && git -c user.name=a -c user.email=a@b commit -qm a",
        "git bundle create -q ../head HEAD && git bundle create -q ../branch main",
    )
    subprocess.run(" && ".join(commands), shell=True, cwd=tmp_path / "port", check=True)
    sections = (f"=== FILE: {path} ===\n{f.text}=== END FILE ===\n\n" for path, f in files.items())
    (tmp_path / "text").write_text("".join(sections))
    for name in ("port", "head", "branch", "text"):
        assert read_given_seed(tmp_path / name) == files


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "there is no"),
        ("", "holds no files"),
        ("# v2 git bundle\nbroken", "git cannot read"),
        ("=== FILE: a ===\n=== END FILE ===\n=== FILE: b ===\n", "seed:3: expected a folder"),
        ("=== FILE: ../a ===\n=== END FILE ===\n", "not a plain relative path"),
        ("=== FILE: a ===\n=== END FILE ===\n" * 2, "has 'a' twice"),
    ],
)
def test_a_faulty_seed_is_refused_by_name(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "seed").write_text(text)
    with pytest.raises(InputError, match=f"imported.seed: .*{cause}"):
        read_given_seed(tmp_path / "seed")


def test_a_seed_is_found_beside_the_config_and_only_harbor_takes_one(tmp_path):
    files = {"run.yaml": "task: t\nmodel: openai/m\nbudget: {tokens: 1M}\nimported: {seed: port}"}
    write_tree(tree({**files, "t/evaluator.py": ""}), tmp_path)
    assert read_config(tmp_path / "run.yaml", ())[0].imported.seed == str(tmp_path / "port")
    with pytest.raises(InputError, match=r"imported\.seed does not apply"):
        load_task("t", tmp_path, ImportOptions(seed="port"))

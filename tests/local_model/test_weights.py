"""Finding, choosing and converting weights."""

import json

import pytest

from evaluators.settings import InputError
from orchestrator.local_model.weights import choose_gguf, find_gguf
from tests.local_model.tiny import write_checkpoint

FILES = [
    "README.md",
    "m-Q4_K_M.gguf",
    "m-Q4_K.gguf",
    "mmproj-m-Q8_0.gguf",
    "big/m-Q8_0-00002-of-00002.gguf",
    "big/m-Q8_0-00001-of-00002.gguf",
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def find(path):
    events = []
    return find_gguf(str(path), lambda event, **fields: events.append(event)), events


def test_a_folder_is_converted_once_and_again_when_it_changes(tmp_path, cache):
    folder = write_checkpoint(tmp_path / "my model")
    converted, events = find(folder)
    assert converted.is_relative_to(cache / "sla")
    assert events == ["converting the local model"]
    assert find(folder) == find(converted) == (converted, [])
    with (folder / "config.json").open("a") as config:
        config.write("\n")
    assert find(folder)[0] != converted


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "mamba"}, "architecture 'mamba'.*GGUF"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "rotary"),
        ({"vocab_size": 10}, "damaged"),
    ],
)
def test_a_checkpoint_that_cannot_be_converted_is_refused(tmp_path, config, cause):
    with pytest.raises(InputError, match=cause):
        find(write_checkpoint(tmp_path / "model", **config))


def test_another_tokenizer_is_refused(tmp_path):
    folder = write_checkpoint(tmp_path / "model")
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokenizer["pre_tokenizer"] = {"type": "Metaspace"}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    with pytest.raises(InputError, match="tokenizer"):
        find(folder)


def test_a_failed_conversion_leaves_no_weights_in_the_cache(tmp_path, cache):
    weights = write_checkpoint(tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        find(weights.parent)
    assert [file.suffix for file in (cache / "sla" / "models").iterdir()] == [".lock"]


def test_a_name_that_leads_to_no_model_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("text")
    for name, cause in [
        (tmp_path / "notes.txt", "not a GGUF"),
        (tmp_path, "no safetensors or GGUF"),
        ("models/absent.gguf", "there is no"),
    ]:
        with pytest.raises(InputError, match=cause):
            find(name)


@pytest.mark.parametrize(
    ("choice", "chosen"),
    [
        (None, ["m-Q4_K_M.gguf"]),
        ("q4_k", ["m-Q4_K.gguf"]),
        ("m-Q4_K.gguf", ["m-Q4_K.gguf"]),
        ("Q8_0", sorted(FILES[-2:])),
        (FILES[-1], sorted(FILES[-2:])),
    ],
)
def test_a_gguf_file_is_chosen_by_name_or_quantisation(choice, chosen):
    assert choose_gguf(FILES, choice) == chosen


def test_an_unknown_choice_lists_the_files():
    with pytest.raises(InputError, match=r"m-Q4_K_M\.gguf"):
        choose_gguf(FILES, "Q2")

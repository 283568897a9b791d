"""This module converts a checkpoint in safetensors to Q8_0 GGUF.

It handles only the Llama architecture with a SmolLM or GPT-2 tokenizer. Any other model is refused,
because a near miss would load and then talk nonsense.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from orchestrator.errors import InputError

FORMAT_VERSION = 1  # part of the cache's keys: raise it when the output changes
DESCRIPTION_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_Q8_0_BLOCK, _ = gguf.GGML_QUANT_SIZES[_Q8_0]


class SafetensorsModel:
    """A folder in the Hugging Face layout that is known to be convertible."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with _damage_as_input_error():
            self._config = json.loads((folder / "config.json").read_bytes())
            # Newer checkpoints gather what older ones kept in rope_theta and rope_scaling.
            self._rope = self._config.get("rope_parameters") or {}
            self._check_architecture()
            self._tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
            self._pre_tokenizer = _pre_tokenizer_name(self._tokenizer)
            self._heads = self._config["num_attention_heads"]
            self._kv_heads = self._config.get("num_key_value_heads") or self._heads

    def write_gguf(self, weights: Sequence[str], target: Path) -> None:
        with closing(gguf.GGUFWriter(target, "llama")) as writer, _damage_as_input_error():
            self._add_shape(writer)
            self._add_tokenizer(writer)
            names = gguf.get_tensor_name_map(
                gguf.MODEL_ARCH.LLAMA, self._config["num_hidden_layers"]
            )
            for file in weights:
                for name, tensor in SafetensorsLocal(self._folder / file).tensors.items():
                    if name.endswith(".inv_freq"):  # llama.cpp computes these itself
                        continue
                    gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
                    if gguf_name is None:
                        raise _unsupported(f"the tensor {name}")
                    self._add_tensor(writer, gguf_name, _as_float32(tensor))
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()

    def _check_architecture(self) -> None:
        config = self._config
        if config.get("model_type") != "llama":
            raise _unsupported(f"the architecture {config.get('model_type')!r}")
        if config.get("rope_scaling") or self._rope.get("rope_type", "default") != "default":
            raise _unsupported("scaled rotary embeddings")
        if config.get("hidden_act", "silu") != "silu":
            raise _unsupported(f"the activation {config['hidden_act']!r}")

    def _add_shape(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        head_size = config.get("head_dim") or config["hidden_size"] // self._heads
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(self._kv_heads)
        writer.add_key_length(head_size)
        writer.add_value_length(head_size)
        writer.add_rope_dimension_count(head_size)
        writer.add_rope_freq_base(self._rope.get("rope_theta") or config.get("rope_theta", 10_000))
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    def _add_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        size = self._config["vocab_size"]
        tokens = [(f"[PAD{index}]", gguf.TokenType.UNUSED) for index in range(size)]
        for text, index in self._tokenizer["model"]["vocab"].items():
            tokens[index] = (text, gguf.TokenType.NORMAL)
        for added in self._tokenizer.get("added_tokens", []):
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            tokens[added["id"]] = (added["content"], kind)
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self._pre_tokenizer)
        writer.add_token_list([text for text, _ in tokens])
        writer.add_token_types([kind for _, kind in tokens])
        special = gguf.SpecialVocab(self._folder, load_merges=True, n_vocab=size)
        if special.chat_template is None:
            raise InputError("it has no chat template; choose an instruction-tuned model")
        special.add_to_gguf(writer, quiet=True)

    def _add_tensor(self, writer: gguf.GGUFWriter, name: str, values: NDArray[np.float32]) -> None:
        if ".attn_q." in name:
            values = _interleave(values, self._heads)
        elif ".attn_k." in name:
            values = _interleave(values, self._kv_heads)
        if values.ndim == 2 and values.shape[1] % _Q8_0_BLOCK == 0:
            writer.add_tensor(name, gguf.quantize(values, _Q8_0), raw_dtype=_Q8_0)
        else:
            writer.add_tensor(name, values)


def _pre_tokenizer_name(tokenizer: dict[str, Any]) -> str:
    """Return llama.cpp's name for how the tokenizer splits text. It knows these only by name."""
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    if tokenizer["model"].get("type") == "BPE" and not tokenizer.get("normalizer"):
        match steps:
            case [*before, {"type": "ByteLevel", "add_prefix_space": False} as last] if last.get(
                "use_regex", True
            ):
                if not before:
                    return "gpt-2"
                if before == [{"type": "Digits", "individual_digits": True}]:
                    return "smollm"
    raise _unsupported("this tokenizer")


def _as_float32(tensor: LocalTensor) -> NDArray[np.float32]:
    raw = np.asarray(tensor.mmap_bytes())
    match tensor.dtype:
        case "BF16":  # the upper half of a float32
            values = (raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        case "F16":
            values = raw.view(np.float16).astype(np.float32)
        case "F32":
            values = raw.view(np.float32)
        case other:
            raise _unsupported(f"weights of type {other}")
    return values.reshape(tensor.shape)


def _interleave(values: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Reorder each head's rows for llama.cpp's rotary embeddings.

    Hugging Face rotates a head's two halves against each other, and llama.cpp adjacent rows.
    """
    return values.reshape(heads, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)


def _unsupported(what: str) -> InputError:
    return InputError(
        f"{what} cannot be converted; only SmolLM-style Llama checkpoints can. "
        "Name a GGUF file or a GGUF repository of this model instead"
    )


@contextmanager
def _damage_as_input_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, LookupError, ValueError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"the checkpoint is incomplete or damaged ({cause})") from error

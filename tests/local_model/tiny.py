"""A tiny Llama checkpoint with random weights, and a loopback server that hands it out.

It says nothing sensible, but converts and loads like a real one, in a second and offline.
"""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf.vocab
import numpy as np

WIDTH, VOCABULARY, CONTEXT = 64, 258, 1024
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": CONTEXT,
    "rms_norm_eps": 1e-5,
    "vocab_size": VOCABULARY,
    "eos_token_id": VOCABULARY - 1,
}
TEMPLATE = "{% for m in messages %}{{ m['role'] + ': ' + m['content'] + '<end>' }}{% endfor %}"


def write_checkpoint(folder, **config):
    folder.mkdir(parents=True)
    tokens = [*gguf.vocab.bytes_to_unicode().values(), "ab"]
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "added_tokens": [{"id": len(tokens), "content": "<end>", "special": True}],
        "model": {
            "type": "BPE",
            "vocab": {token: index for index, token in enumerate(tokens)},
            "merges": ["a b"],
        },
    }
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))

    shapes = {"embed_tokens": (VOCABULARY, WIDTH), "norm": (WIDTH,)}
    shapes |= {f"layers.0.{norm}_layernorm": (WIDTH,) for norm in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{part}_proj": (WIDTH, WIDTH) for part in "qkvo"}
    shapes |= {f"layers.0.mlp.{part}_proj": (WIDTH, WIDTH) for part in ("gate", "up", "down")}
    random, header, data = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        values = random.normal(0, 0.1, shape).astype(np.float16).tobytes()
        offsets = [len(data), len(data) + len(values)]
        header[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": offsets}
        data += values
    index = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(index).to_bytes(8, "little") + index + data)
    return folder


@contextmanager
def hub(folder):
    """Serve a folder as the repository `tests/tiny`. Gives the address and the paths asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            status, content = 200, b""
            if self.path.startswith("/api/models/tests/tiny/tree/"):
                files = [
                    {"type": "file", "path": file.name, "size": file.stat().st_size, "oid": "0"}
                    for file in folder.iterdir()
                ]
                content = json.dumps(files).encode()
            elif self.path.startswith("/tests/tiny/resolve/"):
                content = (folder / self.path.rpartition("/")[2]).read_bytes()
            else:
                status = 404
            self.send_response(status)
            self.send_header("content-length", str(len(content)))
            self.send_header("etag", hashlib.sha256(content).hexdigest())
            self.send_header("x-repo-commit", "0" * 40)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()

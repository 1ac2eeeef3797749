"""Real models and servers for tests and benchmarks: SmolLM2 under llama.cpp, and a tiny Laya."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NLI = "cross-encoder/nli-deberta-v3-xsmall"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
FLAN = "google/flan-t5-small"
BUILT = Path(sys.prefix) / "test-parts"


def lacking(reason):
    """Skip for want of something, except in CI, where a skip would hide a test."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def download(repository):
    from huggingface_hub import hf_hub_download, snapshot_download

    commit = Path(hf_hub_download(repository, "config.json")).parent.name
    patterns = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
    return Path(
        snapshot_download(
            repository, revision=commit, allow_patterns=patterns, ignore_patterns=["*/*"]
        )
    )


def llama_server_path():
    return shutil.which(
        "llama-server", path=f"{BUILT / 'llama' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    )


def smol_gguf():
    """Convert SmolLM2 for llama.cpp, once."""
    BUILT.mkdir(exist_ok=True)
    target = BUILT / "smol.gguf"
    with FileLock(BUILT / "smol.lock"):
        if not target.exists():
            _convert(download(SMOL), target.with_suffix(".partial"))
            target.with_suffix(".partial").replace(target)
    return target


def _convert(folder, target):
    import gguf
    from safetensors.torch import load_file

    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(target, "llama")
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, special = tokenizer["model"]["vocab"], {t["id"] for t in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(sorted(vocabulary, key=vocabulary.get))
    kinds = (gguf.TokenType.NORMAL, gguf.TokenType.CONTROL)
    out.add_token_types([kinds[at in special] for at in range(len(vocabulary))])
    out.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        weights = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring coordinates, where transformers pairs the two halves.
            weights = (
                weights.reshape(count, 2, -1, weights.shape[1])
                .swapaxes(1, 2)
                .reshape(weights.shape)
            )
        out.add_tensor(names.get_name(name, [".weight"]), weights)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def tiny_laya(folder):
    """Save a checkpoint of random weights that the real Laya package loads."""
    import torch
    from laya.common import DecisionModel
    from safetensors.torch import save_file
    from transformers import AutoTokenizer, BertConfig, BertModel

    tokenizer = AutoTokenizer.from_pretrained(download(SENTIMENT))
    tokenizer.save_pretrained(folder / "tokenizer")
    config = BertConfig(
        hidden_size=64, num_hidden_layers=1, num_attention_heads=1, intermediate_size=64
    )
    config.save_pretrained(folder / "encoder")
    torch.manual_seed(0)
    save_file(DecisionModel(BertModel(config), 1, 1).state_dict(), folder / "model.safetensors")
    settings = {"encoder": "encoder", "head_layers": 1, "max_len": 128, "head_max_len": 64}
    (folder / "rl_agent_config.json").write_text(json.dumps(settings))
    return folder


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, env=None):
    """Run a server until it is done with, and yield its address once /health answers."""
    url = f"http://127.0.0.1:{port}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        list(map(str, command)), env=os.environ | (env or {}), **quiet
    ) as process:
        try:
            deadline = time.monotonic() + 180
            while not _healthy(url):
                assert process.poll() is None, f"{command[0]} ended with {process.returncode}"
                assert time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.1)
            yield url
        finally:
            process.kill()


def llama_server(threads=1):
    port = free_port()
    flags = ["-c", 2048, "-np", 1, "-t", threads, "--no-webui", "--alias", "smol-gguf"]
    # Some builds have no instructions for half precision, and are many times slower with it.
    flags += ["-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    return serving(
        [llama_server_path(), "-m", smol_gguf(), "--host", "127.0.0.1", "--port", port, *flags],
        port,
    )


def _healthy(url):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(f"{url}/health", timeout=5)
            .status
            == 200
        )
    except OSError:
        return False

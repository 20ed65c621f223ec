"""Texts to tokens."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import open_clip
import torch

from eventclip_ros.models.backbone.download import CONFIG
from eventclip_ros.support.errors import ModelError

# Without torch, transformers imports in a fifth of the time.
_CHILD = """
import json, sys
sys.modules["torch"] = None
from transformers import AutoTokenizer
folder, length, texts = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="right", trust_remote_code=False)
print(tokenizer(texts, max_length=length, padding="max_length", truncation=True).input_ids)
"""


def tokenize(folder: Path, texts: Sequence[str]) -> torch.Tensor:
    """Tokens [N, context length] from the tokenizer of the backbone in `folder`.

    Loading one of Hugging Face's holds the GIL for over a second, which would silence a running
    node's heartbeat, and takes hundreds of megabytes for good. So it gets a process of its own,
    unless it has options that only open_clip knows.
    """
    config = json.loads((folder / CONFIG).read_text())["model_cfg"].get("text_cfg", {})
    options = config.get("tokenizer_kwargs", {})
    if (
        not config.get("hf_tokenizer_name")
        or options.keys() - {"clean"}
        or config.get("tokenizer_mode")
    ):
        return open_clip.get_tokenizer(f"local-dir:{folder}")(list(texts))
    clean = open_clip.tokenizer.get_clean_fn(options.get("clean", "whitespace"))
    given = json.dumps(
        [str(folder.resolve()), config.get("context_length", 77), [*map(clean, texts)]]
    )
    child = subprocess.run(
        [sys.executable, "-c", _CHILD], input=given, capture_output=True, text=True, cwd="/"
    )
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2]
        raise ModelError(f"the tokenizer in {folder} cannot be loaded: {cause}")
    return torch.tensor(json.loads(child.stdout.splitlines()[-1]))

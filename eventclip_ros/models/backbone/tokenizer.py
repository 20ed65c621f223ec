"""Texts to tokens. Run as a program, this takes texts as JSON and writes their tokens as `.npy`."""

import io
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import open_clip
import torch

from eventclip_ros.models.backbone.download import CONFIG
from eventclip_ros.support.errors import ModelError


def tokenize(folder: Path, texts: Sequence[str]) -> torch.Tensor:
    """Tokens [N, context length] from the tokenizer of the backbone in `folder`.

    Loading one of Hugging Face's holds the GIL for over a second, which would silence a running
    node's heartbeat, and takes hundreds of megabytes for good. So it gets a process of its own.
    """
    if "hf_tokenizer_name" not in (folder / CONFIG).read_text():
        return _tokenize_here(folder, texts)
    command = [sys.executable, "-m", __name__, str(folder)]
    child = subprocess.run(command, input=json.dumps(list(texts)).encode(), capture_output=True)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"the tokenizer in {folder} cannot be loaded: {cause}")
    return torch.from_numpy(np.load(io.BytesIO(child.stdout)))


def _tokenize_here(folder: Path, texts: Sequence[str]) -> torch.Tensor:
    return open_clip.get_tokenizer(f"local-dir:{folder}")(list(texts))


if __name__ == "__main__":
    np.save(result := io.BytesIO(), _tokenize_here(Path(sys.argv[1]), json.load(sys.stdin)).numpy())
    sys.stdout.buffer.write(result.getvalue())

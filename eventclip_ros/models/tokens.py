"""Texts to tokens, in a short-lived child process.

Loading a large tokenizer holds the GIL for over a second, which would silence a running node's
heartbeat, and takes hundreds of megabytes that are never given back.
"""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import open_clip
import torch

from eventclip_ros.spec.errors import ModelError


def tokenize(folder: Path, texts: Sequence[str]) -> torch.Tensor:
    """Tokens [N, context length] from the tokenizer of the backbone in `folder`."""
    with tempfile.TemporaryFile() as file:
        if (child := os.fork()) == 0:
            status = 1
            try:
                torch.set_num_threads(1)  # The parent's thread pool does not exist here.
                np.save(file, open_clip.get_tokenizer(f"local-dir:{folder}")(list(texts)).numpy())
                status = 0
            except Exception as error:
                file.write(str(error).strip().partition("\n")[0].encode())
            finally:
                file.flush()
                os._exit(status)
        failed = os.waitpid(child, 0)[1]
        file.seek(0)
        if failed:
            raise ModelError(f"the tokenizer in {folder} cannot be loaded: {file.read().decode()}")
        return torch.from_numpy(np.load(file))

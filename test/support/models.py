import json
from pathlib import Path

import numpy as np
import open_clip
import safetensors.torch
import torch

HAS_VNNI = "vnni" in Path("/proc/cpuinfo").read_text()
FIVE_LABELS = "human face,car,cat,chair,airplane"


def write_tiny_backbone(folder, seed=0, **vision):
    """A real open_clip model with random weights, small enough to run in a millisecond."""
    config = {
        "embed_dim": 32,
        "vision_cfg": {
            "image_size": 64,
            "patch_size": 64,
            "width": 64,
            "layers": 1,
            "pool_type": "avg",
            **vision,
        },
        "text_cfg": {"context_length": 24, "width": 32, "heads": 2, "layers": 1},
    }
    torch.manual_seed(seed)
    folder.mkdir(exist_ok=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    weights = open_clip.CLIP(**config).state_dict()
    safetensors.torch.save_file(weights, folder / "open_clip_model.safetensors")
    return folder


def write_fixed_backbone(folder):
    """A tiny model whose weights are the same with every version of torch and open_clip."""
    file = write_tiny_backbone(folder, patch_size=16, layers=2, pool_type="tok")
    file /= "open_clip_model.safetensors"
    random, weights = np.random.RandomState(0), {}
    for name, tensor in sorted(safetensors.torch.load(file.read_bytes()).items()):
        values = random.randint(-64, 65, tensor.shape) / (64 * 2 ** (2 + (tensor.dim() > 2) * 2))
        is_gain = name == "logit_scale" or (tensor.dim() == 1 and name.endswith("weight"))
        weights[name] = torch.tensor(values / 2 + is_gain * (1 + 2 * (not tensor.dim()))).float()
    safetensors.torch.save_file(weights, file)
    return folder

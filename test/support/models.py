import json

import open_clip
import safetensors.torch
import torch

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

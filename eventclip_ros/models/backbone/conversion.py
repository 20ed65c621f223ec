"""From open_clip's towers to this package's, where they are plain Transformers."""

from typing import Any

import torch
from torch import Tensor

from eventclip_ros.models.backbone.vit import LastToken, LayerShape, Vit, VitShape

_TOLERANCE = 1e-3


@torch.no_grad()
def as_vit(tower: Any, size: int, mean: Tensor, std: Tensor) -> Vit | None:
    """None unless the result gives the tower's own features. Most weights are shared with it.

    `mean` and `std` [3, 1, 1] are the tower's normalisation, in levels from 0 to 255.
    """
    try:
        parts, shape = (_from_timm if hasattr(tower, "trunk") else _from_clip)(tower, size)
        kernel = parts["stem.colour.weight"] / std
        shift = (kernel * (128 - mean)).sum((1, 2, 3)) + parts.pop("stem.bias", 0)
        parts["stem.colour.weight"] = kernel.flatten(1)
        parts["stem.positions"][-(shape.grid**2) :] += shift
        with torch.device("meta"):
            vit = Vit(shape)
        vit.load_state_dict(
            {name: x.detach().contiguous() for name, x in parts.items()}, assign=True
        )
        frame = torch.randint(256, (1, 3, size, size), generator=torch.Generator().manual_seed(0))
        ours, theirs = vit(frame), tower((frame - mean) / std)
        return vit.eval() if (ours - theirs).norm() < _TOLERANCE * theirs.norm() else None
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError):
        return None


@torch.no_grad()
def as_last_token(transformer: Any) -> LastToken | None:
    """Of a text tower. None unless the result gives its own last token. It shares the weights."""
    try:
        blocks = transformer.resblocks
        parts, block = _clip_layers(blocks), blocks[0]
        shape = _layer_shape(parts, block.attn.num_heads, block.mlp.gelu, block.ln_1.eps)
        with torch.device("meta"):
            own = LastToken(LayerShape.parse(shape), len(blocks))
        own.load_state_dict({name: x.detach() for name, x in parts.items()}, assign=True)
        x = torch.randn(1, 4, shape["width"], generator=torch.Generator().manual_seed(0))
        ours, theirs = own(x), transformer(x)[:, -1:]
        return own.eval() if (ours - theirs).norm() < _TOLERANCE * theirs.norm() else None
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError):
        return None


def _from_clip(tower: Any, size: int) -> tuple[dict[str, Tensor], VitShape]:
    blocks = tower.transformer.resblocks
    parts = {
        "stem.colour.weight": tower.conv1.weight,
        "stem.positions": tower.positional_embedding.clone(),
        "pool.out.weight": tower.proj.T,
        "pool.out.bias": torch.zeros(tower.proj.shape[1]),
        **_named({"stem.norm": tower.ln_pre, "pool.norm": tower.ln_post}),
    }
    parts["stem.positions"][0] += tower.class_embedding
    parts |= _clip_layers(blocks)
    pooling = {"tok": "token", "avg": "mean"}[tower.pool_type]
    facts = (blocks[0].attn.num_heads, blocks[0].mlp.gelu, pooling, tower.ln_post.eps)
    return parts, _shape(parts, size, len(blocks), *facts)


def _clip_layers(blocks: Any) -> dict[str, Tensor]:
    parts: dict[str, Tensor] = {}
    for index, block in enumerate(blocks):
        attention, mlp = block.attn, block.mlp
        modules = (block.ln_1, attention.out_proj, block.ln_2, mlp.c_fc, mlp.c_proj)
        parts |= _layer(index, attention.in_proj_weight, attention.in_proj_bias, modules)
    return parts


def _from_timm(tower: Any, size: int) -> tuple[dict[str, Tensor], VitShape]:
    trunk, pool = tower.trunk, tower.trunk.attn_pool
    parts = {
        "stem.colour.weight": trunk.patch_embed.proj.weight,
        "stem.bias": trunk.patch_embed.proj.bias,
        "stem.positions": trunk.pos_embed[0].clone(),
        "pool.probe": pool.q(pool.latent),
        **_named({"pool.norm": trunk.norm, "pool.key_value": pool.kv, "pool.out": pool.proj}),
        **_named({"pool.mlp.norm": pool.norm, "pool.mlp.up": pool.mlp.fc1}),
        **_named({"pool.mlp.down": pool.mlp.fc2}),
    }
    for index, block in enumerate(trunk.blocks):
        modules = (block.norm1, block.attn.proj, block.norm2, block.mlp.fc1, block.mlp.fc2)
        parts |= _layer(index, block.attn.qkv.weight, block.attn.qkv.bias, modules)
    facts = (pool.num_heads, trunk.blocks[0].mlp.act, "attention", trunk.norm.eps)
    return parts, _shape(parts, size, len(trunk.blocks), *facts)


def _named(modules: dict[str, Any]) -> dict[str, Tensor]:
    return {
        f"{name}.{kind}": getattr(module, kind)
        for name, module in modules.items()
        for kind in ("weight", "bias")
    }


def _layer(index: int, weight: Tensor, bias: Tensor, modules: tuple[Any, ...]) -> dict[str, Tensor]:
    parts = _named(
        dict(zip(("norm", "out", "mlp.norm", "mlp.up", "mlp.down"), modules, strict=True))
    )
    for kind, joint in (("weight", weight), ("bias", bias)):
        parts[f"query.{kind}"], parts[f"key_value.{kind}"] = joint.tensor_split([len(joint) // 3])
    return {f"layers.{index}.{name}": tensor for name, tensor in parts.items()}


def _shape(
    parts: dict[str, Tensor], size: int, layers: int, heads: int, act: Any, pooling: str, eps: float
) -> VitShape:
    return VitShape.parse(
        {
            "size": size,
            "patch": parts["stem.colour.weight"].shape[-1],
            "layers": layers,
            "features": len(parts["pool.out.weight"]),
            "pooling": pooling,
            **_layer_shape(parts, heads, act, eps),
        }
    )


def _layer_shape(parts: dict[str, Tensor], heads: int, act: Any, eps: float) -> dict[str, Any]:
    hidden, width = parts["layers.0.mlp.up.weight"].shape
    name = repr(act).lower()
    activation = "quick" if "quick" in name else "tanh" if "tanh" in name else "gelu"
    return {"width": width, "heads": heads, "hidden": hidden, "activation": activation, "eps": eps}

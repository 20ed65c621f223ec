"""The stages of training: on pixels, on the backbone's features, and on the detector's."""

from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.models.encoders.reconstruction import REFERENCES, shipped_weights
from eventclip_ros.models.encoders.unet import UNet
from eventclip_ros.training.engine.loop import optimise
from eventclip_ros.training.engine.run import Run
from eventclip_ros.training.reconstruction.losses import (
    RUNTIME,
    DetectorLoss,
    FeatureLoss,
    pixel_loss,
)
from eventclip_ros.training.reconstruction.takes import TakeMaker


class Stage(NamedTuple):
    """Batches take turns. Each is a count, a side in pixels, and a zoom for the backbone."""

    name: str
    steps: int
    learning_rate: float
    feature_weight: float
    batches: tuple[tuple[int, int, int], ...]
    feature_loss: type[FeatureLoss] = FeatureLoss


STAGES = (
    Stage("Pixels", 15_000, 2e-3, 0.0, ((24, 64, 1), (12, 96, 1), (8, 128, 1), (5, 160, 1))),
    Stage("Features", 5000, 6e-4, 1.5, ((8, 96, 1), (8, 48, 2), (5, 128, 1), (8, 96, 1))),
)

SCENES = Stage("Scenes", 4500, 5e-4, 2.5, ((6, 128, 1), (3, 192, 1)), DetectorLoss)


def train_unet(share: float = 1.0) -> UNet:
    """`share` of each stage's steps."""
    torch.manual_seed(0)
    network = UNet().to(memory_format=torch.channels_last)
    for seed, stage in enumerate(STAGES):
        _run(network, stage._replace(steps=max(round(share * stage.steps), 1)), TakeMaker(seed))
    return network


def train_for_scenes(share: float = 1.0) -> bytes:
    """The detector's weights, from the shipped ones. Its windows always have much motion."""
    torch.manual_seed(0)
    network, shipped = UNet(), safetensors.torch.load(shipped_weights())
    network.load_state_dict({name: shipped[name] for name in network.state_dict()})
    stage = SCENES._replace(steps=max(round(share * SCENES.steps), 1))
    _run(network.to(memory_format=torch.channels_last), stage, TakeMaker(7, least_travel=6))
    return safetensors.torch.save(
        {n: x.half().contiguous() for n, x in network.state_dict().items()}
    )


@torch.no_grad()
def weights_file(network: UNet) -> bytes:
    """The weights in half precision, and the reference pictures that tell each label's bias."""
    tensors, takes = (
        {name: tensor.half() for name, tensor in network.state_dict().items()},
        TakeMaker(5),
    )
    for side in (64, 128):
        pictures = network(torch.from_numpy(takes.batch(12, side)[0]))
        tensors[f"{REFERENCES}.{side}"] = (255 * pictures.clamp(0, 1)).round().byte()
    return safetensors.torch.save({name: tensor.contiguous() for name, tensor in tensors.items()})


def _run(network: UNet, stage: Stage, takes: TakeMaker) -> None:
    feature_loss = stage.feature_loss() if stage.feature_weight else None

    def loss_at(step: int) -> Tensor:
        count, side, zoom = stage.batches[step % len(stage.batches)]
        planes, truths = map(torch.from_numpy, takes.batch(count, side))
        with RUNTIME.autocast():
            pictures = network(planes)
        loss = pixel_loss(pictures, truths)
        if feature_loss:
            enlarged = (
                functional.interpolate(x, scale_factor=zoom, mode="bicubic")
                for x in (pictures, truths)
            )
            loss = loss + stage.feature_weight * feature_loss(*enlarged)
        return loss

    def schedule(step: int, steps: int) -> float:
        return min((step + 1) / 100, 1, 0.05 + 2 * (1 - step / steps))

    optimisers = _optimisers(network, stage.learning_rate)
    optimise(Run(), stage.name, network, optimisers, loss_at, stage.steps, schedule)


def _optimisers(network: UNet, learning_rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the convolutions, which it must be shown as matrices, and Adam for the rest."""
    kernels = [
        m.weight for m in network.modules() if isinstance(m, nn.Conv2d) and m is not network.head
    ]
    matrices = [nn.Parameter(k.data.permute(0, 2, 3, 1).view(len(k), -1)) for k in kernels]
    rest = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]

    def hand_over(*_: Any) -> None:
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for kernel, matrix in zip(kernels, matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad, kernel.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape), None

    muon = torch.optim.Muon(
        matrices, learning_rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"
    )
    muon.register_step_pre_hook(hand_over)
    return [muon, torch.optim.Adam(rest, learning_rate / 2)]

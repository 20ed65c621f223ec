"""The state of an unfinished optimisation, as safetensors."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer


class State(NamedTuple):
    """All that a step changes."""

    module: nn.Module
    optimisers: Sequence[Optimizer]
    scaler: torch.amp.GradScaler

    def to_bytes(self, step: int) -> bytes:
        tensors = {f"module/{name}": tensor for name, tensor in self._changing().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, values in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in values.items()}
        facts = json.dumps({"step": step, "scaler": self.scaler.state_dict()})
        tensors["facts"] = torch.tensor(list(facts.encode()), dtype=torch.uint8)
        return safetensors.torch.save({k: v.detach().contiguous() for k, v in tensors.items()})

    @torch.no_grad()
    def restore(self, content: bytes) -> int:
        """Returns the number of steps done."""
        tensors = safetensors.torch.load(content)
        facts = json.loads(bytes(tensors.pop("facts").tolist()))
        for name, tensor in self._changing().items():
            tensor.copy_(tensors.pop(f"module/{name}"))
        states = [optimiser.state_dict() for optimiser in self.optimisers]
        for name, tensor in tensors.items():
            number, index, key = name.split("/")
            # A fused optimiser takes its state to be laid out in memory as the parameter is.
            groups = self.optimisers[int(number)].param_groups
            own = [parameter for group in groups for parameter in group["params"]][int(index)]
            value = torch.empty_like(own).copy_(tensor) if tensor.dim() else tensor.clone()
            states[int(number)]["state"].setdefault(int(index), {})[key] = value
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(state)
        self.scaler.load_state_dict(facts["scaler"])
        return int(facts["step"])

    def _changing(self) -> dict[str, Tensor]:
        trained = {name: p for name, p in self.module.named_parameters() if p.requires_grad}
        return {**trained, **dict(self.module.named_buffers())}

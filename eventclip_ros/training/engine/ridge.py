"""Kernel ridge regression, whose cross-validation is exact and needs no second fit."""

from collections.abc import Sequence

import torch
from torch import Tensor

from eventclip_ros.models.action.judge import Probe
from eventclip_ros.support.subsampling import middles

_MOST_LANDMARKS = 1500


class Ridge:
    """Of rows whose `parts` count alike, to their targets [N, K]."""

    def __init__(
        self,
        parts: Sequence[Tensor],
        targets: Tensor,
        penalty: float,
        reach: float,
        *,
        standardise: bool,
    ) -> None:
        """Usual rows have a likeness of exp(-1 / `reach`). `standardise` evens the columns."""
        parts = torch.cat(list(parts), 1).split(1, 1) if standardise else parts
        spreads = (
            own.var(0, correction=0).sum().clamp(min=1e-9).expand(own.shape[1]) for own in parts
        )
        scale, rows = (
            (2 * reach * len(parts) * torch.cat(list(spreads))).rsqrt(),
            torch.cat(list(parts), 1),
        )
        chosen = middles(list(range(len(rows))), _MOST_LANDMARKS)
        probe = Probe(scale, (rows[chosen] * scale).half(), torch.zeros(0))
        likeness = probe.likeness(rows).double()
        system = likeness.T @ likeness + penalty * (likeness[chosen] + likeness[chosen].T) / 2
        root = torch.linalg.cholesky(system + 0.01 * penalty * torch.eye(len(system)))
        self._whitened = torch.linalg.solve_triangular(root, likeness.T, upper=False).T
        self._targets = targets.double()
        weights = torch.cholesky_solve(likeness.T @ self._targets, root)
        self._errors = self._targets - likeness @ weights
        self.probe = probe._replace(weights=weights.float())

    def left_out(self, groups: Tensor) -> Tensor:
        """What each row would get, had no row of its group been fitted."""
        scores = torch.zeros_like(self._targets)
        for rows in groups.argsort(stable=True).split(
            groups.unique(return_counts=True)[1].tolist()
        ):
            own = self._whitened[rows]
            errors = torch.linalg.solve(torch.eye(len(rows)) - own @ own.T, self._errors[rows])
            scores[rows] = self._targets[rows] - errors
        return scores.float()

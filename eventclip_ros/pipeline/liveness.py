"""What a camera's silence means. Some drivers send no packet while the scene is still."""

from eventclip_ros.events.events import GAP_US
from eventclip_ros.spec.settings import WindowerSettings


class Liveness:
    """Times are on one steady clock of the caller's choice."""

    def __init__(self, settings: WindowerSettings) -> None:
        self._settings = settings
        self._sign_s: float | None = None
        self._chunk_s = 0.0

    def hear_sign(self, now_s: float) -> None:
        """Of life, such as an empty packet or one of the camera's own pictures."""
        self._sign_s = now_s

    def hear_chunk(self, now_s: float) -> None:
        self._sign_s = self._chunk_s = now_s

    def silent_s(self, now_s: float) -> float | None:
        """Beyond what is allowed. None before the first sign."""
        if self._sign_s is None:
            return None
        return max(now_s - self._sign_s - self._settings.max_silence_s, 0.0)

    def is_still(self, now_s: float) -> bool:
        """Whether the camera lives on though its clock stands, so that no tick can tell."""
        quiet_s, silent_s = now_s - self._chunk_s, self.silent_s(now_s)
        lives = silent_s is not None and silent_s < quiet_s / 2
        return lives and quiet_s > GAP_US / 1e6

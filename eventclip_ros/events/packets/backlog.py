"""How long a packet has waited in the middleware's queue."""


class Backlog:
    """Goes by the time of sending, since Cyclone DDS does not record that of arrival.

    The sender's clock may be another machine's. Its offset is that of the quickest packet, and is
    taken anew whenever the queue runs empty, in case either clock was set.
    """

    def __init__(self) -> None:
        self._offset_ns = self._last_lag_ns = 0

    def waited_s(self, sent_ns: int, now_ns: int) -> float:
        if not sent_ns:
            return 0.0
        self._last_lag_ns = now_ns - sent_ns
        self._offset_ns = min(self._offset_ns, self._last_lag_ns)
        return (self._last_lag_ns - self._offset_ns) / 1e9

    def ran_empty(self) -> None:
        """The last packet was the newest there is."""
        self._offset_ns = self._last_lag_ns

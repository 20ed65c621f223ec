"""What downloads from Hugging Face's hub need."""

# Python waits for a socket in 32 bits of milliseconds, which is 24 days.
_LONGEST_WAIT_S = 2_000_000


def limit_hub_timeout() -> None:
    """Mirrors ask for an HF_HUB_ETAG_TIMEOUT of decades, which overflows in the hub's client."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)

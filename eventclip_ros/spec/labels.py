"""The vocabulary: labels as users write them, and as the text encoder reads them."""

from collections.abc import Sequence

from eventclip_ros.support.errors import SettingError

MAX_LABELS = 20_000
MAX_LABEL_LENGTH = 200

CATCH_ALLS = ("background", "nothing", "other", "none")
"""Labels that stand for whatever the others do not name."""
EVERYDAY_LABELS = (
    "person", "hand", "cat", "dog", "cup", "bottle", "book", "phone", "laptop",
    "keyboard", "chair", "table", "door", "potted plant", "ball", "box", "car", "bicycle",
    "motorcycle",
)  # fmt: skip


def as_words(label: str) -> str:
    """The label as it goes into a prompt: `Stop_Sign` reads `stop sign`."""
    return " ".join(label.replace("_", " ").lower().split())


def parse_labels(labels: str | Sequence[str]) -> tuple[str, ...]:
    """Split comma-separated text, or check a list. Empty text gives no labels."""
    items = labels.split(",") if isinstance(labels, str) else labels
    cleaned = tuple(label for item in items if (label := item.strip()))
    if not cleaned and len(items) > 1:
        raise SettingError("there are only separators; write labels as in cat,mug,person")
    if len(cleaned) > MAX_LABELS:
        raise SettingError(f"{len(cleaned)} labels are more than the limit of {MAX_LABELS}")
    seen: dict[str, str] = {}
    for label in cleaned:
        if len(label) > MAX_LABEL_LENGTH or not label.isprintable():
            raise SettingError(
                f"a label is one line of at most {MAX_LABEL_LENGTH} printable characters, "
                f"unlike {label!r:.60}"
            )
        # Twins would split their confidence, so that neither could ever be recognised.
        if (words := as_words(label)) in seen:
            raise SettingError(f"{seen[words]!r} and {label!r} are the same label; give it once")
        seen[words] = label
    return cleaned


def merged(first: Sequence[str], more: Sequence[str]) -> tuple[str, ...]:
    """`first`, then those of `more` that say something else."""
    present = set(map(as_words, first))
    return parse_labels([*first, *(label for label in more if as_words(label) not in present)])

"""Why there is no label, in words."""

from eventclip_ros.decision.scores import Ranking


def why_unknown(ranking: Ranking, threshold: float, otherwise: str) -> str:
    """`otherwise` is the reason if the best label is confident enough."""
    if not ranking:
        return "there is no result yet"
    (best, confidence), (second, next_confidence) = (*ranking, ("", 0.0))[:2]
    if confidence >= threshold:
        return otherwise
    if confidence + next_confidence >= threshold:
        return f"{best} and {second} are too close"
    if confidence < threshold / 4:
        return "no label fits"
    return f"{best} has {confidence:.0%}, and needs {threshold:.0%}"

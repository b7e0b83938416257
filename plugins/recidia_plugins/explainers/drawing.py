"""What the explainers' figures share."""

_LONGEST = 36


def clipped(label: object) -> str:
    """Short enough for an axis. Both ends stay, as long names often differ only at one of them."""
    text = str(label)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]}…{text[-_LONGEST // 2 + 1 :]}"

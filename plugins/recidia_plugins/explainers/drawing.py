"""What the explainers' figures share."""


def clipped(label: object, longest: int = 36) -> str:
    """Short enough for an axis. Both ends stay, as long names often differ only at one of them."""
    text = str(label)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-longest // 2 + 1 :]}"

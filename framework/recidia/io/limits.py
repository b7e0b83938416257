"""The sizes past which input is refused."""

from recidia.errors import RecidiaError

MAX_BYTES = 2_000_000_000
MAX_RECORDS = 60_000_000
MAX_COLUMNS = 5_000
MAX_LEVELS = 5_000
MAX_GROUPS = 200
MAX_CONDITION_DEPTH = 30


def check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise RecidiaError(
            f"{what} holds more than the limit of {MAX_BYTES / 1e9:g} GB. "
            "Export only the rows and columns that the study needs."
        )


def check_length(records: int, what: str) -> None:
    if records > MAX_RECORDS:
        raise RecidiaError(
            f"{what} holds more than the limit of {MAX_RECORDS:,} records. "
            "Export only the records of the people in the study."
        )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise RecidiaError(
            f"The data have {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Export only the columns that the study needs."
        )

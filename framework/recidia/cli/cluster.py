"""`--scheduler`. Scheduling, shipping data and retrying are Dask's."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from recidia.errors import RecidiaError


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Within this, joblib runs tasks on the scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    if find_spec("distributed") is None:
        raise RecidiaError('--scheduler needs Dask. Run: pip install "dask[distributed]"')
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise RecidiaError(
            f"No Dask scheduler answers at {address} ({error}). Start one: dask scheduler"
        ) from error
    with client, parallel_config(backend="dask"):
        yield

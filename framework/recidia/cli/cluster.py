"""`--scheduler`. Scheduling, shipping data and retrying are Dask's."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from recidia.errors import RecidiaError

_WAIT_SECONDS = 60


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
    from joblib._dask import DaskDistributedBackend

    class AlwaysRemote(DaskDistributedBackend):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            # Told of one job, joblib would keep every task here, even as more workers join.
            return max(2, int(super().effective_n_jobs(n_jobs)))

    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise RecidiaError(
            f"No Dask scheduler answers at {address} ({error}). Start one: dask scheduler"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            raise RecidiaError(
                f"No worker joined {address} within {_WAIT_SECONDS} seconds. Start one: dask worker {address}"
            ) from error
        with parallel_config(backend=AlwaysRemote(client=client)):
            yield

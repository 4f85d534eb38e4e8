"""Runs picklable units of work on a Ray cluster."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from gtcw.errors import GtcwError, needs_extra

LOCAL = "local"
_UNITS_A_CORE = 4  # in flight, which bounds the memory that waiting units take
_FEWEST_IN_FLIGHT = 16  # so that a cluster that scales up from nothing sees the demand

Shared = TypeVar("Shared")
Unit = TypeVar("Unit")
Result = TypeVar("Result")


def run_on_cluster(
    address: str,
    work: Callable[[Shared, Unit], Result],
    shared: Shared,
    units: Iterable[Unit],
    *,
    wants_gpu: bool = False,
) -> Iterator[tuple[Unit, Result]]:
    """Each unit with `work(shared, unit)`, as they finish. Ray runs a unit again if its worker dies.

    `shared` goes through the object store, so it is in no task's description, and in no log.
    """
    ray = _connect(address)
    resources = ray.cluster_resources()
    gpus = int(wants_gpu and "GPU" in resources)
    # Workers are kept between units, and with them a loaded model or a learnt grammar.
    remote = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=0)(work)
    room = max(_FEWEST_IN_FLIGHT, _UNITS_A_CORE * int(resources.get("CPU", 0)))
    stored, waiting = ray.put(shared), iter(units)
    running: dict[Any, Unit] = {}
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its warnings there, where the report will go
            while True:
                fresh = islice(waiting, room - len(running))
                running |= {remote.remote(stored, unit): unit for unit in fresh}
                if not running:
                    return
                (done,), _ = ray.wait(list(running))
                yield running.pop(done), ray.get(done)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, GtcwError):
            raise cause from None
        reason = str(cause or error).strip().partition("\n")[0]
        raise GtcwError(f"a unit of work failed on the Ray cluster; run again to resume: {reason}") from None
    finally:
        for unfinished in running:
            ray.cancel(unfinished)


@cache
def _connect(address: str) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL:  # or Ray listens on the outward address, where anyone could hand it code to run
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with needs_extra("ray"):
        import ray

    # Ray's own processes would inherit these, and show them to every job.
    secrets = {name: os.environ.pop(name) for name in ("GTCW_KEY", "GTCW_TOKEN") if name in os.environ}
    try:
        if not ray.is_initialized():
            dashboard = False if address == LOCAL else None
            ray.init(address, include_dashboard=dashboard, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise GtcwError(f"cannot reach a Ray cluster at {address}: {error}") from None
    finally:
        os.environ.update(secrets)
    return ray

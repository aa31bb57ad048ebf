import contextlib

import pytest

from tests.hosts.drivers import DRIVERS
from tests.hosts.machine import Machine


@pytest.fixture
def machine(tmp_path_factory):
    """Every test ends with the check that no process is left behind."""
    with contextlib.closing(Machine(tmp_path_factory.mktemp("machine"))) as machine:
        yield machine
        machine.settle()


@pytest.fixture(params=DRIVERS)
def host(request, machine):
    """Each host in turn, before memory is installed. `only` narrows the choice."""
    return DRIVERS[request.param](machine)

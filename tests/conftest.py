import os

import pytest

from tests import lab


@pytest.fixture(scope="session")
def can_start_hosts():
    if obstacle := lab.obstacle():
        if os.environ.get("CI"):
            pytest.fail(f"{obstacle}; in CI nothing is skipped for want of a tool")
        pytest.skip(obstacle)


@pytest.fixture(scope="session", autouse=True)
def controller_cache(tmp_path_factory):
    """The tools are fetched for real, once, and not into the developer's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def controller(tmp_path):
    return lab.Controller(tmp_path)


@pytest.fixture
def new_host(can_start_hosts):
    """Starts hosts that end with the test."""
    hosts = []

    def start(*args, **kwargs):
        hosts.append(lab.LabHost(*args, **kwargs))
        return hosts[-1]

    yield start
    for host in hosts:
        host.__exit__()

import functools

import pytest

from host.learn.training import train
from tests.support.bundled import bundled


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The file of a bundled game's weights, trained once for all of these tests. Do not change it."""

    @functools.cache
    def path_of(name, method, games):
        path = tmp_path_factory.mktemp("weights") / f"{name}.weights"
        train(bundled(name), path, method=method, games=games, seed=1)
        return path

    return path_of

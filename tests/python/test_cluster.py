"""A cluster gives the very bits that one machine does."""

import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import wald
from command import ROOT
from distributed import Client, LocalCluster

LAUNCH = ROOT / "examples/launch.wald"
POSTERIOR = """
log_odds ~ normal(0, 0.5); wins ~ binomial(30, inv_logit(log_odds)); observe wins == 22
decide d in {keep, change}; maximize (d == "change") * (inv_logit(log_odds) - 0.6)
"""
CALLS = {
    "solve": lambda **more: wald.solve(LAUNCH, draws=5e5, **more),
    "precision": lambda **more: wald.solve(LAUNCH, precision=700, **more),
    "between": lambda **more: wald.solve(ROOT / "examples/newsvendor.wald", draws=3e5, **more),
    "posterior": lambda **more: wald.solve(text=POSTERIOR, draws=5e4, **more),
    "voi": lambda **more: wald.load(LAUNCH).voi(about="market", draws=3e5, **more),
    "bandit": lambda **more: wald.bandit.simulate(means=[0.4, 0.5], horizon=200, runs=4000, **more),
}


class Counting(ThreadPoolExecutor):
    tasks = 0

    def submit(self, *arguments):
        self.tasks += 1
        return super().submit(*arguments)


@pytest.mark.parametrize("name", CALLS)
def test_any_executor(name):
    with Counting(3) as executor:
        assert CALLS[name](executor=executor).to_dict() == CALLS[name]().to_dict()
    assert executor.tasks > 1


def test_a_workers_refusal_comes_back():
    text = "x ~ normal(4.5, 1); decide d in 1..2; maximize d * log(x)"
    with ProcessPoolExecutor(2) as executor, pytest.raises(wald.Error, match="log"):
        wald.solve(text=text, draws=5e6, executor=executor)


def test_dask_with_a_worker_killed_midway():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        for name in "voi", "bandit":
            assert CALLS[name](executor=client).to_dict() == CALLS[name]().to_dict()
        victims = list(client.run(os.getpid).values())[:1]

        def kill(_activity, done):
            if victims and 0 < done < 1:
                os.kill(victims.pop(), signal.SIGKILL)

        shared = wald.solve(LAUNCH, draws=1e7, executor=client, progress=kill)
        assert not victims
        assert shared.to_dict() == wald.solve(LAUNCH, draws=1e7).to_dict()

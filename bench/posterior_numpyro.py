"""The problems of posterior.py for NumPyro's No-U-Turn sampler, each in the form that suits it."""

import time
from typing import Any

import jax
import numpy as np
import numpyro
from numpy.typing import NDArray
from numpyro.distributions import Bernoulli, HalfNormal, Normal
from numpyro.infer import MCMC, NUTS

Array = NDArray[np.float64]
ITERATIONS = 20_000
numpyro.set_host_device_count(2)


def logistic(x: Array, y: Array) -> None:
    a, b = numpyro.sample("a", Normal(0, 5)), numpyro.sample("b", Normal(0, 1))
    numpyro.sample("y", Bernoulli(logits=a + b * x), obs=y)


def schools(x: Array, y: Array) -> None:
    m, s = numpyro.sample("m", Normal(0, 10)), numpyro.sample("s", HalfNormal(10))
    z = numpyro.sample("z", Normal(0, 1).expand([len(y)]))
    numpyro.sample("y", Normal(m + s * z, x), obs=y)


def groups(x: Array, y: Array) -> None:
    m, s = numpyro.sample("m", Normal(0, 10)), numpyro.sample("s", HalfNormal(10))
    e, w = numpyro.sample("e", Normal(m, s).expand([30])), numpyro.sample("w", HalfNormal(10))
    numpyro.sample("y", Normal(e[x.astype(int) - 1], w), obs=y)


def sample(
    name: str, columns: dict[str, Array], watched: list[str], warmup: int
) -> tuple[float, float, Array]:
    """The seconds with compiling and without, and the draws by quantity, chain and iteration."""
    model = {"logistic": logistic, "schools": schools, "groups": groups}[name]

    def chain(key: Any) -> Any:
        kernel = NUTS(model, dense_mass=name == "logistic")
        run = MCMC(kernel, num_warmup=warmup, num_samples=ITERATIONS, progress_bar=False)
        run.run(key, **columns)
        return [run.get_samples()[quantity] for quantity in watched]

    chains, keys, seconds = jax.pmap(chain), jax.random.split(jax.random.PRNGKey(1), 2), []
    for _ in range(2):
        start = time.perf_counter()
        draws = np.array(chains(keys), dtype=np.float64)
        seconds.append(time.perf_counter() - start)
    return seconds[0], seconds[1], draws

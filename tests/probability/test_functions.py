"""R's d, p and q functions against mpmath, from the middle to far below underflow."""

import itertools

import mpmath as mp
import pytest
from command import answer, refusal


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(80):
        yield


def calc(expression):
    return answer("calc", expression)["value"]


def near(wanted, relative=1e-10):
    return pytest.approx(float(wanted), rel=relative, abs=1e-305)


def beta_below(x, a, b):
    """Sums of positive terms, which need no more digits in a far tail."""
    x, a, b = map(mp.mpf, (x, a, b))
    total, term = mp.mpf(0), mp.mpf(1)
    if b == int(b) and b <= 5000:
        for j in range(int(b)):
            total, term = total + term, term * (a + j) / (j + 1) * (1 - x)
        return x**a * total
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_below(1 - x, b, a)
    for j in itertools.count():
        total, term = total + term, term * (a + b + j) / (a + 1 + j) * x
        if term < total * 1e-30:
            return x**a * (1 - x) ** b / (a * mp.beta(a, b)) * total


def student_below(t, df):
    outer = beta_below(df / (df + t * t), df / 2, 0.5) / 2
    return outer if t < 0 else 1 - outer


# For each: the density, the lower tail and the upper tail.
CONTINUOUS = {
    "norm": lambda x, m, s: (mp.npdf(x, m, s), mp.ncdf((x - m) / s), mp.ncdf((m - x) / s)),
    "lnorm": lambda x, m, s: (
        mp.npdf(mp.log(x), m, s) / x,
        mp.ncdf((mp.log(x) - m) / s),
        mp.ncdf((m - mp.log(x)) / s),
    ),
    "unif": lambda x, a, b: (1 / (b - a), (x - a) / (b - a), (b - x) / (b - a)),
    "exp": lambda x, r: (r * mp.exp(-r * x), -mp.expm1(-r * x), mp.exp(-r * x)),
    "gamma": lambda x, a, r: (
        r**a * x ** (a - 1) * mp.exp(-r * x) / mp.gamma(a),
        mp.gammainc(a, 0, r * x, regularized=True),
        mp.gammainc(a, r * x, mp.inf, regularized=True),
    ),
    "chisq": lambda x, df: CONTINUOUS["gamma"](x, df / 2, mp.mpf(0.5)),
    "beta": lambda x, a, b: (
        x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b),
        beta_below(x, a, b),
        beta_below(1 - x, b, a),
    ),
    "weibull": lambda x, k, s: (
        k / s * (x / s) ** (k - 1) * mp.exp(-((x / s) ** k)),
        -mp.expm1(-((x / s) ** k)),
        mp.exp(-((x / s) ** k)),
    ),
    "t": lambda x, df: (
        (1 + x * x / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(df / 2, 0.5)),
        student_below(x, df),
        student_below(-x, df),
    ),
    "f": lambda x, m, n: (
        mp.sqrt((m * x) ** m * n**n / (m * x + n) ** (m + n)) / (x * mp.beta(m / 2, n / 2)),
        beta_below(m * x / (m * x + n), m / 2, n / 2),
        beta_below(n / (m * x + n), n / 2, m / 2),
    ),
}


def hypergeometric(k, m, n, drawn):
    terms = [mp.binomial(m, j) * mp.binomial(n, drawn - j) for j in range(int(drawn) + 1)]
    total, k = mp.binomial(m + n, drawn), int(k)
    return terms[k] / total, sum(terms[: k + 1]) / total, sum(terms[k + 1 :]) / total


COUNTS = {
    "binom": lambda k, n, p: (
        mp.binomial(n, k) * p**k * (1 - p) ** (n - k),
        beta_below(1 - p, n - k, k + 1),
        beta_below(p, k + 1, n - k),
    ),
    "pois": lambda k, rate: (
        rate**k * mp.exp(-rate) / mp.factorial(k),
        *CONTINUOUS["gamma"](rate, k + 1, 1)[:0:-1],
    ),
    "nbinom": lambda k, r, p: (
        mp.binomial(k + r - 1, k) * p**r * (1 - p) ** k,
        beta_below(p, r, k + 1),
        beta_below(1 - p, k + 1, r),
    ),
    "geom": lambda k, p: COUNTS["nbinom"](k, 1, p),
    "hyper": hypergeometric,
}

POINTS = [
    ("norm", (3, 2), [-3000, -70, -1, 3.5, 40, 500]),
    ("lnorm", (1, 0.5), [1e-30, 0.1, 3, 1e4, 1e40]),
    ("unif", (-2, 6), [-1.999, 1, 5.5]),
    ("exp", (0.1,), [1e-200, 1, 50, 1e5]),
    ("gamma", (0.01, 2), [1e-200, 1e-5, 1, 2000]),
    ("gamma", (3000, 7), [1, 200, 430, 900, 5000]),
    ("chisq", (5,), [1e-150, 2, 11, 4000]),
    ("beta", (23, 9), [1e-40, 0.2, 0.7, 0.9999]),
    ("beta", (0.01, 0.3), [1e-40, 0.001, 0.6, 0.99999]),
    ("beta", (2000, 38.5), [0.01, 0.5, 0.68, 0.98, 0.99999]),
    ("beta", (5, 1e6), [1e-80, 4e-6, 5e-4, 0.01, 0.7]),
    ("weibull", (1.8, 900), [1e-250, 300, 2000, 1e5]),
    ("t", (0.7,), [-1e60, -2, 0.3, 1e20]),
    ("t", (3000,), [-500, -45, -1, 2, 60]),
    ("f", (4, 2500), [1e-100, 0.5, 3, 700, 1e6]),
    ("binom", (2000, 0.5), [0, 38, 300, 990, 1700, 1999]),
    ("binom", (4113, 0.999), [3000, 4104, 4112]),
    ("binom", (1e9, 1e-8), [0, 10, 400]),
    ("pois", (3.6,), [0, 4, 10, 400]),
    ("pois", (5000,), [3, 4000, 5050, 9000]),
    ("nbinom", (2.5, 0.3), [0, 6, 5000]),
    ("nbinom", (3000, 0.5), [10, 2900, 9000]),
    ("geom", (1e-3,), [0, 700, 1e6]),
    ("hyper", (900, 1100, 800), [0, 200, 365, 799]),
]


@pytest.mark.parametrize("name, parameters, points", POINTS)
def test_densities_tails_and_quantiles(name, parameters, points):
    given = ", ".join(map(repr, parameters))
    for x in points:
        density, *tails = (CONTINUOUS | COUNTS)[name](*map(mp.mpf, (x, *parameters)))
        assert calc(f"d{name}({x}, {given}, log = true)") == near(mp.log(density)), x
        for tail, other, lower in zip(tails, tails[::-1], ("true", "false"), strict=True):
            rest = f"{given}, lower.tail = {lower}"
            log_tail = mp.log(tail) if tail < 0.5 else mp.log1p(-other)
            assert calc(f"p{name}({x}, {rest})") == near(tail), (x, lower)
            assert calc(f"p{name}({x}, {rest}, log.p = true)") == near(log_tail), (x, lower)
            wanted = x if name in COUNTS else near(x, 1e-9)
            if other > 1e-200:
                assert calc(f"q{name}({float(log_tail)}, {rest}, log.p = true)") == wanted
            if 1e-300 < tail < 0.99:
                assert calc(f"q{name}({float(tail)}, {rest})") == wanted


@pytest.mark.parametrize(
    "expression, wanted",
    [
        ("qbinom(0.01, 4113, 0.999)", 4104),
        ("qbeta(0.5, 10.001, 0.001)", 1),
        ("qbinom(0.5, 3, 0.5)", 1),
        ("qbinom(pbinom(28, 30, 0.4), 30, 0.4)", 28),
        ("qhyper(0.5, 1e9, 1e9, 1e9)", 5e8),
        ("qpois(0, 3)", 0),
        ("qbinom(1, 12, 0.1)", 12),
        ("pnorm(1.96)", mp.ncdf(1.96)),
        ("pgamma(3, 2, scale = 4)", CONTINUOUS["gamma"](3, 2, mp.mpf(0.25))[1]),
        ("pgamma(3, 2)", 1 - 4 * mp.exp(-3)),
        ("dnbinom(3, 2, mu = 6)", 4 * 0.25**2 * 0.75**3),
        ("pbinom(0.07 * 100, 0.1 * 70, 0.5)", 1),
        ("ppois(2.9, 1)", 2.5 / mp.e),
        ("dpois(2.5, 1)", 0),
        ("pnorm(2, 1, 0)", 1),
        ("qnorm(0.3, 1, 0)", 1),
        ("pchisq(4, 1, 2.25)", mp.ncdf(0.5) - mp.ncdf(-3.5)),
        ("pt(0, 7, ncp = 1.5)", mp.ncdf(-1.5)),
        ("choose(0.5, 2)", -0.125),
        ("lgamma(1.0001)", mp.loggamma(1.0001)),
    ],
)
def test_conventions(expression, wanted):
    assert calc(expression) == near(wanted)


def test_a_binomial_coefficient_is_whole():
    assert calc("choose(56, 27) - 7384942649010080") == 0


@pytest.mark.parametrize(
    "expression",
    [
        "pnorm(0, 0, -1)",
        "qnorm(1.5)",
        "qexp(0.1, log.p = true)",
        "pbinom(1, 2.5, 0.5)",
        "pgamma(1, 2, rate = 2, scale = 2)",
        "pgamma(1, 2, rate = log(-1))",
        "pnbinom(1, 2)",
        "pnbinom(1, 2, prob = 0.5, mu = 2)",
        "pnorm(0, lower.tail = 0.3)",
    ],
)
def test_invalid_arguments_are_refused(expression):
    assert expression[:4] in refusal("calc", expression)

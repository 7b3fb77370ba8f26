"""R's functions with `ncp`, against closed forms and sums in mpmath."""

import mpmath as mp
import pytest
from command import answer


def check(expression, wanted):
    assert answer("calc", expression)["value"] == pytest.approx(float(wanted), rel=2e-10, abs=0)


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(60):
        yield


@pytest.mark.parametrize("ncp", [0.01, 7, 100, 1e4, 1e8])
@pytest.mark.parametrize("offset", [-30, -3, 0, 2, 45])
def test_chi_squared_is_a_shifted_normal_squared(ncp, offset):
    shift = mp.sqrt(ncp)
    x = float(max(shift + offset, 0.01) ** 2)
    root = mp.sqrt(x)
    lower = mp.ncdf(root - shift) - mp.ncdf(-root - shift)
    upper = mp.ncdf(shift - root) + mp.ncdf(-root - shift)
    density = (mp.npdf(root - shift) + mp.npdf(root + shift)) / (2 * root)
    smaller, flag = min((lower, "true"), (upper, "false"))
    options = f"1, {ncp}, lower.tail = {flag}, log.p = true"
    check(f"pchisq({x!r}, {options})", mp.log(smaller))
    check(f"qchisq({float(mp.log(smaller))!r}, {options})", x)
    check(f"dchisq({x!r}, 1, {ncp}, log = true)", mp.log(density))


@pytest.mark.parametrize(
    ("x", "a", "b", "ncp"), [(1e-5, 2, 3, 90), (0.5, 0.5, 4, 3), (0.999, 3, 40, 20)]
)
def test_beta_and_f(x, a, b, ncp):
    def mixed(central):
        return mp.fsum(
            mp.exp(-mp.mpf(ncp) / 2) * (mp.mpf(ncp) / 2) ** j / mp.factorial(j) * central(a + j)
            for j in range(150)
        )

    y = 1 - mp.mpf(x)
    upper = mixed(lambda shape: mp.betainc(b, shape, 0, y, regularized=True))
    check(f"pbeta({x}, {a}, {b}, {ncp})", mixed(lambda s: mp.betainc(s, b, 0, x, regularized=True)))
    check(f"pbeta({x}, {a}, {b}, {ncp}, lower.tail = false)", upper)
    density = mixed(lambda s: mp.mpf(x) ** (s - 1) * y ** (b - 1) / mp.beta(s, b))
    check(f"dbeta({x}, {a}, {b}, {ncp})", density)
    f = float(x / y * b / a)
    check(f"pf({f!r}, {2 * a}, {2 * b}, {ncp}, lower.tail = false)", upper)
    check(f"df({f!r}, {2 * a}, {2 * b}, {ncp})", density * y**2 * a / b)


@pytest.mark.parametrize("ncp", [-9, 0.5, 3, 50, 2000])
@pytest.mark.parametrize("t", [-1e6, -30, -0.5, 1.5, 40, 3000])
def test_t_with_two_degrees_of_freedom(t, ncp):
    def lower(t, ncp):
        share = t / mp.sqrt(2 + t * t)
        return mp.ncdf(-ncp) + share * mp.exp(-ncp * ncp / (2 + t * t)) * mp.ncdf(share * ncp)

    at, shift = mp.mpf(t), mp.mpf(ncp)
    smaller, sign = min((lower(at, shift), 1), (lower(-at, -shift), -1))
    options = f"2, {ncp}, lower.tail = {int(sign == 1)}, log.p = true"
    check(f"pt({t}, {options})", mp.log(smaller))
    check(
        f"dt({t}, 2, {ncp}, log = true)",
        mp.log(mp.diff(lambda x: lower(x, sign * shift), sign * at)),
    )
    quantile = answer("calc", f"qt({float(mp.log(smaller))!r}, {options})")["value"]
    assert quantile == pytest.approx(t, rel=1e-7)


@pytest.mark.parametrize("df", [0.1, 7, 1e6, 1e10])
def test_t_at_zero_is_normal(df):
    check(f"pt(0, {df}, 20)", mp.ncdf(-20))

"""A small command line for each main path through Wald."""

import gzip
import shlex

from command import ROOT, output
from workbooks import workbook

LAWN = "tests/networks/files/lawn"
CLINIC = "examples/clinic.bif"
RATES = "--null 'bernoulli(10%)' --alternative 'bernoulli(40%)'"
RISKS = "--alpha 5% --beta 10%"
COSTS = "--prior 'beta(1, 19)' --sample-cost 2 --defect-cost 25 --reject-cost 50 --screen-cost 1.3"
DRAWS = "--samples examples/treatment-draws.csv"
LATER = (
    "-e 'x ~ normal(0, 1); y ~ uniform(x, x + 1); decide d in {no, yes} knowing y;"
    ' maximize (d == "yes") * x\''
)
POSTERIOR = "-e 'm ~ uniform(0, 9); y ~ uniform(0, 2 * m); data y = [4.1, 3.8, 5]' m"

# {} stands for a folder that `words` fills.
PATHS = {
    "help": "solve --help",
    "calc": "calc 'qgamma(0.975, shape = 17, scale = 1/7)'",
    "check": "check examples/health-plan.wald",
    "bif": f"check {LAWN}.bif",
    "xmlbif": f"check {LAWN}.bifxml",
    "hugin": f"check {LAWN}.net",
    "genie": f"check {LAWN}.xdsl",
    "netica": f"check {LAWN}.dne",
    "indices": "query -e 'index t = 1..3; x[t] ~ bernoulli(t / 4); s = sum(x[t] for t)' s --csv",
    "table": "table examples/health-plan-payoffs.csv --test examples/health-plan-survey.csv",
    "xlsx": "table {}/book.xlsx --sheet second --json",
    "gzip": "table {}/payoffs.csv.gz --encoding windows-1252 --csv",
    "solve": "solve examples/umbrella.wald --tree",
    "solve_json": "solve examples/wildcatter.wald --json",
    "solve_limited": "solve examples/umbrella.wald --limited-memory",
    "solve_simulated": "solve examples/launch.wald --draws 500",
    "solve_between": "solve -e 'x ~ normal(0, 1); decide d in between(0, 1); maximize -abs(x - d)'"
    " --draws 500",
    "solve_later": f"solve {LATER} --draws 500",
    "sensitivity": "sensitivity examples/umbrella.wald --vary forecast_error=0.1:0.2",
    "sensitivity_formula": "sensitivity -e 'n = 2; p = 0.4; x ~ binomial(n, p); decide d in 0..1;"
    " maximize d * (x - 0.9)' --two-way p,n",
    "sensitivity_tables": "sensitivity -e 'c = 9; x ~ poisson(1); decide d in 0..1;"
    " maximize d * (x + c)' --vary c",
    "sensitivity_simulated": "sensitivity -e 'c = 0.5; x ~ uniform(0, 1); decide d in 0..1;"
    " maximize d * (x - c)' --draws 500",
    "voi_foresight": "voi -e 'index t = 1..4; x[t] ~ binomial(99, 0.5); s[0] = 0;"
    " decide d[t] in 0..1 knowing s[t - 1]; s[t] = x[t] > 50;"
    " maximize sum(d[t] * (x[t] - 50) for t)'"
    " --about x --draws 100",
    "voi": "voi examples/umbrella.wald",
    "voi_study": "voi examples/trial-size.wald --about trial_mean --over n=20,40",
    "voi_two_arms": "voi examples/two-arm-trial.wald --about old_cured,new_cured --about new_rate"
    " --over n=5,9",
    "voi_simulated": "voi -e 'x ~ uniform(0, 1); y ~ uniform(0, 1); decide d in 0..1;"
    " maximize d * (x * y - 0.2)' --about x --draws 500",
    "voi_samples": f"voi {DRAWS} --options standard,new --about efficacy",
    "query": "query examples/diagnosis.wald health --given test=positive --steps",
    "conjugate": "query -e 'p ~ beta(1, 1); k ~ binomial(30, p); observe k == 22' p 'p > 0.5'",
    "query_simulated": "query examples/launch.wald units margin --draws 500",
    "posterior": f"query {POSTERIOR} --draws 500",
    "groups": "query -e 'index g = 1..9; s ~ uniform(0, 9); e[g] ~ normal(0, s);"
    " f[g] ~ normal(0, 1); y[g] ~ normal(e[g] + f[g], 1); observe y[g] == g' s --draws 500",
    "mixture": "query -e 'index g = 1..9; a ~ normal(0, 9); z[g] ~ bernoulli(0.5);"
    " y[g] ~ normal(a * z[g], 3); observe y[g] == g' a --draws 500",
    "simulate": "simulate examples/normal-return.wald gain 'gain < 0' --draws 500",
    "network": f"query {CLINIC} --given xray=yes --likelihood smoke=0.8,0.1",
    "most_probable": f"query {CLINIC} --most-probable --given xray=yes",
    "cases": f"query {CLINIC} lung --cases examples/patients.csv --csv",
    "fit": f"fit {CLINIC} --cases examples/patients.csv --out {{}}/out.bif --prior-count 100",
    "causal": f"causal {CLINIC} --effect smoke,xray",
    "to_wald": f"convert {LAWN}.bif {{}}/out.wald",
    "to_hugin": "convert examples/umbrella.wald {}/out.net",
    "to_genie": "convert examples/umbrella.wald {}/out.xdsl",
    "to_xmlbif": f"convert {LAWN}.bif {{}}/out.bifxml",
    "to_dot": f"convert {LAWN}.bif {{}}/out.dot",
    "bound": "bound --failures 2 --upper 1%",
    "test": f"test {RATES} {RISKS}",
    "power": "power --rates 30%,40%",
    "power_means": "power --difference 5 --sd 12 --n 40 --ratio 2 --one-sided --html {}/out.html",
    "sprt": f"sprt {RATES} {RISKS}",
    "cusum": "sprt --odds-ratio 2 --risk risk --data examples/operations.csv --column died"
    " --cusum 4.5",
    "plan_evaluate": "plan evaluate --n 50,100 --accept 1,3 --reject 4,4 --at 0:10%:5%",
    "plan_design": "plan design --aql 5% --ltpd 25% --stages 2",
    "plan_optimize": f"plan optimize --lot 50 {COSTS}",
    "plan_standard": "plan standard c0 --lot 120 --aql 10%",
    "chart": "chart p examples/inspections.csv --count defective --size inspected",
    "chart_some": "chart p examples/inspections.csv --count defective --size inspected"
    " --skip-empty --only inspected=218 --label defective,inspected --baseline 1..9",
    "html": "solve examples/umbrella.wald --html {}/out.html",
    "svg": "plan design --aql 5% --ltpd 25% --svg {}/out.svg",
    "bandit_simulate": "bandit simulate --means 0.4,0.5 --horizon 20 --runs 9",
    "bandit_compare": "bandit compare --arm A=120/1000 --arm B=150/1000",
    "bandit_compare_log": "bandit compare --data {}/gaps.csv --arm-column variant"
    " --reward-column paid --missing-as-zero --control B",
    "bandit_compare_means": "bandit compare --data {}/means.csv --reward normal --trials-column n"
    " --sd-column sd",
    "bandit_evaluate": "bandit evaluate examples/headline-log.csv --target bold=0.9,plain=0.1",
    "bandit_new": "bandit new {}/fresh.db --arms A,B --window 24h --seed 1",
    "bandit_choose": "bandit choose {}/trial.db --unit ann",
    "bandit_reward": "bandit reward {}/trial.db 1 1",
    "bandit_import": "bandit import {}/trial.db {}/log.csv",
    "bandit_import_columns": "bandit import {}/trial.db {}/gaps.csv --arm-column variant"
    " --reward-column paid --missing-as-zero",
    "bandit_status": "bandit status {}/trial.db",
    "bandit_export": "bandit export {}/trial.db {}/out.csv",
    "gittins": "bandit gittins --discount-factor 0.9 --table 3",
    "optimal": "bandit optimal --horizon 10",
    "learn": "learn examples/doses.csv",
    "secretary": "stop secretary --n 10",
    "offers": "stop offers --offer 'normal(100, 20)' --n 3 --cost 2",
    "odds": "stop odds 0.5,0.4,0.3",
}


def words(line, folder):
    workbook(folder / "book.xlsx")
    payoffs = (ROOT / "examples/health-plan-payoffs.csv").read_bytes()
    (folder / "payoffs.csv.gz").write_bytes(gzip.compress(payoffs))
    (folder / "gaps.csv").write_text("variant,paid\nA,1\nB,\nA,NA\nB,1\n")
    (folder / "means.csv").write_text("arm,reward,n,sd\nA,4.5,30,2\nB,5.1,40,3\nTotal,9.6,70,\n")
    if "trial.db" in line and not (folder / "trial.db").exists():
        (folder / "log.csv").write_text("arm,reward\nA,1\nB,0\n")
        output("bandit", "new", folder / "trial.db", "--arms", "A,B", "--window", "24h")
        output("bandit", "choose", folder / "trial.db", "--count", 3)
        output("bandit", "reward", folder / "trial.db", 1, 1)
    return [word.replace("{}", str(folder)) for word in shlex.split(line)]

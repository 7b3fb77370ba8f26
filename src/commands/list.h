/* Every operation, in the order of `wald --help`. OPERATION(x) stands for `x_operation`.
 * This file is included once for each meaning of the macros, so it has no guard. */

TOPIC("Decisions")
OPERATION(solve)
OPERATION(table)
OPERATION(sensitivity)
OPERATION(voi)

TOPIC("Beliefs")
OPERATION(query)
OPERATION(simulate)
OPERATION(calc)

TOPIC("Networks")
OPERATION(causal)
OPERATION(convert)
OPERATION(fit)

TOPIC("Tests and quality control")
OPERATION(bound)
OPERATION(test)
OPERATION(sprt)
OPERATION(plan_evaluate)
OPERATION(plan_design)
OPERATION(plan_optimize)
OPERATION(plan_standard)
OPERATION(chart)

TOPIC("Adaptive decisions")
OPERATION(bandit_simulate)
OPERATION(bandit_gittins)
OPERATION(bandit_optimal)

TOPIC("Tools")
OPERATION(check)

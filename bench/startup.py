"""A small exact question, from process start to answer, beside Rscript's smallest."""

from timing import WALD, best_times, command, report

QUESTIONS = [
    ("calc", "pnorm(1)"),
    ("query", "examples/diagnosis.wald", "health", "--given", "test=positive"),
    ("solve", "examples/health-plan.wald"),
]

for question in QUESTIONS:
    tasks = {"wald": command(WALD, *question), "Rscript": command("Rscript", "-e", "pnorm(1)")}
    report(" ".join(question), best_times(tasks, rounds=7))

"""Random discrete models, as text and as a full list of scenarios to solve by brute force."""

import itertools
import math
import random
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Term:
    """An expression in the model language, and the same in Python."""

    text: str
    value: object


def number(x):
    return Term(f"({x})", lambda _: x)


def named(name):
    return Term(name, lambda outcome: outcome[name])


def combine(template, function, *parts):
    return Term(
        "(" + template.format(*(part.text for part in parts)) + ")",
        lambda outcome: function(*(part.value(outcome) for part in parts)),
    )


def total(parts):
    return combine(" + ".join(["{}"] * len(parts)), lambda *values: sum(values), *parts)


@dataclass
class Node:
    name: str
    kind: str
    states: list = field(default_factory=list)
    parents: list = field(default_factory=list)
    rows: dict = field(default_factory=dict)
    formula: Term = None
    known: list = field(default_factory=list)  # Of (name, guard or None).
    last_option_guard: Term = None
    guard: Term = None  # Where it fails, the decision is not made and counts as 0.


class Diagram:
    def __init__(
        self, seed, size=9, decisions=3, most_known=2, guards=True, most_states=3, skips=False
    ):
        self.random = random.Random(seed)
        self.guards, self.most_states, self.skips = guards, most_states, skips
        self.nodes, self.lines, self.evidence, self.affected = [], [], [], set()
        places = self.random.sample(range(size), self.random.randint(min(1, decisions), decisions))
        for place in range(size):
            if place in places:
                self.add_decision(f"d{place}", most_known)
            elif place > 1 and self.random.random() < 0.25:
                self.add_formula(f"f{place}")
            else:
                self.add_chance(f"x{place}")
        self.decisions = [node for node in self.nodes if node.kind == "decision"]
        self.add_evidence()
        self.add_objective()

    def some(self, most, nodes=None):
        nodes = self.nodes if nodes is None else nodes
        return self.random.sample(nodes, min(len(nodes), self.random.randint(0, most)))

    def condition(self, names):
        name, limit = self.random.choice(names), self.random.randint(0, 1)
        return combine("{} > {}", lambda a, b: a > b, named(name), number(limit))

    def small(self, names):
        a, b = (named(self.random.choice(names)) for _ in range(2))
        weight = number(self.random.randint(-9, 9))
        return self.random.choice(
            [
                combine("{} * {}", lambda x, w: x * w, a, weight),
                combine("{} * {} * {}", lambda x, y, w: x * y * w, a, b, weight),
                combine("{} * ({} == {})", lambda w, x, y: w * (x == y), weight, a, b),
                combine("max({} - {}, 0)", lambda x, y: max(x - y, 0), a, b),
            ]
        )

    def large(self, names, depth):
        if depth == 0:
            return self.small(names)
        a, b = (
            total([self.large(names, depth - 1) for _ in range(self.random.randint(1, 4))])
            for _ in range(2)
        )
        test, factor = self.condition(names), named(self.random.choice(names))
        return self.random.choice(
            [
                combine("{} - {}", lambda x, y: x - y, a, b),
                combine("if {} then {} else {}", lambda c, x, y: x if c else y, test, a, b),
                combine("{} * {}", lambda x, y: x * y, factor, a),
                combine("{} / ({}^2 + 1)", lambda x, y: x / (y * y + 1), a, factor),
                combine("min({}, 3)", lambda x: min(x, 3), a),
                combine("-{}", lambda x: -x, a),
            ]
        )

    def add_chance(self, name):
        listed = [node for node in self.nodes if node.states]
        states = list(range(self.random.randint(2, self.most_states)))
        node = Node(name, "chance", states, self.some(2, listed))
        self.lines.append(f"{name} ~ {self.law(node, ())}")
        if any(parent.name in self.affected for parent in node.parents):
            self.affected.add(name)
        self.nodes.append(node)

    def law(self, node, given):
        if len(given) < len(node.parents):
            parent = node.parents[len(given)]
            arms = (f"{state}: {self.law(node, (*given, state))}" for state in parent.states)
            return f"case {parent.name} {{{', '.join(arms)}}}"
        weights = [self.random.randint(0, 6) for _ in node.states]
        weights[self.random.choice(node.states)] += 1
        node.rows[given] = [weight / sum(weights) for weight in weights]
        return "weights {" + ", ".join(f"{s}: {w}" for s, w in enumerate(weights)) + "}"

    def add_formula(self, name):
        names = [node.name for node in self.random.sample(self.nodes, min(len(self.nodes), 5))]
        formula = total([named(part) for part in names])
        self.lines.append(f"{name} = {formula.text}")
        if self.affected.intersection(names):
            self.affected.add(name)
        self.nodes.append(Node(name, "formula", formula=formula))

    def add_decision(self, name, most_known):
        node = Node(name, "decision", list(range(self.random.randint(2, self.most_states))))
        earlier = [other.name for other in self.nodes if other.kind == "decision"]
        for seen in self.some(most_known):
            is_guarded = self.guards and earlier and self.random.random() < 0.3
            node.known.append((seen.name, self.condition(earlier) if is_guarded else None))
        plain = [seen for seen, guard in node.known if not guard]
        options = ", ".join(map(str, node.states))
        if self.guards and earlier + plain and self.random.random() < 0.4:
            node.last_option_guard = self.condition(earlier + plain)
            options += f" when {node.last_option_guard.text}"
        known = ", ".join(seen + (f" when {g.text}" if g else "") for seen, g in node.known)
        choice = f"in {{{options}}}" + (f" knowing {known}" if known else "")
        if self.skips and earlier:
            node.guard = self.condition(earlier)
            self.lines.append(f"when {node.guard.text} decide made_{name} {choice}")
            self.lines.append(f"{name} = if {node.guard.text} then made_{name} else 0")
        else:
            self.lines.append(f"decide {name} {choice}")
        self.affected.add(name)
        self.nodes.append(node)

    def add_evidence(self):
        free = [node for node in self.nodes if node.name not in self.affected]
        for node in self.some(2, free) if self.random.random() < 0.5 else []:
            sign, test = self.random.choice([("==", lambda x: x == 1), (">=", lambda x: x >= 1)])
            self.evidence.append(combine("{} " + sign + " 1", test, named(node.name)))
            self.lines.append(f"observe {self.evidence[-1].text}")

    def add_objective(self):
        names = [node.name for node in self.nodes]
        self.objective = total([self.large(names, depth) for depth in (0, 0, 1, 2)])
        self.sign = self.random.choice([1, -1])
        self.tolerance = self.random.choice([0, 0, 5, 40])
        self.lines.append(f"{'maximize' if self.sign > 0 else 'minimize'} {self.objective.text}")
        if self.tolerance:
            self.lines.append(f"risk_tolerance {self.tolerance}")

    @property
    def text(self):
        return "\n".join(self.lines)

    def branches(self, node, outcome):
        if node.kind == "formula":
            return [(node.formula.value(outcome), 1)]
        if node.kind == "chance":
            row = node.rows[tuple(outcome[parent.name] for parent in node.parents)]
            return [(state, p) for state, p in zip(node.states, row, strict=True) if p > 0]
        if node.guard and not node.guard.value(outcome):
            return [(0, 1)]
        is_open = not node.last_option_guard or node.last_option_guard.value(outcome)
        return [(state, 1) for state in node.states[: None if is_open else -1]]

    def scenarios(self):
        """Each outcome that agrees with the evidence, with its weight if its decisions are made."""
        found = [({}, 1.0)]
        for node in self.nodes:
            found = [
                (outcome | {node.name: state}, weight * p)
                for outcome, weight in found
                for state, p in self.branches(node, outcome)
            ]
        return [
            (outcome | {"objective": self.objective.value(outcome)}, weight)
            for outcome, weight in found
            if all(seen.value(outcome) for seen in self.evidence)
        ]

    def worth(self, scenarios):
        """The mean or the certain equivalent of the objective."""
        mass = sum(weight for _, weight in scenarios)
        if not self.tolerance:
            return sum(outcome["objective"] * weight for outcome, weight in scenarios) / mass
        gains = [(self.sign * outcome["objective"], weight) for outcome, weight in scenarios]
        least = min(gain for gain, _ in gains)
        mean = sum(math.exp((least - gain) / self.tolerance) * p for gain, p in gains) / mass
        return self.sign * (least - self.tolerance * math.log(mean))

    def best_of(self, candidates):
        return max(candidates, key=lambda scenarios: self.sign * self.worth(scenarios))

    def play_best(self, scenarios, stage=0):
        """The scenarios that arise under the best strategy that forgets nothing."""
        if stage == len(self.decisions):
            return scenarios
        decision = self.decisions[stage]
        return [
            scenario
            for situation in group(scenarios, lambda outcome: view(decision, outcome)).values()
            for scenario in self.best_of(
                self.play_best(chosen, stage + 1)
                for chosen in group(situation, lambda outcome: outcome[decision.name]).values()
            )
        ]

    def limited_strategies(self, scenarios):
        return math.prod(
            len(node.states) ** len(group(scenarios, lambda outcome, d=node: view(d, outcome)))
            for node in self.decisions
        )

    def play_every_limited_strategy(self, scenarios, stage=0):
        if stage == len(self.decisions):
            yield scenarios
            return
        decision = self.decisions[stage]
        situations = [
            group(situation, lambda outcome: outcome[decision.name]).values()
            for situation in group(scenarios, lambda outcome: view(decision, outcome)).values()
        ]
        for policy in itertools.product(*situations):
            yield from self.play_every_limited_strategy(list(itertools.chain(*policy)), stage + 1)


def view(decision, outcome):
    if decision.guard and not decision.guard.value(outcome):
        return None
    return tuple(
        outcome[name] if not guard or guard.value(outcome) else None
        for name, guard in decision.known
    )


def group(scenarios, key):
    groups = defaultdict(list)
    for outcome, weight in scenarios:
        groups[key(outcome)].append((outcome, weight))
    return groups


def mass(scenarios):
    return sum(weight for _, weight in scenarios)

/** The questions of one round, and where their answers go. Each is shown as soon as it comes. */
/** @import { Beliefs, Fault, Information, Outline, Reply, Solution, Worth } from "./types.js" */
/** @import { Card } from "./cards.js" */
/** @import { Findings } from "./findings.js" */
/** @import { Graph } from "./graph.js" */
/** @import { Round } from "./rounds.js" */
import { part } from "./dom.js";
import { member } from "./figures.js";
import { ask } from "./findings.js";
import { showAdvice, showAlert, showMethod, showNotes, showRanking, showShifts } from "./panel.js";

const WAY_BACK = "Take back the last change to go on.";

/** Of a later decision. Each option costs a `solve`. */
const MOST_VALUED_OPTIONS = 30;

/** The choice that a strategy always makes, or none. @param {Card} card @param {Solution} [solution] */
function constantChoice(card, solution) {
  const rules = member(solution?.strategy, card.node.name) ?? [];
  const choices = new Set(rules.map((rule) => String(rule.choose)));
  return choices.size === 1 ? [...choices] : [];
}

export class Answers {
  /** With no findings, to show how far each belief has moved. @type {Beliefs | undefined} */
  #beliefsBefore;
  /** @type {Solution | undefined} */
  #solutionBefore;
  #graph;

  /** @param {Graph} graph */
  constructor(graph) {
    this.#graph = graph;
  }

  forgetModel() {
    this.#beliefsBefore = this.#solutionBefore = undefined;
  }

  /** Marks every figure as out of date, until a current round replaces it. */
  outdate() {
    for (const element of this.#holders()) element.ariaBusy = "true";
  }

  /** The elements that hold figures. */
  #holders() {
    const cards = this.#graph.cards.map((card) => card.element);
    return [...cards, ...["advice", "information", "shifts"].map(part)];
  }

  /** Takes down every figure. @param {Fault | undefined} error @param {Round} round */
  refuse(error, round) {
    showAlert("refusal", error, WAY_BACK);
    for (const card of this.#graph.cards) card.showBelief();
    showAdvice({ about: {} });
    showRanking({ about: {} }, () => {});
    showShifts([], () => {});
    showMethod();
    for (const element of this.#holders()) finish(element, round);
  }

  /** @param {Outline} outline @param {Findings} findings @param {Round} round */
  async find(outline, findings, round) {
    const form = findings.form(outline.nodes);
    const valued = this.#graph.cards.filter(
      (card) => outline.has_objective && card.node.role === "decision" && card.choices.length,
    );
    const believed = this.#graph.cards.filter((c) => !valued.includes(c) && !c.node.is_objective);
    const believing = this.#findBeliefs(form, believed, round);
    const solving = outline.has_objective ? this.#solve(form, round) : undefined;
    await Promise.all([
      solving?.then((solution) => this.#followUp(valued, outline, findings, solution, round)),
      Promise.all([believing, solving]).then((quick) => {
        showNotes(outline, quick.flatMap((answer) => answer?.notes ?? []));
        round.giveWay();
      }),
    ]);
  }

  /**
   * The values of the decisions' options, and of information.
   * @param {Card[]} decisions @param {Outline} outline @param {Findings} findings
   * @param {Solution | undefined} solution @param {Round} round
   */
  async #followUp(decisions, outline, findings, solution, round) {
    const first = this.#graph.cards.find(
      ({ node }) => node.role === "decision" && !findings.states.has(node.name),
    );
    const solved = decisions.find((card) => card === first && solution?.options);
    if (solved) {
      const values = new Map(Object.entries(solution?.options ?? {}));
      solved.showValues(values, solution?.tied?.map(String) ?? []);
      finish(solved.element, round);
    }
    const others = decisions.filter((card) => card !== solved);
    await Promise.all([
      this.#rank(findings.form(outline.nodes), first !== undefined, round),
      valueOptions(others, outline, findings, solution, round),
    ]);
  }

  /** @param {string} form @param {Card[]} cards @param {Round} round */
  async #findBeliefs(form, cards, round) {
    /** @type {Reply<Beliefs>} */
    const { about, answer } = await ask("query", form, round.signal);
    if (!form) this.#beliefsBefore = answer;
    showAlert("refusal", about.error, form && WAY_BACK);
    showMethod(answer);
    const shifts = [];
    for (const card of cards) {
      const belief = member(answer?.results, card.node.name);
      const before = member(this.#beliefsBefore?.results, card.node.name);
      card.showBelief(belief, before);
      shifts.push(card.findShift(belief, before) ?? []);
      finish(card.element, round);
    }
    showShifts(shifts.flat(), (name) => this.#graph.visit(name));
    finish(part("shifts"), round);
    return answer;
  }

  /** @param {string} form @param {Round} round */
  async #solve(form, round) {
    /** @type {Reply<Solution>} */
    const reply = await ask("solve", form, round.signal);
    if (!form) this.#solutionBefore = reply.answer;
    showAdvice(reply);
    finish(part("advice"), round);
    for (const card of this.#graph.cards.filter(({ node }) => node.is_objective)) {
      card.showBelief(reply.answer?.risk_profile, this.#solutionBefore?.risk_profile);
      finish(card.element, round);
    }
    return reply.answer;
  }

  /** @param {string} form @param {boolean} hasChoice @param {Round} round */
  async #rank(form, hasChoice, round) {
    /** @type {Reply<Information>} */
    const reply = hasChoice
      ? await ask("voi", form, round.signal)
      : { about: { headline: "There is no choice for information to change." } };
    round.signal.throwIfAborted();
    showRanking(reply, (name) => this.#graph.visit(name));
    finish(part("information"), round);
  }
}

/** @param {HTMLElement} element @param {Round} round */
function finish(element, round) {
  if (round.isCurrent()) element.ariaBusy = "false";
}

/**
 * `solve` values only the options of a first decision that knows nothing. Any other option is
 * valued by committing to it, with the other decisions made as well as they can be.
 * @param {Card[]} cards @param {Outline} outline @param {Findings} findings
 * @param {Solution | undefined} solution @param {Round} round
 */
async function valueOptions(cards, outline, findings, solution, round) {
  for (const card of cards) {
    /** @type {Map<string, Worth>} */
    const values = new Map();
    for (const option of card.choices.length > MOST_VALUED_OPTIONS ? [] : card.choices) {
      const form = findings.with(card.node.name, option).form(outline.nodes);
      /** @type {Reply<Solution>} */
      const { answer } = await ask("solve", form, round.signal);
      if (answer) values.set(option, answer);
    }
    round.signal.throwIfAborted();
    card.showValues(values, constantChoice(card, solution));
    finish(card.element, round);
  }
}

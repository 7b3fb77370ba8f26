/** A node's card: a row with a bar for each state or option, or else a number's summary. */
/** @import { Belief, ModelNode, Worth } from "./types.js" */
import { fillField, label, make, numberField, stretch } from "./dom.js";
import { member, showBrief, showEstimate, showNumber, showPercent, showState } from "./figures.js";

/** @typedef {(name: string, state: string | undefined) => void} Settle */
/** @typedef {{name: string, state: string, from: number, to: number}} Shift */

const LEAST_SHIFT = 0.005;

/** @param {Shift} shift */
export const rise = ({ from, to }) => to - from;

/** @param {ModelNode} node @param {string | number} state */
export function nameState(node, state) {
  return node.is_condition ? String(Number(state) === 1) : showState(state);
}

/** A button with a name, a figure and a bar behind them. */
export class Row {
  bar = make("span", "bar");
  before = Object.assign(make("span", "before"), { hidden: true });
  figure = make("span", "figure");

  /** @param {string} name */
  constructor(name) {
    this.button = make("button", "row", this.bar, this.before, label(name), this.figure);
  }

  /** @param {string} figure @param {number} [from] @param {number} [to] @param {string} [hint] */
  show(figure, from = 0, to = 0, hint = "") {
    this.figure.textContent = figure;
    this.figure.title = hint;
    stretch(this.bar, from, to);
  }

  /** @param {number | undefined} at Where the bar used to end. */
  markBefore(at) {
    this.before.hidden = at === undefined;
    this.before.style.left = `${100 * (at ?? 0)}%`;
  }
}

/** @param {Belief | undefined} belief @param {string} state @returns {number[]} With its error. */
function chanceOf(belief, state) {
  if (belief?.probability !== undefined)
    return [state === "1" ? belief.probability : 1 - belief.probability, belief.probability_se ?? 0];
  if (belief?.probabilities)
    return [member(belief.probabilities, state) ?? 0, member(belief.probabilities_se, state) ?? 0];
  return belief ? [Number(belief.mean === Number(state)), 0] : [];
}

/** @param {Belief | undefined} belief @returns {number[]} The five quantiles, rising, or none. */
function quantilesOf(belief) {
  const at = belief?.quantiles ?? {};
  const five = [at["0.025"], at["0.25"], belief?.median, at["0.75"], at["0.975"]];
  return five.every((each) => typeof each === "number") ? five : [];
}

/** A mean, and a box plot whose whiskers hold 95%. */
class Summary {
  #mean = make("span", "mean");
  #marks = ["whiskers", "quartiles", "median"].map((kind) => make("span", kind));
  #spread = make("span", "spread", ...this.#marks);
  #interval = make("span", "interval");
  element = make("div", "summary", this.#mean, this.#spread, this.#interval);

  /** @param {HTMLElement} field */
  addField(field) {
    this.#mean.after(field);
  }

  /** @param {Belief} [belief] @param {Belief} [before] The axis also spans this, to show a shift. */
  show(belief, before) {
    const five = quantilesOf(belief);
    const [low, lower, median, upper, high] = five;
    const hasMean = typeof belief?.mean === "number";
    const isCertain = belief?.sd === 0;
    this.#mean.dataset.kind = !belief || isCertain ? "" : hasMean ? "mean" : "median";
    this.#mean.textContent = hasMean ? showBrief(belief.mean, belief.mean_se) : showBrief(median);
    this.#mean.title = hasMean ? showEstimate(belief.mean, belief.mean_se) : "";
    const blur = (high - low) / 200;
    this.#interval.textContent = isCertain
      ? "for certain"
      : five.length ? `95%: ${showBrief(low, blur)} to ${showBrief(high, blur)}` : "";
    const span = [...five, ...quantilesOf(before)];
    const [left, right] = [Math.min(...span), Math.max(...span)];
    this.#spread.style.visibility = five.length && right > left ? "" : "hidden";
    const place = (/** @type {number} */ value) => (value - left) / (right - left);
    [[low, high], [lower, upper], [median, median]].forEach(([from, to], i) =>
      stretch(this.#marks[i], place(from), place(to)),
    );
  }
}

export class Card {
  /** By state. @type {Map<string, Row>} */
  rows = new Map();
  /** What the arrow keys visit, from the top. @type {HTMLElement[]} */
  stops = [];
  #tag = make("span", "tag");
  /** @type {Summary | undefined} */
  #summary;
  /** @type {HTMLInputElement | undefined} */
  #field;
  /** @type {string | undefined} */
  #settledAt;

  /** @param {ModelNode} node @param {Settle} settle */
  constructor(node, settle) {
    this.node = node;
    const title = make("h3", "", label(node.name), this.#tag);
    const body = node.states.length ? this.#makeRows(settle) : this.#makeSummary(settle);
    this.element = make("div", `card ${node.role}`, title, body);
    Object.assign(this.element, { role: "group", ariaLabel: node.name });
    if (!this.stops.length) this.stops.push(this.element);
    for (const stop of this.stops) stop.tabIndex = -1;
  }

  /** The states that can be observed or chosen. */
  get choices() {
    const { states, is_fixed, is_guarded } = this.node;
    return is_fixed ? [] : states.slice(0, states.length - Number(is_guarded)).map(String);
  }

  /** @param {Settle} settle */
  #makeRows(settle) {
    const choices = new Set(this.choices);
    for (const state of this.node.states) {
      const key = String(state);
      const row = new Row(nameState(this.node, state));
      if (choices.has(key))
        row.button.onclick = () => settle(this.node.name, this.#settledAt === key ? undefined : key);
      else row.button.ariaDisabled = "true";
      this.rows.set(key, row);
      this.stops.push(row.button);
    }
    return Object.assign(make("div", "states", ...this.stops), { tabIndex: -1 });
  }

  /** @param {Settle} settle */
  #makeSummary(settle) {
    const { name, role, is_fixed } = this.node;
    this.#summary = new Summary();
    if (!is_fixed && (role === "chance" || role === "decision")) {
      const verb = role === "chance" ? "observe" : "choose";
      this.#field = numberField(`${verb} ${name}`, (value) => settle(name, value?.toString()));
      this.#field.placeholder = verb;
      this.#summary.addField(this.#field);
      this.stops.push(this.#field);
    }
    return this.#summary.element;
  }

  /** @param {string | undefined} state */
  showSettled(state) {
    if (this.#field && state !== this.#settledAt) fillField(this.#field, state ?? "");
    this.#settledAt = state;
    const { role, is_fixed } = this.node;
    const verb = role === "decision" ? "chosen" : "observed";
    this.element.classList.toggle("settled", is_fixed || state !== undefined);
    this.#tag.textContent = is_fixed ? "fixed" : state === undefined ? "" : verb;
    for (const [key, row] of this.rows) row.button.ariaPressed = String(key === state);
  }

  /** @param {Belief} [belief] @param {Belief} [before] With no evidence; a mark shows where it was. */
  showBelief(belief, before) {
    this.#summary?.show(belief, before);
    for (const [state, row] of this.rows) {
      const [chance, error] = chanceOf(belief, state);
      const [earlier] = chanceOf(before, state);
      row.markBefore(Math.abs(chance - earlier) > LEAST_SHIFT ? earlier : undefined);
      if (chance === undefined) row.show("–");
      else row.show(showPercent(chance, error), 0, chance, showEstimate(chance, error));
    }
  }

  /**
   * The state whose probability has risen most.
   * @param {Belief} [belief] @param {Belief} [before] @returns {Shift | undefined}
   */
  findShift(belief, before) {
    if (!belief || !before || this.#settledAt !== undefined) return undefined;
    const shifts = this.node.states.map((state) => ({
      name: this.node.name,
      state: nameState(this.node, state),
      from: chanceOf(before, String(state))[0],
      to: chanceOf(belief, String(state))[0],
    }));
    return shifts.filter((shift) => rise(shift) > LEAST_SHIFT).sort((a, b) => rise(b) - rise(a))[0];
  }

  /**
   * Bars run from zero, to the left for a value below it.
   * @param {Map<string, Worth>} values By option.
   * @param {string[]} best Empty if the best option depends on what will be seen.
   */
  showValues(values, best) {
    const span = [0, ...[...values.values()].map((each) => each.value)];
    const [left, right] = [Math.min(...span), Math.max(...span)];
    const place = (/** @type {number} */ value) => (value - left) / (right - left || 1);
    for (const [option, row] of this.rows) {
      const { value, value_se: error } = values.get(option) ?? {};
      const ends = [place(Math.min(0, value ?? 0)), place(Math.max(0, value ?? 0))];
      row.show(showNumber(value, error), ends[0], ends[1], showEstimate(value, error));
      row.button.classList.toggle("best", best.includes(option));
    }
    if (this.#settledAt === undefined)
      this.#tag.textContent = values.size && !best.length ? "if committed" : "";
  }
}

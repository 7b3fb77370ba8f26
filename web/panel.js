/** The words around the graph: the recommendation, the findings, the ranking and any error. */
/** @import { Fault, Information, Known, Outline, Reply, Rule, Solution } from "./types.js" */
/** @import { Settle, Shift } from "./cards.js" */
import { nameState, rise, Row } from "./cards.js";
import { make, part } from "./dom.js";
import { showEstimate, showNumber, showPercent, showState } from "./figures.js";

const MOST_RULES = 24;
const MOST_RANKED = 8;

/** The library's messages start in lower case and have no full stop. @param {string} message */
const sentence = (message) => `${message[0].toUpperCase()}${message.slice(1).trim()}.`;

/** @param {Known} known */
function showKnown(known) {
  if (typeof known !== "object") return showState(known);
  const { from, to } = known;
  if (from === null) return to === null ? "anything" : `below ${showNumber(to)}`;
  return to === null ? `above ${showNumber(from)}` : `${showNumber(from)} to ${showNumber(to)}`;
}

/** @param {string} decision @param {Rule[]} rules */
function ruleTable(decision, rules) {
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const line = (tag, cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  const lines = rules.slice(0, MOST_RULES).map(({ when, choose, probability, value, value_se }) => {
    const situation = Object.entries(when).map(([name, known]) => `${name} is ${showKnown(known)}`);
    const figures = [showPercent(probability), showNumber(value, value_se)];
    return line("td", [situation.join(", ") || "otherwise", showState(choose), ...figures]);
  });
  if (rules.length > MOST_RULES)
    lines.push(line("td", [`and ${showNumber(rules.length - MOST_RULES)} more`, "", "", ""]));
  return make("table", "", line("th", ["If", decision, "How often", "Value"]), ...lines);
}

/** The action, as `solve` words it, stands out from the reasons. @param {Reply<Solution>} reply */
export function showAdvice({ about, answer }) {
  const text = about.error ? sentence(about.error.message) : (about.headline ?? "");
  const [, action, reasons] = /^(Choose .*?): (its (?:expected|certain) .*)\.$/s.exec(text) ?? [];
  part("headline").replaceChildren(...(action ? [make("b", "", action), sentence(reasons)] : [text]));
  const policies = Object.entries(answer?.strategy ?? {});
  part("strategy").replaceChildren(
    ...policies.filter(([, rules]) => rules.length > 1).map((policy) => ruleTable(...policy)),
  );
}

/** @param {Reply<Information>} reply @param {(name: string) => void} visit */
export function showRanking({ about, answer }, visit) {
  const ranked = Object.entries(answer?.information ?? {})
    .filter(([, { value, value_se = 0 }]) => value > 2 * value_se)
    .sort(([, a], [, b]) => b.value - a.value);
  const items = ranked.slice(0, MOST_RANKED).map(([name, { value, value_se }]) => {
    const row = new Row(name);
    row.show(showEstimate(value, value_se), 0, value / ranked[0][1].value);
    row.button.onclick = () => visit(name);
    return make("li", "", row.button);
  });
  part("ranking").replaceChildren(...items);
  const notes = [
    about.error && sentence(about.error.message),
    !answer && about.headline,
    answer && ranked.length && "What it is worth to learn each alone, before deciding.",
    answer && !ranked.length && "Nothing learned alone is seen to change the choice.",
    answer?.evpi && `Learning everything is worth ${showEstimate(answer.evpi, answer.evpi_se)}.`,
  ];
  part("ceiling").textContent = notes.filter(Boolean).join(" ");
}

/** @param {Shift[]} shifts @param {(name: string) => void} visit */
export function showShifts(shifts, visit) {
  const largest = shifts.sort((a, b) => rise(b) - rise(a)).slice(0, MOST_RANKED);
  const items = largest.map(({ name, state, from, to }) => {
    const row = new Row(`${name} = ${state}`);
    row.show(`${showPercent(from)} → ${showPercent(to)}`, 0, to);
    row.markBefore(from);
    row.button.onclick = () => visit(name);
    return make("li", "", row.button);
  });
  part("moved").replaceChildren(...items);
  part("shifts").hidden = !items.length;
}

/** @param {Outline} outline @param {Map<string, string>} states @param {Settle} settle */
export function showFindings(outline, states, settle) {
  const hadFocus = part("findings").contains(document.activeElement);
  const buttons = [...states].map(([name, state]) => {
    const node = outline.nodes.find((each) => each.name === name);
    const text = `${name} = ${node ? nameState(node, state) : state}`;
    return Object.assign(make("button", "", text), {
      ariaLabel: `clear ${text}`,
      onclick: () => settle(name, undefined),
    });
  });
  part("findings").replaceChildren(...buttons.map((button) => make("li", "", button)));
  part("clear").hidden = !states.size;
  if (hadFocus) buttons[0]?.focus();
}

/** @param {Outline} outline @param {string[]} notes Of the answers. */
export function showNotes({ left_out }, notes) {
  const all = new Set(notes);
  if (left_out.length) all.add(`Long families of formulas are not drawn: ${left_out.join(", ")}.`);
  part("notes").replaceChildren(...[...all].map((note) => make("li", "", note)));
  part("remarks").hidden = !all.size;
}

/** @param {{method: string, draws?: number}} [answer] */
export function showMethod(answer) {
  const simulated = `simulated from ${showNumber(answer?.draws)} draws`;
  part("method").textContent = !answer ? "" : answer.method === "exact" ? "exact" : simulated;
}

/**
 * Shows an error, with its line if that is in a file; or hides the last one.
 * @param {"fault" | "refusal"} id @param {Fault} [fault] @param {string} [advice]
 */
export function showAlert(id, fault, advice = "") {
  const alert = part(id);
  alert.hidden = !fault;
  const shown = JSON.stringify(fault ?? "");
  if (alert.dataset.shown === shown) return;
  alert.dataset.shown = shown;
  if (!fault) return alert.replaceChildren();
  const { message, file, line, column, excerpt, caret } = fault;
  const hasPlace = file && !file.startsWith("--");
  const place = hasPlace ? `${[file, line, column].filter(Boolean).join(":")}: ` : "";
  alert.replaceChildren(
    make("p", "", make("strong", "", place), hasPlace ? message : sentence(message)),
    hasPlace && excerpt ? make("pre", "", `${excerpt}\n${" ".repeat(caret)}^`) : "",
    make("p", "note", advice),
  );
}

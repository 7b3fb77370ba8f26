/** The page: it holds the findings, follows the model's file, and starts a round on each change. */
/** @import { Layout, Outline, Reply, Status } from "./types.js" */
/** @import { Round } from "./rounds.js" */
import { Answers } from "./answers.js";
import { part } from "./dom.js";
import { ask, Findings } from "./findings.js";
import { Graph } from "./graph.js";
import { showAlert, showFindings } from "./panel.js";
import { Rounds } from "./rounds.js";
import { Sliders } from "./sliders.js";

const POLL_INTERVAL = 300; // Milliseconds.

const findings = new Findings();
const graph = new Graph(settle);
const sliders = new Sliders(tune);
const answers = new Answers(graph);
const rounds = new Rounds(play);
const findField = /** @type {HTMLInputElement} */ (part("find"));

/** The server's latest reading of the file; 0 while it cannot be reached. */
let revision = 0;
/** The model as the file has it. @type {{revision: number, outline: Outline} | undefined} */
let read;
/** The model on show, and the form of its constants. @type {{form: string, outline: Outline} | undefined} */
let shown;
/** The nodes that are laid out. A slider leaves the cards in place unless it changes these. */
let drawnNodes = "";

/** @param {string} name @param {string | undefined} state */
function settle(name, state) {
  if (state === undefined) findings.states.delete(name);
  else findings.states.set(name, state);
  change();
}

/** @param {string} name @param {number | undefined} value */
function tune(name, value) {
  if (value === undefined) findings.constants.delete(name);
  else findings.constants.set(name, value);
  change();
}

function change() {
  showOwnFindings();
  answers.outdate();
  rounds.request();
}

function showOwnFindings() {
  if (!shown) return;
  for (const card of graph.cards)
    card.showSettled(card.node.is_objective ? undefined : findings.states.get(card.node.name));
  showFindings(shown.outline, findings.states, settle);
  sliders.show(shown.outline.constants, findings.constants);
}

/** A constant that was edited in the file gives up its slider's value. @param {Outline} outline */
function adoptReading(outline) {
  /** @type {(model: Outline | undefined, name: string) => number | undefined} */
  const valueIn = (model, name) => model?.constants.find((each) => each.name === name)?.value;
  for (const name of findings.constants.keys())
    if (valueIn(outline, name) !== valueIn(read?.outline, name)) findings.constants.delete(name);
  sliders.draw(outline.constants);
  answers.forgetModel();
  drawnNodes = "";
  document.title = `${outline.name} · Wald`;
  part("name").textContent = outline.name;
  part("advice").hidden = part("information").hidden = !outline.has_objective;
}

/**
 * Brings the cards into line with the file and the constants.
 * @param {AbortSignal} signal @returns {Promise<Reply<Outline>>}
 */
async function fetchOutline(signal) {
  const wanted = revision;
  if (read?.revision !== wanted) {
    /** @type {Reply<Outline>} */
    const reply = await ask("outline", "", signal);
    if (!reply.answer) return reply;
    adoptReading(reply.answer);
    read = { revision: wanted, outline: reply.answer };
  }
  const form = findings.form([]);
  if (drawnNodes && shown?.form === form) return { about: {}, answer: shown.outline };
  /** @type {Reply<Outline>} */
  const reply = form ? await ask("outline", form, signal) : { about: {}, answer: read.outline };
  if (!reply.answer) return reply;
  const nodes = JSON.stringify(reply.answer.nodes);
  if (nodes !== drawnNodes) {
    /** @type {Reply<Layout>} */
    const { about, answer } = await ask("layout", form, signal);
    if (answer?.boxes.length !== reply.answer.nodes.length) return { about };
    graph.draw(reply.answer.nodes, answer);
    drawnNodes = nodes;
    answers.outdate();
    markMatches();
  }
  shown = { form, outline: reply.answer };
  findings.keepWithin(shown.outline);
  showOwnFindings();
  return reply;
}

/** @param {Round} round */
async function play(round) {
  const { about, answer: outline } = await fetchOutline(round.signal);
  if (!outline) return answers.refuse(about.error, round);
  await answers.find(outline, findings.copy(), round);
}

async function poll() {
  /** @type {Reply<Status> | undefined} */
  const reply = await ask("status").catch(() => undefined);
  const status = reply?.answer;
  part("lost").hidden = Boolean(status);
  showAlert("fault", status?.fault, "The page shows the last version that could be read.");
  if (!status) {
    revision = 0;
    if (read) read.revision = 0; // A server that comes back counts from 1 again.
  } else if (status.revision !== revision) {
    revision = status.revision;
    change();
  }
  setTimeout(poll, POLL_INTERVAL);
}

function markMatches() {
  const text = findField.value.trim().toLowerCase();
  const cards = graph.find(text);
  const count = cards.length + sliders.find(text);
  part("matches").textContent = text && `${count || "none"} found`;
  return cards;
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

findField.addEventListener("input", () => {
  const [best] = markMatches();
  if (best) graph.reveal(best);
});
findField.addEventListener("keydown", (event) => {
  const [best] = event.key === "Enter" ? markMatches() : [];
  if (!best) return;
  event.preventDefault(); // Or the key would go on to press the state that gets the focus.
  findField.value = "";
  markMatches();
  graph.visit(best.node.name);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === findField) return;
  event.preventDefault();
  findField.focus();
  findField.select();
});
part("clear").onclick = () => {
  findings.states.clear();
  change();
};
part("restore").onclick = () => {
  findings.constants.clear();
  change();
};
part("theme").onclick = toggleTheme;
poll();

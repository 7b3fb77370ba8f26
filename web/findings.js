/** What the user has said on the page, and how the server is asked about it. */
/** @import { ModelNode, Outline, Reply } from "./types.js" */

export class Findings {
  /** The state or number at which a node is observed or, if it is a decision, fixed.
   * @type {Map<string, string>} */
  states = new Map();
  /** @type {Map<string, number>} */
  constants = new Map();

  copy() {
    const copy = new Findings();
    copy.states = new Map(this.states);
    copy.constants = new Map(this.constants);
    return copy;
  }

  /** @param {string} name @param {string} state */
  with(name, state) {
    const copy = this.copy();
    copy.states.set(name, state);
    return copy;
  }

  /** Forgets what no longer fits a model. @param {Outline} outline */
  keepWithin(outline) {
    for (const [name, state] of this.states) {
      const node = outline.nodes.find((each) => each.name === name && !each.is_objective);
      const fits = node?.states.length
        ? node.states.some((each) => String(each) === state)
        : node && Number.isFinite(Number(state));
      if (!fits) this.states.delete(name);
    }
  }

  /**
   * As src/commands/serve/findings.h reads it.
   * @param {ModelNode[]} nodes Those whose states are wanted.
   */
  form(nodes) {
    const pairs = [...this.constants].map(([name, value]) => ["set", name, String(value)]);
    for (const { name, role, is_objective } of nodes) {
      const state = is_objective ? undefined : this.states.get(name);
      if (state !== undefined) pairs.push([role === "decision" ? "do" : "given", name, state]);
    }
    return pairs.map(([kind, name, is]) => new URLSearchParams({ [kind]: name, is })).join("&");
  }
}

/**
 * Rejects once the signal is aborted, so an answer that has been overtaken is never seen.
 * @template T
 * @param {string} subject @param {string} [form] @param {AbortSignal} [signal]
 * @returns {Promise<Reply<T>>}
 */
export async function ask(subject, form = "", signal) {
  const response = await fetch(`api/${subject}`, { method: "POST", body: form, signal });
  const text = await response.text();
  signal?.throwIfAborted();
  if (response.ok) return JSON.parse(text);
  return { about: { error: { message: text, file: "", line: 0, column: 0, excerpt: "", caret: 0 } } };
}

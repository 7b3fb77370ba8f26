/**
 * What the server sends. Outline and Layout come from src/commands/serve/outline.c; Beliefs,
 * Solution and Information are what `query`, `solve` and `voi` print with --json.
 *
 * @typedef {{message: string, file: string, line: number, column: number, excerpt: string,
 *   caret: number}} Fault
 * @typedef {{revision: number, compilations: number, fault?: Fault}} Status
 *
 * @typedef {object} ModelNode
 * @property {string} name
 * @property {"chance" | "decision" | "utility" | "formula"} role
 * @property {(string | number)[]} states Empty for a number that is shown by a summary.
 * @property {boolean} is_objective
 * @property {boolean} is_condition Its states, 0 and 1, are false and true.
 * @property {boolean} is_fixed By --do on the command line.
 * @property {boolean} is_guarded Its last state means that the decision is not made.
 *
 * @typedef {{name: string, value: number}} Constant
 * @typedef {{name: string, has_objective: boolean, nodes: ModelNode[], constants: Constant[],
 *   left_out: string[]}} Outline Long families of formulas are left out of its nodes.
 *
 * @typedef {{x: number, y: number}} Spot
 * @typedef {Spot & {width: number, height: number}} Box Its spot is its centre.
 * @typedef {{width: number, height: number, boxes: Box[],
 *   arrows: {from: number, to: number, path: Spot[]}[]}} Layout
 *
 * @typedef {object} Belief
 * @property {number} [probability] Of a condition.
 * @property {number} [probability_se]
 * @property {Record<string, number>} [probabilities]
 * @property {Record<string, number>} [probabilities_se]
 * @property {number | null} [mean]
 * @property {number | null} [mean_se]
 * @property {number | null} [sd]
 * @property {number | null} [median]
 * @property {Record<string, number | null>} [quantiles]
 * @typedef {{method: string, draws?: number, results: Record<string, Belief>,
 *   notes?: string[]}} Beliefs
 *
 * @typedef {{value: number, value_se?: number}} Worth
 * @typedef {string | number | {from: number | null, to: number | null}} Known
 * @typedef {Worth & {when: Record<string, Known>, choose: string | number,
 *   probability: number}} Rule
 * @typedef {Worth & {method: string, draws?: number, best?: string | number,
 *   options?: Record<string, Worth>, tied?: (string | number)[],
 *   strategy: Record<string, Rule[]>, risk_profile: Belief, notes?: string[]}} Solution
 * @typedef {{evpi?: number | null, evpi_se?: number,
 *   information: Record<string, Worth>}} Information
 */

/**
 * @template T
 * @typedef {{about: {headline?: string | null, error?: Fault}, answer?: T}} Reply
 */

export {};

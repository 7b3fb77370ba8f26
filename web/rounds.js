/**
 * Keeps the answers up with the user, one round of questions at a time.
 *
 * A change aborts the round under way. But while a slider is dragged that would leave nothing ever
 * shown, so a young round may first finish its quick part.
 */

const PATIENCE = 250; // Milliseconds.

/**
 * @typedef {object} Round
 * @property {AbortSignal} signal
 * @property {() => boolean} isCurrent Nothing has changed since it began.
 * @property {() => void} giveWay Called when the quick part is done.
 */

export class Rounds {
  #controller = new AbortController();
  #isOutdated = false;
  #isSheltered = false;
  #timer = 0;
  #play;

  /** @param {(round: Round) => Promise<void>} play */
  constructor(play) {
    this.#play = play;
  }

  request() {
    this.#isOutdated = true;
    if (!this.#isSheltered) this.#begin();
  }

  #giveWay() {
    clearTimeout(this.#timer);
    this.#isSheltered = false;
    if (this.#isOutdated) this.#begin();
  }

  #begin() {
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    this.#isOutdated = false;
    this.#isSheltered = true;
    this.#timer = setTimeout(() => this.#giveWay(), PATIENCE);
    this.#play({
      signal,
      isCurrent: () => !signal.aborted && !this.#isOutdated,
      giveWay: () => signal.aborted || this.#giveWay(),
    }).catch((error) => signal.aborted || reportError(error));
  }
}

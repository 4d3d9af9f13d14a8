import { sleep, untilVisible } from "./waiting.js";

const INTERVAL_MS = 2000;
const MIN_REST_MS = 300;
// Resting several times as long as a load took keeps a costly search from hogging Redis.
const REST_PER_WORK = 5;

/** Loads a view again and again while its tab is visible, since only expiries have events. */
export class Poller {
  #load;
  #fail;
  #run = new AbortController();
  #wake = () => {};

  /**
   * @param {(signal: AbortSignal) => Promise<void>} load
   * @param {(error: unknown) => void} fail
   */
  constructor(load, fail) {
    this.#load = load;
    this.#fail = fail;
  }

  /** Loads at once, dropping a load that is under way. */
  restart() {
    this.stop();
    this.#run = new AbortController();
    this.#repeat(this.#run.signal);
  }

  /** Loads as soon as the rest is over, however often it is called. */
  hurry() {
    this.#wake();
  }

  stop() {
    this.#run.abort();
  }

  /** @param {AbortSignal} signal */
  async #repeat(signal) {
    while (!signal.aborted) {
      const hurried = new Promise((resolve) => (this.#wake = () => resolve(undefined)));
      const began = performance.now();
      try {
        await this.#load(signal);
        await sleep(Math.max(MIN_REST_MS, (performance.now() - began) * REST_PER_WORK));
      } catch (error) {
        if (!signal.aborted) this.#fail(error);
      }
      await Promise.race([hurried, sleep(INTERVAL_MS)]);
      await untilVisible();
    }
  }
}

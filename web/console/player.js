// Where a replay stands. It holds one part of the recording at a time, and fetches another when it
// is moved past either end. It fires "change" whenever it moves.

import { complain } from "../ui/toast.js";

const PICTURE_MS = 650;
const PART_STEPS = 5000;

export class Player extends EventTarget {
  /**
   * The present part.
   * @type {Step[]}
   */
  steps = [];
  position = 0;
  /** @type {"before" | "after"} */
  when = "after";
  isPlaying = false;
  /** The index of the oldest step that is kept. */
  firstIndex = 0;
  /** The index after the newest step. It is kept up to date from outside, with `grow`. */
  endIndex = 0;
  /** The index that the present part was fetched from. */
  #from = 0;
  #timer = 0;
  #moves = 0;

  /**
   * @param {import("./fleet.js").Context} context
   * @param {string} path the recording's
   */
  constructor(context, path) {
    super();
    this.context = context;
    this.path = path;
    context.signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  get step() {
    return this.steps[this.position];
  }

  get hasEarlier() {
    return this.#from > this.firstIndex;
  }

  get hasLater() {
    const last = this.steps[this.steps.length - 1];
    return last.index + (last.details?.steps ?? 1) < this.endIndex;
  }

  /**
   * @param {number} most
   * @param {import("./api.js").Query} query
   * @returns {Promise<Page<Step>>}
   */
  fetch(most, query) {
    const { api, signal } = this.context;
    return api.some(most, `${this.path}/steps`, { ...query, damaged: "skip" }, signal);
  }

  /** Fetches the first part. Until that has a step, nothing else here may be used. */
  async start() {
    this.steps = (await this.fetch(PART_STEPS, {})).items;
    this.firstIndex = this.#from = this.steps[0]?.index ?? 0;
  }

  /** @param {number} endIndex */
  grow(endIndex) {
    if (endIndex !== this.endIndex) {
      this.endIndex = endIndex;
      this.dispatchEvent(new Event("grow"));
    }
  }

  /**
   * It is also called at once.
   * @param {() => void} listener
   */
  onChange(listener) {
    this.addEventListener("change", listener);
    listener();
  }

  /**
   * Within the present part.
   * @param {number} position
   * @param {Player["when"]} [when]
   */
  seek(position, when = this.when) {
    this.#move(Math.max(0, Math.min(position, this.steps.length - 1)), when, false);
  }

  /**
   * To the step with this index, or the next that is kept, in any part.
   * @param {number} index
   */
  async jump(index, when = this.when, isPlaying = false) {
    if (index >= this.#from && index <= this.steps[this.steps.length - 1].index) {
      this.#move(this.#positionOf(index), when, isPlaying);
      return;
    }
    const from = index - ((index - this.firstIndex) % PART_STEPS);
    if (await this.#open(from)) {
      const position = this.#positionOf(index);
      // The steps from `index` on may all have been lost, and then play must not go round.
      this.#move(position, when, isPlaying && this.steps[position].index >= index);
    }
  }

  async forward(when = this.when, isPlaying = false) {
    if (this.position < this.steps.length - 1) {
      this.#move(this.position + 1, when, isPlaying);
    } else if (this.hasLater) {
      await this.jump(this.step.index + (this.step.details?.steps ?? 1), when, isPlaying);
    }
  }

  async back() {
    const { index } = this.step;
    if (this.position > 0) {
      this.seek(this.position - 1);
    } else if (
      this.hasEarlier &&
      (await this.#open(Math.max(this.firstIndex, this.#from - PART_STEPS)))
    ) {
      this.seek(this.steps.findLastIndex((step) => step.index < index));
    }
  }

  async toggle() {
    if (this.isPlaying) {
      this.seek(this.position);
    } else {
      await this.jump(this.#isAtLastStep ? this.firstIndex : this.step.index, "before", true);
    }
  }

  /** The present picture is on the screen. Play waits for that, so a slow link skips nothing. */
  shown() {
    clearTimeout(this.#timer);
    if (this.isPlaying && !this.context.signal.aborted) {
      this.#timer = setTimeout(() => this.#advance(), PICTURE_MS);
    }
  }

  get #isAtLastStep() {
    return this.position === this.steps.length - 1 && !this.hasLater;
  }

  /** @param {number} index */
  #positionOf(index) {
    const position = this.steps.findIndex((step) => step.index >= index);
    return position < 0 ? this.steps.length - 1 : position;
  }

  /**
   * False if there is no step from there on, or the player was moved meanwhile.
   * @param {number} from
   */
  async #open(from) {
    this.seek(this.position);
    const moves = this.#moves;
    const { items } = await this.fetch(PART_STEPS, { cursor: from });
    if (moves !== this.#moves || items.length === 0) {
      return false;
    }
    [this.steps, this.#from] = [items, from];
    return true;
  }

  #advance() {
    if (this.when === "before") {
      this.#move(this.position, "after", !this.#isAtLastStep);
    } else {
      this.forward("before", true).catch((error) => this.context.signal.aborted || complain(error));
    }
  }

  /**
   * @param {number} position
   * @param {Player["when"]} when
   * @param {boolean} isPlaying
   */
  #move(position, when, isPlaying) {
    clearTimeout(this.#timer);
    this.#moves++;
    Object.assign(this, { position, when, isPlaying });
    this.dispatchEvent(new Event("change"));
  }
}

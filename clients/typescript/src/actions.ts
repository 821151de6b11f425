// All that a desktop does over its socket, for which a pre-signed URL is enough.

import { closed, fromJson } from "./error.js";
import { Backlog, type Feed } from "./feed.js";
import type { Link } from "./link.js";
import { outwait } from "./patience.js";
import type { Frame, Patch } from "./picture.js";
import { randomHex } from "./platform.js";
import type {
  ActOptions,
  Button,
  Cancellable,
  DesktopEvent,
  Format,
  GuestWindow,
  Observe,
  Point,
  Region,
  Reply,
  Result,
  ScreenElement,
  ScreenElements,
  ScreenText,
  Selector,
  Size,
  TextBox,
} from "./values.js";

interface Holding {
  /** Keys that are down meanwhile, as in "ctrl+shift". */
  hold?: string;
}

export interface Waiting extends Cancellable {
  /** After this long (30 s) it fails with the code `timeout`. */
  timeoutMs?: number;
}

interface Reading {
  region?: Region;
  language?: string;
}

interface Search extends Reading, Waiting {
  /** Whether case and accents count. */
  exact?: boolean;
}

interface Field {
  /** It is clicked first. */
  element?: Selector;
  /** Empties the field first. */
  clear?: boolean;
}

/** Puts the options into the action, under the service's names. */
function waiting(action: object, { timeoutMs, signal, ...fields }: Waiting) {
  return [{ ...fields, ...action, timeout_ms: timeoutMs }, signal] as const;
}

function lookOf({ format = "png", settle = true, quietMs, timeoutMs, ...rest }: Observe): object {
  return { ...rest, format, settle, quiet_ms: quietMs, timeout_ms: timeoutMs };
}

export class Actions {
  /** If set, pictures are scaled to this width and height, and coordinates are in their pixels. */
  size?: Size;
  readonly #link: Link;
  readonly #feeds = new Set<Feed<unknown>>();
  #batches = 0;
  #isClosed = false;

  /** @internal */
  constructor(link: Link, size?: Size) {
    this.#link = link;
    this.size = size;
  }

  /** Runs a batch, as a model emitted it. */
  act(
    actions: readonly (object | string)[],
    options: ActOptions & { observe: object | true },
  ): Promise<Reply & { frame: Frame }>;
  act(actions: readonly (object | string)[], options?: ActOptions): Promise<Reply>;
  async act(actions: readonly (object | string)[], options: ActOptions = {}): Promise<Reply> {
    // Unknown options go along, so that the service refuses a misspelt one.
    const { observe: look, signal, idempotencyKey = randomHex(16), ...rest } = options;
    const observe = look && lookOf(look === true ? {} : look);
    const reply = await this.#request({ ...rest, actions, observe }, idempotencyKey, signal);
    if (observe && !reply.frame) {
      // A service that has restarted knows the outcome, but has lost its picture.
      const again = await this.#request({ observe }, undefined, signal);
      return { ...again, results: reply.results, replayed: reply.replayed };
    }
    return reply;
  }

  async screenshot({ signal, ...look }: Observe & Cancellable = {}): Promise<Frame> {
    return (await this.#request({ observe: lookOf(look) }, undefined, signal)).frame as Frame;
  }

  async click(
    x: number,
    y: number,
    { button, count, hold }: { button?: Button; count?: number } & Holding = {},
  ): Promise<void> {
    await this.#do({ action: "click", coordinate: [x, y], button, count, text: hold });
  }

  async move(x: number, y: number): Promise<void> {
    await this.#do({ action: "mouse_move", coordinate: [x, y] });
  }

  /** Presses the left button at the first point, and lets go at the last. */
  async drag(path: readonly Point[], { hold }: Holding = {}): Promise<void> {
    await this.#do({ action: "left_click_drag", path, text: hold });
  }

  async scroll(
    x: number,
    y: number,
    direction: "up" | "down" | "left" | "right",
    notches = 3,
    { hold }: Holding = {},
  ): Promise<void> {
    const wheel = { scroll_direction: direction, scroll_amount: notches };
    await this.#do({ action: "scroll", coordinate: [x, y], ...wheel, text: hold });
  }

  /** Types any Unicode. A line break is Return. */
  async type(text: string, { signal, ...field }: Field & Cancellable = {}): Promise<void> {
    await this.#do({ ...field, action: "type", text }, signal);
  }

  /** Presses a key, a chord or several: "Enter", "ctrl+s", "ctrl+a Delete". */
  async key(keys: string, { repeat }: { repeat?: number } = {}): Promise<void> {
    await this.#do({ action: "key", text: keys, repeat });
  }

  /** Types one of the identity's secrets, which never reaches this program. */
  async typeSecret(name: string, field: Field = {}): Promise<void> {
    await this.#do({ ...field, action: "type_secret", name });
  }

  async readText({ region, language }: Reading = {}): Promise<ScreenText> {
    const { text, words } = await this.#look({ action: "read_text", region, language });
    return { text, words } as ScreenText;
  }

  /** Gives the places that show it. */
  async waitForText(text: string, options: Search & { vanish?: boolean } = {}): Promise<TextBox[]> {
    const result = await this.#look(...waiting({ action: "wait_for_text", text }, options));
    return (result.matches ?? []) as TextBox[];
  }

  /** Waits for the text, clicks it, and gives the point. Several places are `ambiguous`. */
  async clickText(
    text: string,
    options: Search & { occurrence?: number; offset?: Point; button?: Button; count?: number } = {},
  ): Promise<Point> {
    return (await this.#do(...waiting({ action: "click_text", text }, options))).coordinate as Point;
  }

  /** What is on the screen, or the matches and all inside them. With `marks`, it adds a picture
   * into which the ids are drawn. */
  async readElements(
    selector: Selector = {},
    options: Waiting & { region?: Region; marks?: boolean } = {},
  ): Promise<ScreenElements> {
    const action = { ...selector, action: "read_elements" };
    const { elements, truncated, frame } = await this.#look(...waiting(action, options));
    return { elements, truncated, frame } as ScreenElements;
  }

  /** Gives the matches. */
  async waitForElement(
    selector: Selector,
    options: Waiting & { vanish?: boolean; region?: Region } = {},
  ): Promise<ScreenElement[]> {
    const action = { ...selector, action: "wait_for_element" };
    return ((await this.#look(...waiting(action, options))).elements ?? []) as ScreenElement[];
  }

  /** Waits for the element, clicks it, and gives it. Several matches are `ambiguous`. */
  async clickElement(
    selector: Selector,
    options: Waiting & { button?: Button; count?: number; region?: Region } = {},
  ): Promise<ScreenElement> {
    const action = { ...selector, action: "click_element" };
    return (await this.#do(...waiting(action, options))).element as ScreenElement;
  }

  /** Opens a URL, a file or a program, and gives its window once that is there. */
  async open(target: string, options: Waiting = {}): Promise<GuestWindow> {
    return (await this.#do(...waiting({ action: "open", target }, options))).window as GuestWindow;
  }

  /** Bottom first. */
  async listWindows(): Promise<GuestWindow[]> {
    return (await this.#look({ action: "list_windows" })).windows as GuestWindow[];
  }

  /** Takes an id, a title, or a part of one. */
  async focusWindow(window: number | string): Promise<void> {
    const field = typeof window === "string" ? "title" : "id";
    await this.#do({ action: "focus_window", [field]: window });
  }

  /** Gives the answer, or null if a person took over and handed back without one. */
  async askHuman(message: string, { timeoutMs, signal }: Waiting = {}): Promise<string | null> {
    const result = await this.#do({ action: "ask_human", message, timeout_ms: timeoutMs }, signal);
    return (result.answer as string | undefined) ?? null;
  }

  /** What happens from now on. A `hello` comes first, and again after any gap. */
  async events(): Promise<Feed<DesktopEvent>> {
    return this.#watch({ ping: 1 }, (event) => event as DesktopEvent);
  }

  /** The whole screen, then the rectangles that change. After any gap it is whole again. */
  async stream(
    options: { fps?: number; format?: Format; quality?: number; cursor?: boolean } = {},
  ): Promise<Feed<Patch>> {
    const wish = { stream: options, size: this.size };
    return this.#watch(wish, (event) => event.frame as Patch | undefined);
  }

  protected hangUp(): void {
    this.#isClosed = true;
    this.#link.close();
    this.#feeds.forEach((feed) => feed.close());
  }

  #watch<T>(wish: object, pick: (event: Record<string, unknown>) => T | undefined) {
    if (this.#isClosed) {
      throw closed();
    }
    return new Backlog(this.#link, pick, this.#feeds).open(wish);
  }

  async #do(action: object, signal?: AbortSignal): Promise<Result> {
    return (await this.act([action], { signal })).results[0] as Result;
  }

  async #look(action: object, signal?: AbortSignal): Promise<Result> {
    return (await this.#request({ actions: [action] }, undefined, signal)).results[0] as Result;
  }

  /** After a wait for the rate, it is sent again only if that cannot change the order. */
  async #request(fields: object, key?: string, signal?: AbortSignal): Promise<Reply> {
    const message = { ...fields, size: this.size };
    const number = key ? ++this.#batches : this.#batches;
    for (;;) {
      const reply = await this.#link.request(message, key, signal);
      const { error, results = [], frame, replayed = false, elements, truncated } = reply;
      if (!error) {
        return { results, frame, replayed, ...(elements && { elements, truncated }) };
      }
      const picture = frame ?? results.find((result) => !result.ok)?.frame;
      const failure = fromJson(error, { results, frame: picture });
      if (results.length > 0 || !(await outwait(failure)) || number !== this.#batches) {
        throw failure;
      }
    }
  }
}

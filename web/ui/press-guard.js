// No control takes a press that was meant for what stood in its place a moment before. This holds
// for the whole page, whatever made the change: a redraw, a list that moved, or a dialog.

const CONTROLS = "button, a[href], summary, [type=checkbox], [type=radio], [data-control]";
/** The usual limit of a double click. */
const HOLD_MS = 500;
/** A pointer that has moved further than this was aimed anew. */
const SLACK_PIXELS = 16;

/** @typedef {{control: Element | null, meaning: string | null | undefined}} Aim */

/** @type {Map<Element, () => void>} */
const releases = new Map();
/** @type {{x: number, y: number} | null} */
let point = null;
let heldAt = { x: 0, y: 0 };
let underPointer = aimAt(null);
let lastPress = { ...aimAt(null), x: 0, y: 0 };
let isIgnoringPress = false;
let frame = 0;
/** @type {EventTarget | null} */
let keyTarget = null;

/**
 * @param {EventTarget | null} target
 * @returns {Aim}
 */
function aimAt(target) {
  const control = target instanceof Element ? target.closest(CONTROLS) : null;
  return { control, meaning: control && meaningOf(control) };
}

/** @param {Element} control */
export function meaningOf(control) {
  return control.getAttribute("href") ?? control.ariaLabel ?? control.textContent;
}

/**
 * @param {Aim} one
 * @param {Aim} other
 */
const isSame = (one, other) => one.control === other.control && one.meaning === other.meaning;

/**
 * Makes `control` take no press for a moment.
 * @param {Element} control
 */
export function holdBack(control) {
  releases.get(control)?.();
  const wasEnabled = !control.ariaDisabled;
  const release = () => {
    clearTimeout(timer);
    releases.delete(control);
    control.ariaDisabled = wasEnabled ? null : control.ariaDisabled;
  };
  const timer = setTimeout(release, HOLD_MS);
  releases.set(control, release);
  control.ariaDisabled = "true";
}

/** @param {Aim} aim */
const isHeld = ({ control }) => control !== null && releases.has(control);

const look = () => aimAt(point && document.elementFromPoint(point.x, point.y));

function noticeChanges() {
  if (frame && point) {
    const now = look();
    if (now.control && !isSame(now, underPointer)) {
      holdBack(now.control);
      heldAt = point;
    }
    underPointer = now;
  }
  cancelAnimationFrame(frame);
  frame = 0;
}

/** @param {PointerEvent} event */
function follow(event) {
  noticeChanges();
  point = { x: event.clientX, y: event.clientY };
  const { control } = underPointer;
  if (control && Math.hypot(point.x - heldAt.x, point.y - heldAt.y) > SLACK_PIXELS) {
    releases.get(control)?.();
  }
  underPointer = aimAt(event.target);
}

/**
 * Nor does the press move the focus.
 * @param {Event} event
 */
function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

/**
 * @template {keyof WindowEventMap} Type
 * @param {Type} type
 * @param {(event: WindowEventMap[Type]) => void} listener
 */
const intercept = (type, listener) => addEventListener(type, listener, { capture: true });

new MutationObserver(() => (frame ||= requestAnimationFrame(noticeChanges))).observe(document, {
  subtree: true,
  childList: true,
  characterData: true,
  attributeFilter: ["hidden", "open", "class", "href", "aria-label"],
});

intercept("scroll", () => frame || (underPointer = look()));
intercept("pointermove", follow);
intercept("pointerdown", (event) => {
  follow(event);
  isIgnoringPress = isHeld(underPointer);
  if (isIgnoringPress) {
    event.stopPropagation();
  }
});
intercept("mousedown", (event) => {
  // However slow a double click is, its second half is void if the first one's control has gone.
  if (event.detail > 1 && lastPress.control) {
    const there = aimAt(document.elementFromPoint(lastPress.x, lastPress.y));
    isIgnoringPress ||= !isSame(there, lastPress);
  }
  if (isIgnoringPress) {
    ignore(event);
  } else {
    lastPress = { ...aimAt(event.target), x: event.clientX, y: event.clientY };
  }
});
intercept("click", (event) => {
  const isByPointer = event.detail > 0;
  if ((isByPointer && isIgnoringPress) || isHeld(aimAt(event.target))) {
    ignore(event);
  }
});
// A key that is still down does not go on into whatever has been given the focus.
intercept("keydown", (event) => {
  if (!event.repeat) {
    keyTarget = event.target;
  } else if (["Enter", " "].includes(event.key) && event.target !== keyTarget) {
    ignore(event);
  }
});

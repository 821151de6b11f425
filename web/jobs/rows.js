// A run's rows: what became of each, and the decisions on those that are open.

import { command, listCard } from "../console/cards.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { date, listed, plural, sentence } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { badge, button, notice } from "../ui/widgets.js";
import { stateFilter } from "./page.js";
import { ROW_STATES, rowBadge, valueList } from "./words.js";

/** @typedef {import("../console/fleet.js").Context} Context */

const MAX_FACTS_CHARACTERS = 160;

/** @type {[value: string, label: string, hint: string][]} */
const DECISIONS = [
  ["done", "Mark as done", "The program has it."],
  ["retry", "Key again", "The program does not have it. It is keyed when you resume the run."],
  ["skip", "Skip", "It is left out."],
];

/** No decision is chosen beforehand, so Enter alone decides nothing. */
function decisionField() {
  const choices = DECISIONS.map(([value, label, hint]) =>
    h(
      "label.choice",
      {},
      h("input", { type: "radio", name: "decision", value, required: true }),
      h("span", {}, label, h("small", {}, ` ${hint}`)),
    ),
  );
  return h("fieldset.choices", {}, h("legend", {}, "Look in the program, and decide"), ...choices);
}

/**
 * @param {Context} context
 * @param {Jobs.Run} run
 * @param {HTMLElement} chosen a `decisionField`
 * @param {{rows: number[]} | {all_held: true}} which
 */
async function decide({ api }, run, chosen, which) {
  const decision = chosen.querySelector(":checked")?.getAttribute("value");
  await api.post(`runs/${run.id}/decisions`, { decision, ...which });
  toast(decision === "retry" ? "Decided. Resume the run to have it keyed." : "Decided.");
}

/**
 * The screen as the row left it, if that was kept.
 * @param {Context} context
 * @param {Jobs.Run} run
 * @param {Jobs.Row} row
 */
function picture({ api, signal }, run, { number, has_picture, recording }) {
  const step = api.may("recordings", run) ? recording?.last_step : null;
  const loading = has_picture
    ? api.blob(`runs/${run.id}/picture`, { row: number }, signal)
    : typeof step === "number" && api.blob(`recordings/${recording?.id}/picture`, { step }, signal);
  if (!loading) {
    return null;
  }
  const element = h("div.row-picture", {}, notice("spinner", "Loading…"));
  loading.then(
    (blob) => {
      const src = URL.createObjectURL(blob);
      const image = h("img", { src, alt: "The screen at the end of this row" });
      image.onload = image.onerror = () => URL.revokeObjectURL(src);
      fill(element, image);
    },
    (error) => fill(element, notice("alert", "No picture", sentence(error))),
  );
  return element;
}

/**
 * A rejection's reason is the flow's own text.
 * @param {Jobs.Row} row
 */
const reasonOf = ({ state, reason }) =>
  reason && (state === "rejected" ? reason : sentence(reason));

/** @param {Jobs.Row} row */
const titleOf = ({ line, key }) => `Line ${line}: ${key}`;

/**
 * @param {Context} context
 * @param {Jobs.Run} run
 */
const mayDecide = ({ api }, run) => api.may("act", run) && run.state !== "running";

/**
 * It opens a tab of its own, so that a decision can wait in this one.
 * @param {string} label
 * @param {string} href
 */
const tabLink = (label, href) => h("a.button", { href, target: "_blank" }, label);

/** @param {Jobs.Row} row */
const isOpen = ({ state, superseded }) => !superseded && (state === "held" || state === "failed");

/**
 * @param {Context} context
 * @param {Jobs.Run} run
 * @param {Jobs.Row} row
 */
function openRowDialog(context, run, row) {
  const { api, fleet, signal } = context;
  const { recording, changed_at } = row;
  const desktop = fleet.find(row.desktop);
  const chosen = isOpen(row) && mayDecide(context, run) && decisionField();
  const links = [
    recording &&
      api.may("recordings", run) &&
      tabLink("Replay", `#/recordings/${recording.id}?step=${recording.first_step}`),
    desktop && tabLink("Open the desktop", `#/desktops/${desktop.id}`),
  ];
  const facts = listed(changed_at && date(changed_at), desktop && `on ${desktop.name}`);
  openDialog({
    title: titleOf(row),
    body: [
      h("p.summary", {}, rowBadge(row), facts),
      row.reason && h("p", {}, reasonOf(row)),
      picture(context, run, row),
      links.some(Boolean) && h("div.buttons", {}, ...links),
      valueList({ ...row.values, ...row.read }),
      ...(row.lines ?? []).map(valueList),
      chosen,
    ],
    isWide: true,
    signal,
    verb: "Decide",
    submit: chosen ? () => decide(context, run, chosen, { rows: [row.number] }) : undefined,
  });
}

/**
 * @param {Context} context
 * @param {Jobs.Run} run
 */
function openAllHeldDialog(context, run) {
  const chosen = decisionField();
  openDialog({
    title: `Decide on ${plural(run.counts.held, "held row")}`,
    body: [h("p", {}, "It holds for all of them, but a row that looks like a total is skipped."), chosen],
    verb: "Decide",
    submit: () => decide(context, run, chosen, { all_held: true }),
  });
}

/**
 * Call `update` whenever the run has changed.
 * @param {Context} context
 * @param {() => Jobs.Run} current
 */
export function rowsCard(context, current) {
  /** @type {Map<number, Jobs.Row>} */
  let latest = new Map();
  /** @param {Jobs.Row} row */
  function listedRow(row) {
    const values = Object.entries({ ...row.read, ...row.values }).map((pair) => pair.join(" "));
    const facts = (row.reason ? reasonOf(row) : listed(...values)) ?? "";
    const start = facts.slice(0, MAX_FACTS_CHARACTERS);
    const verb = isOpen(row) && mayDecide(context, current()) ? "Decide" : "Show";
    const open = () => openRowDialog(context, current(), latest.get(row.number) ?? row);
    return {
      id: String(row.number),
      title: titleOf(row),
      badges: [rowBadge(row), row.superseded && badge("stopped", "A later run has it")],
      facts: [facts.length > MAX_FACTS_CHARACTERS ? `${start}…` : facts],
      commands: [command(verb, titleOf(row), open)],
    };
  }
  const filter = stateFilter("Rows to show", ROW_STATES, () => reload());
  const all = button("Decide all held", null, () => openAllHeldDialog(context, current()));
  const { element, reload } = listCard(context, {
    title: "Rows",
    buttons: [all, filter],
    kinds: ["jobs"],
    empty: "There is no row to show.",
    isPaged: true,
    load: async (signal, most) => {
      const path = `runs/${current().id}/rows`;
      /** @type {Page<Jobs.Row>} */
      const { items } = await context.api.some(most, path, { state: filter.value }, signal);
      latest = new Map(items.map((row) => [row.number, row]));
      return items.map(listedRow);
    },
  });
  let { state } = current();
  function update() {
    all.hidden = current().counts.held < 2 || !mayDecide(context, current());
    if (state !== current().state) {
      state = current().state;
      reload(); // the rows' buttons depend on it
    }
  }
  return { element, update };
}

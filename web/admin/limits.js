// An identity's quota, its running time and its rate of actions.

import { command, figure, figuresCard } from "../console/cards.js";
import { field, openDialog, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { bytes, date, plural } from "../ui/format.js";
import { checkbox } from "../ui/forms.js";
import { toast } from "../ui/toast.js";

/** @typedef {import("../console/fleet.js").Context} Context */

const GIB = 2 ** 30;
const HOUR_S = 3600;
const MAX_TYPED = 1e6; // in GiB, this still gives an exact number of bytes

/** @type {[Admin.Amount, string][]} */
const AMOUNTS = [
  ["desktops", "Desktops"],
  ["memory_bytes", "Memory"],
  ["disk_bytes", "Disk"],
  ["snapshots", "Snapshots"],
  ["snapshot_bytes", "Size of snapshots"],
];

/** @type {Record<string, string>} */
const PERIODS = {
  hour: "Each hour",
  day: "Each day",
  week: "Each week",
  month: "Each month",
  total: "Never",
};

/**
 * A number in multiples of `unit`. It reads as undefined unless it was edited, so that saving
 * neither rounds the other fields nor undoes another admin's change to them.
 * @param {string} label
 * @param {number | null} amount
 * @param {{unit?: number, blank?: string}} options `blank` is what 0 means, if not itself
 */
function amountField(label, amount, { unit = 1, blank }) {
  const value = blank && !amount ? "" : Number((Number(amount) / unit).toPrecision(7));
  const range = { min: 0, max: MAX_TYPED, step: unit === 1 ? 1 : "any", required: !blank };
  const input = h("input", { type: "number", value, ...range, placeholder: blank });
  const read = () =>
    input.value === input.defaultValue ? undefined : Math.ceil(Number(input.value) * unit);
  return { element: field(label, input), read };
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
async function openQuotaDialog({ api }, owner) {
  /** @type {Admin.Quota} */
  const quota = await api.get(`${owner.path}/quota`);
  const fields = AMOUNTS.map(([name, label]) => ({
    name,
    ...(name.endsWith("bytes")
      ? amountField(`${label}, in GiB`, quota[name], { unit: GIB, blank: "No limit" })
      : amountField(label, quota[name], {})),
  }));
  openDialog({
    title: `The quota of ${owner.name}`,
    body: [
      h("p", {}, "Past its memory or disk, desktops are suspended or paused. Nothing is deleted."),
      ...fields.map(({ element }) => element),
    ],
    verb: "Save",
    submit: async () => {
      const changes = Object.fromEntries(fields.map(({ name, read }) => [name, read()]));
      await api.put(`${owner.path}/quota`, changes);
      toast("The quota is saved.");
    },
  });
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
async function openLimitsDialog({ api }, owner) {
  /** @type {Admin.Limits} */
  const limits = await api.get(`${owner.path}/limits`);
  const blank = "No limit";
  const time = amountField("Running time, in hours", limits.running_time, { unit: HOUR_S, blank });
  const period = select(Object.entries(PERIODS));
  period.value = limits.period;
  const rate = amountField("Actions a minute", limits.actions_per_minute, { blank });
  const burst = amountField("Actions at once", limits.action_burst, { blank: "A minute's worth" });
  const reset = checkbox("Forget what it has used so far", false);
  openDialog({
    title: `The limits of ${owner.name}`,
    body: [time.element, field("It renews", period), rate.element, burst.element, reset.element],
    verb: "Save",
    submit: async () => {
      await api.put(`${owner.path}/limits`, {
        running_time: time.read(),
        period: period.value === limits.period ? undefined : period.value,
        actions_per_minute: rate.read(),
        action_burst: burst.read(),
        reset_used: reset.input.checked,
      });
      toast("The limits are saved.");
    },
  });
}

/** @param {Admin.Quota} quota */
const drawQuota = (quota) =>
  AMOUNTS.map(([name, label]) => {
    const [part, whole] = [quota.used[name], quota[name]];
    if (!name.endsWith("bytes")) {
      const counts = `${part.toLocaleString()} of ${whole.toLocaleString()}`;
      return figure(label, counts, { part, whole });
    }
    const value = whole ? `${bytes(part)} of ${bytes(whole)}` : bytes(part);
    return figure(label, value, { part, whole, note: !whole && "No limit" });
  });

/** @param {number} seconds */
function duration(seconds) {
  const [unit, name] = seconds >= HOUR_S ? [HOUR_S, "h"] : seconds >= 60 ? [60, "min"] : [1, "s"];
  return `${Number((seconds / unit).toFixed(1)).toLocaleString()}\u00a0${name}`;
}

/** @param {Admin.Limits} limits */
function drawLimits(limits) {
  const { running_time: whole, running_time_used: part, actions_per_minute: rate } = limits;
  const renewal = limits.renews_at ? `Renews ${date(limits.renews_at)}` : "Never renews";
  return [
    whole
      ? figure("Running time", `${duration(part)} of ${duration(whole)}`, {
          part,
          whole,
          note: renewal,
        })
      : figure("Running time", "No limit"),
    rate
      ? figure("Actions", `${rate.toLocaleString()} a minute`, {
          note: `${plural(limits.action_burst ?? rate, "action")} at once`,
        })
      : figure("Actions", "No limit"),
  ];
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
export const limitsCards = (context, owner) => [
  figuresCard(context, {
    title: "Quota",
    hint: "What it may hold.",
    buttons: [command("Change", "the quota", () => openQuotaDialog(context, owner))],
    kinds: ["identities", "desktops", "snapshots"],
    load: (signal) => context.api.get(`${owner.path}/quota`, {}, signal),
    draw: drawQuota,
  }),
  figuresCard(context, {
    title: "Limits",
    hint: "How long and how fast it may work, on all its desktops together.",
    buttons: [command("Change", "the limits", () => openLimitsDialog(context, owner))],
    kinds: ["identities", "desktops"],
    load: (signal) => context.api.get(`${owner.path}/limits`, {}, signal),
    draw: drawLimits,
  }),
];

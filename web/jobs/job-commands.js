// Storing a job, and starting a run of it.

import { field, openDialog, select } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { bytes, date, fullName } from "../ui/format.js";
import { askFirst, checkbox, checkedName, wordInput } from "../ui/forms.js";
import { toast } from "../ui/toast.js";

/** @typedef {import("../console/fleet.js").Context} Context */
/** @typedef {{identity: string, name: string}} Named */

const MAX_FLOW_BYTES = 2 ** 20;
const MAX_ROWS_BYTES = 64 * 2 ** 20;

/** @param {Named} job */
export const jobPath = ({ identity, name }) =>
  `identities/${encodeURIComponent(identity)}/jobs/${encodeURIComponent(name)}`;

/** @param {Named} job */
export const jobAddress = ({ identity, name }) => `#/jobs/${identity}/${name}`;

/**
 * @param {File} file
 * @param {number} maxBytes
 */
function contentOf(file, maxBytes) {
  if (file.size > maxBytes) {
    throw new Error(`${file.name} is larger than ${bytes(maxBytes)}`);
  }
  return file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed or moved since you chose it: choose it again`);
  });
}

/** @param {File} file */
async function textOf(file) {
  const content = await contentOf(file, MAX_FLOW_BYTES);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(content);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text`);
  }
}

/**
 * The files of a flow, and which of them includes the others.
 * @param {Jobs.Job} [old]
 */
function flowFields(old) {
  const chosen = () => [...(input.files ?? [])];
  const main = select([]);
  const mainField = field("Main flow", main);
  function change() {
    fill(main, ...chosen().map(({ name }) => h("option", { selected: name === old?.flow }, name)));
    mainField.hidden = chosen().length < 2;
  }
  const attributes = { type: "file", accept: ".yaml,.yml", multiple: true, required: !old, change };
  const input = h("input", attributes);
  change();

  async function read() {
    const files = await Promise.all(chosen().map(async (file) => [file.name, await textOf(file)]));
    return files.length > 0 ? { flow: main.value, files: Object.fromEntries(files) } : {};
  }
  const hint = `The flow, and all that it includes.${old ? " Choose none to keep them." : ""}`;
  return { elements: [field("Flow files", input, hint), mainField], read };
}

/**
 * A job's owner, and those of its desktops that the rows are spread over.
 * @param {Context} context
 * @param {Jobs.Job} [old]
 */
function desktopFields({ fleet }, old) {
  const all = fleet.desktops ?? [];
  const owners = old ? [old.identity] : [...new Set(all.map(({ identity }) => identity))].sort();
  if (owners.length === 0) {
    throw new Error("a job runs on a desktop: make one first");
  }
  const owner = select(owners.map((name) => [name, name]));
  const choices = h("fieldset.choices");
  /** @type {({name: string} & ReturnType<checkbox>)[]} */
  let boxes = [];
  function offer() {
    const own = all.filter(({ identity }) => identity === owner.value).map(({ name }) => name);
    const ticked = old?.desktops ?? own.slice(0, 1);
    boxes = [...new Set([...ticked, ...own])].map((name) => ({
      name,
      ...checkbox(name, ticked.includes(name)),
    }));
    fill(choices, h("legend", {}, "Desktops"), ...boxes.map(({ element }) => element));
  }
  owner.addEventListener("change", offer);
  offer();

  function read() {
    const desktops = boxes.filter(({ input }) => input.checked).map(({ name }) => name);
    if (desktops.length === 0) {
      throw new Error("tick at least one desktop");
    }
    return desktops;
  }
  return { owner, choices, read };
}

/**
 * @param {Context} context
 * @param {Jobs.Job} [old] the job to change
 */
export function openJobDialog(context, old) {
  const { api } = context;
  const name = wordInput({ maxlength: 64 });
  const flow = flowFields(old);
  const desktops = desktopFields(context, old);
  const schedule = wordInput({ required: false, value: old?.schedule ?? "", placeholder: "None" });
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zone = wordInput({ value: old?.time_zone ?? here, list: "time-zones" });
  const zones = Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }));

  async function submit() {
    const job = old ?? { identity: desktops.owner.value, name: checkedName(name.value) };
    const settings = {
      ...(await flow.read()),
      desktops: desktops.read(),
      schedule: schedule.value.trim() || null,
      time_zone: zone.value.trim(),
    };
    const others = old ? [] : await api.all("jobs", { identity: job.identity });
    if (others.some((other) => other.name === job.name)) {
      throw new Error(`there is a job ${fullName(job)} already`);
    }
    await (old ? api.patch(jobPath(job), settings) : api.put(jobPath(job), settings));
    toast(`The job ${fullName(job)} is stored.`);
    location.hash = jobAddress(job);
  }

  openDialog({
    title: old ? `Change ${fullName(old)}` : "New job",
    body: [
      !old && field("Owner", desktops.owner),
      !old && field("Name", name),
      ...flow.elements,
      desktops.choices,
      field("Schedule", schedule, "As for cron: 0 2 * * 1-5 is 02:00 on Monday to Friday."),
      field("Time zone", zone),
      h("datalist", { id: "time-zones" }, ...zones),
    ],
    verb: "Store",
    submit,
  });
}

/**
 * @param {Context} context
 * @param {Jobs.Job} job
 */
export function openStartDialog({ api }, job) {
  const rows = h("input", { type: "file", accept: ".csv,.xlsx", required: true });
  const sheet = h("input", { placeholder: "The one with the flow's columns" });
  const encoding = wordInput({ required: false, placeholder: "Unicode or Windows-1252" });
  const [sheetField, encodingField] = [field("Sheet", sheet), field("Encoding", encoding)];
  const change = () => {
    sheetField.hidden = !/\.xlsx$/i.test(rows.value);
    encodingField.hidden = !rows.value || !sheetField.hidden;
  };
  rows.addEventListener("change", change);
  change();
  const when = select([
    ["", "Now"],
    ["true", `On schedule, ${job.next_start_at && date(job.next_start_at)}`],
  ]);

  async function submit() {
    const file = rows.files?.[0];
    const query = {
      file_name: file?.name,
      scheduled: when.value,
      sheet: sheetField.hidden ? null : sheet.value,
      encoding: encodingField.hidden ? null : encoding.value.trim(),
    };
    const content = file && (await contentOf(file, MAX_ROWS_BYTES));
    const run = await api.upload(`${jobPath(job)}/runs`, query, content);
    location.hash = `#/jobs/${run.id}`;
  }

  const hint = "A CSV file or a workbook. All rows are checked first, and none is keyed twice.";
  const whenField = job.next_start_at && field("When", when);
  openDialog({
    title: `Start a run of ${fullName(job)}`,
    body: job.has_rows
      ? [field("Rows", rows, hint), sheetField, encodingField, whenField]
      : [h("p", {}, "This flow takes no rows. It starts now.")],
    verb: "Start",
    submit,
  });
}

/**
 * @param {Context} context
 * @param {Jobs.Job} job
 * @returns {(import("../ui/widgets.js").MenuItem | false)[]}
 */
export function jobCommands(context, job) {
  const { api } = context;
  const paused = !job.paused;
  const remove = () =>
    askFirst({
      title: `Delete the job ${fullName(job)}?`,
      text: "Its runs go too, and with them the record of which rows were keyed.",
      verb: "Delete",
      run: () => api.delete(jobPath(job)).then(() => (location.hash = "#/jobs")),
      done: "The job is deleted.",
    });
  return [
    { label: "Change", icon: "text", run: () => openJobDialog(context, job) },
    job.schedule !== null && {
      label: paused ? "Pause the schedule" : "Resume the schedule",
      icon: paused ? "pause" : "play",
      run: () => api.patch(jobPath(job), { paused }),
    },
    { label: "Delete", icon: "trash", danger: true, run: remove },
  ];
}

// The page of one run: its progress, its rows, and what it brought back.

import { command, listCard, pageTitle } from "../console/cards.js";
import { download } from "../console/download.js";
import { openDialog } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { bytes, capital, date, fullName, listed, plural, sentence } from "../ui/format.js";
import { askFirst, checkbox } from "../ui/forms.js";
import { backLink, button, menu } from "../ui/widgets.js";
import { jobAddress } from "./job-commands.js";
import { foldedText, followedPage } from "./page.js";
import { rowsCard } from "./rows.js";
import { isUnderWay, progressBar, runBadge, runFacts, tally, valueList } from "./words.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/** @param {Jobs.Run} run */
const jobOf = ({ identity, job }) => ({ identity, name: job });

/**
 * @param {Context} context
 * @param {Jobs.Run} run
 */
function openCancelDialog({ api }, run) {
  const force = checkbox("Stop at once", false, "The rows that are being keyed are then held.");
  openDialog({
    title: "Stop this run?",
    body: [
      h("p", {}, "It finishes the rows that it has begun. You can resume it later."),
      run.state === "running" && force.element,
    ],
    verb: "Stop the run",
    danger: true,
    submit: () => api.post(`runs/${run.id}/cancel`, { force: force.input.checked }),
  });
}

/**
 * @param {Context} context
 * @param {Jobs.Run} run
 */
function openResumeDialog({ api }, { id, counts }) {
  const failed = checkbox(`Also key the ${plural(counts.failed, "failed row")} again`, false);
  const batch = checkbox(
    "This file is a new batch",
    false,
    "Rows that were held as possible corrections of an earlier file's are then keyed.",
  );
  openDialog({
    title: "Resume this run?",
    body: [
      h("p", {}, "It keys the rows that are pending. No row that is done is keyed again."),
      counts.failed > 0 && failed.element,
      counts.held > 0 && batch.element,
    ],
    verb: "Resume",
    submit: () =>
      api.post(`runs/${id}/resume`, {
        retry_failed: failed.input.checked,
        new_batch: batch.input.checked,
      }),
  });
}

/**
 * @param {Context} context
 * @param {() => Jobs.Run} current
 */
function commands(context, current) {
  const { api } = context;
  const run = current();
  const path = `runs/${run.id}`;
  const stem = run.file_name?.replace(/\.\w+$/, "") ?? run.job;
  const formats = Object.entries({ xlsx: "Workbook (.xlsx)", csv: "CSV" }).map(
    ([format, label]) => ({
      label,
      run: () => download(api, `${path}/results`, { format }, `${stem}-results.${format}`),
    }),
  );
  const results = tally(run) && menu("Results", "download", () => formats, "plain");
  if (!api.may("act", run)) {
    return [results];
  }
  const remove = () =>
    askFirst({
      title: "Delete this run?",
      text:
        "Its file, results and pictures are lost, and so is the record that its rows were keyed: " +
        "a later run that has those rows keys them again.",
      verb: "Delete",
      run: async () => {
        await api.delete(path, { force: "true" });
        location.hash = jobAddress(jobOf(run));
      },
      done: "The run is deleted.",
    });
  if (isUnderWay(run)) {
    return [results, button("Stop", "pause", () => openCancelDialog(context, current()))];
  }
  return [
    results,
    run.state === "waiting"
      ? button("Start now", "play", () => api.post(`${path}/resume`))
      : !["done", "skipped"].includes(run.state) &&
        button("Resume", "play", () => openResumeDialog(context, current()), "primary"),
    button("Delete", "trash", remove, "bare"),
  ];
}

/** @param {Jobs.Run} run */
const progress = (run) => [
  h("p", {}, runBadge(run), h("strong", {}, tally(run))),
  progressBar(run),
  h("small", {}, capital(listed(runFacts(run), run.ended_at && `ended ${date(run.ended_at)}`))),
];

/**
 * It shows only while the run has fetched something.
 * @param {Context} context
 * @param {string} path the run's
 */
function filesCard(context, path) {
  const { api } = context;
  /** @param {Jobs.File} file */
  const row = ({ id, name, bytes: size }) => ({
    id,
    title: name,
    facts: [bytes(size)],
    commands: [command("Download", name, () => download(api, `${path}/file`, { file: id }, name))],
  });
  const { element } = listCard(context, {
    title: "Fetched files",
    kinds: ["jobs"],
    empty: "",
    isPaged: true,
    load: async (signal, most) => {
      const { items } = await api.some(most, `${path}/files`, {}, signal);
      return items.map(row);
    },
  });
  element.classList.add("optional");
  return element;
}

/**
 * @param {Context} context
 * @param {string} id
 */
export function runPage(context, id) {
  const path = `runs/${encodeURIComponent(id)}`;
  return followedPage(context, "run", path, (context, /** @type {() => Jobs.Run} */ current) => {
    const job = jobOf(current());
    const buttons = h("div.buttons");
    const standing = h("div.contents", { role: "status" });
    const outcome = h("div.contents");
    const log = h("pre");
    const summary = [h("div", {}, standing, outcome), foldedText("Log", log)];
    const rows = rowsCard(context, current);
    return {
      parts: [
        pageTitle(
          listed(fullName(job), current().file_name),
          backLink(jobAddress(job), "The job"),
          buttons,
        ),
        h("section.card.run", { "aria-label": "Progress" }, ...summary),
        rows.element,
        context.api.may("files", job) && filesCard(context, path),
      ],
      update() {
        const { error, read = {}, log: lines = [], ...run } = current();
        redraw(buttons, [run.state, Boolean(tally(current()))], () => commands(context, current));
        redraw(standing, run, () => progress(current()));
        redraw(outcome, [error, read], () => [
          error && h("p.problem", {}, sentence(error)),
          Object.keys(read).length > 0 && valueList(read),
        ]);
        redraw(log, lines, () => [lines.join("\n") || "Nothing is logged."]);
        rows.update();
      },
    };
  });
}

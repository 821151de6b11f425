// The Jobs section: all jobs at #/jobs, one at #/jobs/IDENTITY/NAME, and a run at #/jobs/RUN.
/// <reference path="types.d.ts" />

import { card, command, listCard, pageTitle } from "../console/cards.js";
import { h, redraw } from "../ui/dom.js";
import { capital, fullName } from "../ui/format.js";
import { backLink, badge, button, menu } from "../ui/widgets.js";
import {
  jobAddress,
  jobCommands,
  jobPath,
  openJobDialog,
  openStartDialog,
} from "./job-commands.js";
import { foldedText, followedPage, stateFilter } from "./page.js";
import { runPage } from "./run.js";
import { jobFacts, progressBar, RUN_STATES, runBadge, runFacts, tally } from "./words.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/** @param {Jobs.Job} job */
const pausedBadge = ({ paused }) => paused && badge("help", "Schedule paused", "pause");

/** @param {Context} context */
function jobsCard(context) {
  const { api } = context;
  /** @param {Jobs.Job} job */
  const row = (job) => ({
    id: job.id,
    title: fullName(job),
    href: jobAddress(job),
    badges: [pausedBadge(job)],
    facts: [jobFacts(job)],
    commands: [
      api.may("act", job) &&
        command("Start a run", `of ${fullName(job)}`, async () =>
          openStartDialog(context, await api.get(jobPath(job))),
        ),
    ],
  });
  return listCard(context, {
    title: "Stored flows",
    search: "Find a job",
    buttons: [api.mayCreate && button("New job", "plus", () => openJobDialog(context), "primary")],
    kinds: ["jobs"],
    empty: "No job yet. A job is a flow that the service runs, by upload or on a schedule.",
    load: async (signal) => (await api.all("jobs", {}, signal)).map(row),
  }).element;
}

/**
 * @param {Context} context
 * @param {{identity: string, name: string}} [job] without it, every job's
 */
function runsCard(context, job) {
  /** @param {Jobs.Run} run */
  const row = (run) => ({
    id: run.id,
    title: run.file_name ?? "No file",
    href: `#/jobs/${run.id}`,
    badges: [runBadge(run), progressBar(run)],
    facts: [!job && fullName({ identity: run.identity, name: run.job }), tally(run), runFacts(run)],
  });
  const filter = stateFilter("Runs to show", RUN_STATES, () => reload());
  const { element, reload } = listCard(context, {
    title: "Runs",
    buttons: [filter],
    kinds: ["jobs"],
    empty: "There is no run to show.",
    isPaged: true,
    load: async (signal, most) => {
      const query = { identity: job?.identity, job: job?.name, state: filter.value };
      return (await context.api.some(most, "runs", query, signal)).items.map(row);
    },
  });
  return element;
}

/**
 * @param {Context} context
 * @param {{identity: string, name: string}} named
 */
const jobPage = (context, named) =>
  followedPage(context, "job", jobPath(named), (context, /** @type {() => Jobs.Job} */ job) => {
    const buttons = h(
      "div.buttons",
      {},
      context.api.may("act", named) &&
        button("Start a run", "play", () => openStartDialog(context, job()), "primary"),
      context.api.mayCreate && menu("More commands", "more", () => jobCommands(context, job())),
    );
    const summary = h("p.summary");
    const files = h("div");
    return {
      parts: [
        pageTitle(fullName(named), backLink("#/jobs", "All jobs"), buttons),
        summary,
        runsCard(context, named),
        card("Flow", undefined, [], files),
      ],
      update() {
        const texts = Object.entries(job().files ?? {});
        redraw(summary, job(), () => [pausedBadge(job()), capital(`runs ${jobFacts(job())}`)]);
        redraw(files, texts, () =>
          texts.map(([name, text]) => foldedText(name, h("pre", {}, text))),
        );
      },
    };
  });

/**
 * @param {Context} context
 * @param {string} [path] what follows #/jobs/
 */
export function jobsView(context, path = "") {
  const [first, name] = path.split("/");
  if (!first) {
    return [h("div.groups", {}, pageTitle("Jobs"), jobsCard(context), runsCard(context))];
  }
  return [name ? jobPage(context, { identity: first, name }) : runPage(context, first)];
}

// The connections that guests were refused, from the audit record, and the rules that would allow
// them.

import { command, listCard } from "../console/cards.js";
import { h } from "../ui/dom.js";
import { date, plural } from "../ui/format.js";
import { badge, button } from "../ui/widgets.js";
import { loadRules, openRuleDialog } from "./network.js";
import { desktopSubject } from "./subjects.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * All refusals of one kind. A lookup has no port.
 * @typedef {{identity: string, desktop: string, time: string, count: number, host: string,
 *   port?: number, protocol?: string, target?: string, reason: string}} Refused
 */

const ENTRIES_AT_A_TIME = 200;
const GATEWAY = "10.0.2.2";
const LIKELY_PORT = 443;

/** @type {Record<string, string>} */
const REASONS = {
  no_rule: "no rule allowed it",
  private_address: "it leads to a private address, which needs its own rule",
  host_address: "it leads to the host itself, which needs its own rule",
  unresolved: "the host could not resolve the name",
  not_tcp: "only TCP can be allowed",
  too_many_connections: "the desktop had too many connections",
};

/**
 * The narrowest rule that would help, if any.
 * @param {Refused} refused
 */
function remedy({ host, port, target, reason }) {
  if (reason === "private_address" || reason === "host_address") {
    return target;
  }
  if (reason !== "no_rule") {
    return undefined;
  }
  if (host === GATEWAY) {
    return `${host}:${port}=127.0.0.1:${port}`;
  }
  // These are the guest's own network, and stand-ins for names that are forgotten.
  const isMadeUp = /^(10\.0\.2|198\.1[89]\.\d+)\.\d+$/.test(host);
  return isMadeUp ? undefined : `${host}:${port ?? LIKELY_PORT}`;
}

/**
 * @param {Refused} refused
 * @param {string} rule
 */
function warning({ host, port, reason }, rule) {
  if (host === GATEWAY || reason === "host_address") {
    return "This opens a port of the host itself.";
  }
  if (rule.startsWith("169.254.")) {
    return "A cloud's metadata service is at such an address, with the host's credentials.";
  }
  if (reason === "private_address") {
    return `${host} leads to this address of your private network.`;
  }
  return port ? "" : "It only looked up the name, so check the port.";
}

/**
 * @param {Context} context
 * @param {Refused} refused
 * @param {string[]} rules those that hold for its desktop now
 * @returns {import("../console/cards.js").Row}
 */
function row(context, refused, rules) {
  const { identity, desktop, host, port, protocol, reason } = refused;
  const asker = desktopSubject(context, desktop).name;
  const title = port ? `${host}:${port}` : host;
  const rule = remedy(refused);
  const isAdded = rules.some((each) =>
    port ? each === rule || each.startsWith(`${title}=`) : each.startsWith(`${host}:`),
  );
  /** @param {string} wanted */
  function allow(wanted) {
    const text = `${asker} asked for this. Allow it only if you know what is there.`;
    const intro = h("p", {}, `${text} ${warning(refused, wanted)}`);
    return openRuleDialog(context, identity, {
      title: `Allow ${title}?`,
      intro,
      rule: wanted,
      desktop,
    });
  }
  return {
    id: `${desktop} ${title} ${protocol} ${reason} ${refused.target}`,
    title,
    badges: [isAdded && badge("running", "Rule added")],
    facts: [
      asker,
      protocol ? protocol.toUpperCase() : "lookup",
      REASONS[reason],
      `${refused.count > 1 ? `${plural(refused.count, "time")}, last ` : ""}${date(refused.time)}`,
    ],
    commands: [!isAdded && !!rule && command("Allow this", `(${title})`, () => allow(rule))],
  };
}

/**
 * @param {Context} context
 * @param {AuditEntry[]} entries
 * @returns {Refused[]} newest first, of the desktops that still exist
 */
function group({ fleet }, entries) {
  /** @type {Map<string, Refused>} */
  const groups = new Map();
  for (const { desktop, time, details } of entries) {
    const identity = fleet.find(desktop)?.identity;
    if (identity && desktop && details) {
      const key = JSON.stringify([desktop, details]);
      const first = /** @type {Refused} */ ({ ...details, identity, desktop, time, count: 0 });
      const refused = groups.get(key) ?? first;
      refused.count++;
      groups.set(key, refused);
    }
  }
  return [...groups.values()].sort((one, other) => other.time.localeCompare(one.time));
}

/**
 * @param {Context} context
 * @param {string} [identity] without it, everyone's
 */
export function refusalsCard(context, identity) {
  let most = ENTRIES_AT_A_TIME;
  const older = button("Look further back", null, () => {
    most += ENTRIES_AT_A_TIME;
    return reload();
  });

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const query = { identity, outcome: "refused", order: "newest" };
    const found = await Promise.all(
      ["network.connect", "network.lookup"].map((event) =>
        context.api.some(most, "audit", { ...query, event }, signal),
      ),
    );
    older.hidden = !found.some(({ next }) => next);
    /** @type {Map<string, Awaited<ReturnType<typeof loadRules>>>} */
    const known = new Map();
    const rows = [];
    const entries = found.flatMap(({ items }) => items);
    for (const refused of group(context, entries)) {
      const rules =
        known.get(refused.identity) ?? (await loadRules(context, refused.identity, signal));
      known.set(refused.identity, rules);
      rows.push(row(context, refused, rules.own.get(refused.desktop) ?? rules.shared));
    }
    return rows;
  }

  const { element, reload } = listCard(context, {
    title: "Refused connections",
    hint: "What guests asked for and did not get, newest first.",
    footer: older,
    kinds: ["network", "desktops"],
    empty: "No desktop has been refused lately.",
    load,
  });
  return element;
}

// The network rules of an identity, and of those of its desktops that have their own.

import { command, listCard } from "../console/cards.js";
import { field, openDialog, select } from "../ui/dialog.js";
import { fullName } from "../ui/format.js";
import { askFirst, wordInput } from "../ui/forms.js";
import { toast } from "../ui/toast.js";
import { badge, button } from "../ui/widgets.js";
import { desktopsOf, desktopSubject, identitySubject } from "./subjects.js";

/** @typedef {import("../console/fleet.js").Context} Context */
/** @typedef {import("../console/cards.js").Row} Row */

/**
 * Each rule and service, as it is added and removed.
 * @param {Admin.Rules} rules
 */
const spell = ({ allow, services }) => [
  ...new Set(allow),
  ...Object.entries(services).map(([shown, target]) => `${shown}=${target}`),
];

/**
 * An identity's rules, and by a desktop's id those that hold instead.
 * @param {Context} context
 * @param {string} identity
 * @param {AbortSignal} [signal]
 */
export async function loadRules({ api }, identity, signal) {
  /** @type {Admin.Rules} */
  const rules = await api.get(`${identitySubject(identity).path}/network`, {}, signal);
  /** @type {Map<string, string[]>} */
  const own = new Map();
  for (const id of rules.desktops_with_own_rules ?? []) {
    own.set(id, spell(await api.get(`desktops/${id}/network`, {}, signal)));
  }
  return { shared: spell(rules), own };
}

/**
 * @param {Context} context
 * @param {string} identity
 * @param {{title: string, intro?: Child, rule?: string, desktop?: string}} options `desktop` is the
 *   one that the rule must reach
 */
export async function openRuleDialog(context, identity, { title, intro, rule, desktop }) {
  const { own } = await loadRules(context, identity);
  /** @type {[string, string][]} */
  const owners = desktopsOf(context, identity)
    .filter(({ id }) => !desktop || id === desktop)
    .map((each) => [`desktops/${each.id}`, `Only ${fullName(each)}`]);
  if (!desktop || !own.has(desktop)) {
    owners.unshift([identitySubject(identity).path, `The identity ${identity}`]);
  }
  const owner = select(owners);
  const text = wordInput({ value: rule ?? null, placeholder: "erp.example.com:443" });
  openDialog({
    title,
    body: [
      intro,
      field(
        "Rule",
        text,
        "HOST:PORTS, such as *.example.com:443 or 10.20.0.0/16:3200-3299. " +
          "NAME:PORT=ADDRESS:PORT shows the guest a service under that name.",
      ),
      field(
        "For",
        owner,
        "A desktop that gets its own rule keeps a copy of its identity's, and stops following.",
      ),
    ],
    verb: "Allow",
    submit: async () => {
      await context.api.patch(`${owner.value}/network`, { add: [text.value.trim()] });
      toast("The rule is added.");
    },
  });
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 * @param {string} rule
 * @returns {Row}
 */
function ruleRow({ api }, owner, rule) {
  const [shown, target] = rule.split("=");
  const remove = () =>
    askFirst({
      title: `Remove ${shown} from ${owner.name}?`,
      text: "Open connections that need this rule are reset.",
      verb: "Remove",
      run: () => api.patch(`${owner.path}/network`, { remove: [rule] }),
      done: "The rule is removed.",
    });
  return {
    id: `${owner.path} ${rule}`,
    title: shown,
    facts: [target && `A service, which leads to ${target}`],
    commands: [command("Remove", `${shown} from ${owner.name}`, remove)],
  };
}

/**
 * @param {Context} context
 * @param {string} id
 * @param {string[]} rules
 * @returns {Row[]}
 */
function desktopRows(context, id, rules) {
  const owner = desktopSubject(context, id);
  const inherit = () =>
    askFirst({
      title: `Drop the rules of ${owner.name}?`,
      text: "It follows its identity's rules again. Connections that those do not allow are reset.",
      verb: "Drop",
      run: () => context.api.delete(`${owner.path}/network`),
      done: `${owner.name} follows its identity's rules.`,
    });
  return [
    {
      id,
      title: owner.name,
      badges: [badge("person", "Own rules")],
      facts: [rules.length ? "Only the rules below hold for it" : "It reaches nothing"],
      commands: [command("Drop", `the rules of ${owner.name}`, inherit)],
    },
    ...rules.map((rule) => ({ ...ruleRow(context, owner, rule), isNested: true })),
  ];
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
export const rulesCard = (context, owner) =>
  listCard(context, {
    title: "Rules",
    hint: "Its desktops reach only these.",
    buttons: [
      button("Add a rule", "plus", () =>
        openRuleDialog(context, owner.name, { title: "Add a rule" }),
      ),
    ],
    kinds: ["network", "desktops"],
    empty: "There is no rule, so the network is closed.",
    async load(signal) {
      const { shared, own } = await loadRules(context, owner.name, signal);
      return [
        ...shared.map((rule) => ruleRow(context, owner, rule)),
        ...[...own].flatMap(([id, rules]) => desktopRows(context, id, rules)),
      ];
    },
  }).element;

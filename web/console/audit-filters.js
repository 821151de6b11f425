// The Audit view's filters, which are kept in the address.

import { field, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { capital } from "../ui/format.js";
import { keepInAddress, place } from "./address.js";
import { TONES } from "./audit-entry.js";

/**
 * When a day begins where the reader is, since the view shows times so.
 * @param {string} day as a date field gives it
 * @param {number} later by this many days
 */
function midnight(day, later) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + later);
  return time.toJSON();
}

/** @param {string} placeholder */
const text = (placeholder) => h("input", { type: "search", placeholder, maxlength: 130 });
const day = () => h("input", { type: "date", max: "9998-12-31" });

/** @param {() => void} changed */
export function auditFilters(changed) {
  const outcomes = Object.keys(TONES).map(
    (value) => /** @type {[string, string]} */ ([value, capital(value)]),
  );
  /** @type {[name: string, label: string, control: HTMLInputElement | HTMLSelectElement][]} */
  const fields = [
    ["actor", "Who", text("Person or agent")],
    ["identity", "Identity", text("The owner")],
    ["desktop", "Desktop", text("Its name or id")],
    ["event", "Event", text("Such as exec")],
    ["from", "From", day()],
    ["to", "To", day()],
    ["outcome", "Outcome", select([["", "Any"], ...outcomes])],
  ];
  const { query } = place();
  fields.forEach(([name, , control]) => (control.value = query.get(name) ?? ""));
  const read = () =>
    Object.fromEntries(fields.map(([name, , control]) => [name, control.value.trim()]));
  let values = read();

  function change() {
    if (JSON.stringify(read()) !== JSON.stringify(values)) {
      values = read();
      keepInAddress(values);
      changed();
    }
  }

  return {
    // Clearing a search field with its cross or with Escape fires only "search".
    element: h(
      "form.audit-filters.narrow",
      { submit: (event) => event.preventDefault(), change, search: change },
      ...fields.map(([, label, control]) => field(label, control)),
    ),
    /** As the service takes them. */
    query() {
      const { from, to, desktop, ...others } = values;
      return {
        ...others,
        desktop: desktop.replaceAll(" ", ""), // it is shown as "owner / name"
        since: from && midnight(from, 0),
        until: to && midnight(to, 1),
      };
    },
  };
}

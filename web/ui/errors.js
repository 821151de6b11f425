// The service words its errors for programs and their authors. These are the same for a person.

const BROKEN_LINK = "this link is damaged: copy the whole of it, or ask for a new one";

/**
 * For the codes whose messages tell a person nothing more.
 * @type {Record<string, string | undefined>}
 */
const BY_CODE = {
  control_required: "take control first",
  disk_full: "the host's disk is too full for this: delete some snapshots or desktops",
  frozen: "this identity is frozen until an admin unfreezes it",
  machine_failed: "the desktop's virtual machine has failed: the service's log has the details",
  out_of_memory: "the host has too little memory for this: suspend or delete a desktop",
  signature_mismatch: BROKEN_LINK,
  too_many_requests: "there are too many requests just now: try again in a moment",
  unknown_access_key: "whoever made this link no longer has access: ask for a new one",
  url_expired: "this link has expired: ask for a new one",
  url_malformed: BROKEN_LINK,
  url_not_yet_valid: "this link is not valid yet: the clock of whoever made it may be wrong",
  url_revoked: "this link was revoked: ask for a new one",
};

/** Such a message is for the author of that flow or sheet, and quotes it, so all of it stays. */
export const ABOUT_A_FILE = /^[^:\n]*\.(?:ya?ml|csv|xlsx)\b/i;

/** JSON, a command, an option, a route, a header, a field or an event. */
const PROTOCOL = /[{`]|\s--[a-z]|\/v1\/|Authorization|"\w+" event|(?:with|another|longer) "\w+"/;

/** @type {[RegExp, string][]} */
const REWORDINGS = [
  [/^[a-z]+(?:\.[a-z_]+)+ (?=needs|is for)/, "this "],
  [/\bno ((?:[a-z]+ ){1,3})[a-z]{3}_[a-z\d]{12,}\b/g, "no such $1"],
  [/\b(the [a-z]+) [a-z]{3}_[a-z\d]{12,}\b/g, "$1"],
  [/ \([a-z]{3}_[a-z\d]{12,}\)| \(U\+\w+\)| at offset \d+/g, ""],
  [/^"([a-z]+)_?([a-z]*)" (?=must|is|may)/, "$1 $2 "],
  [/(?:the service's )?--([a-z]+)-([a-z]+)/g, "the service's $1 $2"],
  [/ (?= |$|[:,])/g, ""],
];

/**
 * Keeps the cause, and the advice as far as a person can follow it.
 * @param {string} message
 */
function withoutProtocol(message) {
  const [cause, ...rest] = message.split(/(?=[:;.] |, or )/);
  const end = rest.findIndex((clause) => PROTOCOL.test(clause));
  const kept = [cause, ...(end < 0 ? rest : rest.slice(0, end))].join("");
  return REWORDINGS.reduce((text, [pattern, words]) => text.replace(pattern, words), kept);
}

/**
 * `error` is anything thrown, an error from the service, or a text of the service's.
 * @param {unknown} error
 */
export function explain(error) {
  if (error instanceof DOMException && error.name === "TimeoutError") {
    return "the service did not answer in time";
  }
  if (error instanceof TypeError || error instanceof SyntaxError) {
    return "this page met something that it did not expect: reload it, and try again";
  }
  const { code = "", message = String(error) } = /** @type {Partial<Problem>} */ (Object(error));
  const words =
    BY_CODE[code] ?? (ABOUT_A_FILE.test(message) ? message : withoutProtocol(message));
  return code === "internal" ? `something went wrong in the service: ${words}` : words;
}

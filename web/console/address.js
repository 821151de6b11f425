// The address's fragment, which says what the console shows: #/SECTION/REST?QUERY.

/** `section` and `rest` may be empty. */
export function place() {
  const [, section = "", rest = "", query = ""] =
    /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { section, rest: decoded(rest), query: new URLSearchParams(query) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // it names nothing, and its view says so
  }
}

/**
 * Keeps a view's filters in the address, without showing the view anew. Empty ones are left out.
 * @param {Record<string, string>} filters
 */
export function keepInAddress(filters) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  history.replaceState(null, "", `${location.hash.split("?")[0] || "#/"}${query && `?${query}`}`);
}

// Saving a reply of the service's as a file.

const GRACE_MS = 60000;

/**
 * @param {import("./api.js").Api} api
 * @param {string} path
 * @param {import("./api.js").Query} query
 * @param {string} fileName
 */
export async function download(api, path, query, fileName) {
  const href = URL.createObjectURL(await api.blob(path, query));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), GRACE_MS);
}

/** @import { ApiRequest } from "./requests.js" */
import { storedToken } from "./token.js";

/** @param {string} word */
const quote = (word) => (/^[\w/:.%@-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`);

/**
 * The request as a command for a POSIX shell. The token is left to a variable,
 * since commands end up in chats and histories.
 * @param {ApiRequest} request
 * @param {string[]} options
 */
export function toCurl({ method, path, body }, ...options) {
  const lines = [["curl", ...(method === "GET" ? [] : ["-X", method]), ...options, location.origin + path].map(quote).join(" ")];
  if (storedToken() !== null) lines.push('-H "Authorization: Bearer $HFEXPIRE_TOKEN"');
  if (body) lines.push(`-d ${quote(JSON.stringify(body))}`);
  return lines.join(" \\\n  ");
}

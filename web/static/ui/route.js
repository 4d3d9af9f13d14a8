/** @import { Bytes } from "../api/bytes.js" */
import { fromSegment, toSegment } from "../api/bytes.js";

const PREFIX = "#/hashes/";

/** @param {Bytes} key */
export const linkTo = (key) => PREFIX + toSegment(key);

export const currentHash = () =>
  location.hash.startsWith(PREFIX) ? fromSegment(location.hash.slice(PREFIX.length)) : undefined;

/** @import { ExpiryEvent } from "./replies.js" */
import { sleep, untilVisible } from "../ui/waiting.js";
import { open } from "./client.js";
import { readEvents } from "./requests.js";

const RETRY_MS = 2000;

/**
 * Follows the event stream for good, resuming where it broke off. EventSource
 * would do this, but cannot send a token.
 * @param {{ connected(): void, received(events: ExpiryEvent[]): void, failed(error: unknown): void }} listener
 */
export async function followEvents(listener) {
  /** @type {string | undefined} */
  let after;
  for (;;) {
    await untilVisible();
    // A browser has six connections to a server for all its tabs, so a hidden tab gives up its own.
    const hiding = new AbortController();
    document.addEventListener("visibilitychange", () => hiding.abort(), { signal: hiding.signal });
    try {
      const response = await open(readEvents({ after }), "text/event-stream", hiding.signal);
      listener.connected();
      for await (const frames of readFrames(response)) {
        after = frames.findLast((frame) => frame.id)?.id ?? after;
        const events = frames.flatMap(({ data }) => (data ? [JSON.parse(data)] : []));
        if (events.length > 0) listener.received(events);
      }
      throw new Error("The server closed the stream.");
    } catch (error) {
      if (hiding.signal.aborted) continue;
      listener.failed(error);
      await sleep(RETRY_MS);
    } finally {
      hiding.abort();
    }
  }
}

/**
 * Yields the Server-Sent Events that each chunk completes. A heartbeat has an id and no data.
 * @param {Response} response
 */
async function* readFrames({ body }) {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const frames = (unfinished + chunk.value).split("\n\n");
    unfinished = frames.pop() ?? "";
    yield frames.map((frame) => ({ id: lineOf(frame, "id: "), data: lineOf(frame, "data: ") }));
  }
}

/** @type {(frame: string, prefix: string) => string | undefined} */
const lineOf = (frame, prefix) =>
  frame
    .split("\n")
    .find((line) => line.startsWith(prefix))
    ?.slice(prefix.length);

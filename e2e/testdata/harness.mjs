import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;

export const { HFEXPIRE_URL: origin, HFEXPIRE_TOKEN: token } = process.env;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/**
 * A test with a fresh page. It also fails if the page throws, breaks its
 * Content-Security-Policy or asks another origin for anything.
 */
export function pageTest(name, body) {
  test(name, async () => {
    const context = await browser.newContext({
      baseURL: origin,
      permissions: ["clipboard-read", "clipboard-write"],
      reducedMotion: "reduce",
    });
    context.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    context.on("weberror", (failure) => faults.push(failure.error().stack));
    context.on("console", (message) => {
      if (/Content.Security.Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    await context.route(
      (url) => url.origin !== origin,
      (route) => {
        faults.push(`a request to ${route.request().url()}`);
        return route.abort();
      },
    );
    try {
      await body(await context.newPage());
    } finally {
      await context.close();
      assert.deepEqual(faults, []);
    }
  });
}

/** Calls the API past the page. A 404 is a reply like any other, with its status in the body. */
export async function api(method, path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(origin + path, { method, headers, body: JSON.stringify(body) });
  const reply = await response.json();
  assert.ok(response.ok || response.status === 404, `${method} ${path}: ${reply.detail}`);
  return reply;
}

/** Runs a command as if it were pasted into a terminal, and returns the JSON that it prints. */
export const shell = (command) => JSON.parse(execFileSync("sh", ["-c", command], { stdio: "pipe" }));

export function assertAboutAnHour({ ttl_ms }) {
  assert.ok(ttl_ms > 3_000_000 && ttl_ms <= 3_600_000, `ttl_ms is ${ttl_ms}`);
}

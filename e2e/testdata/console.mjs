import assert from "node:assert/strict";
import { button, clipboard, copyAsCurl, feed, fill, openHash, row, submit, untilLive } from "./console-page.mjs";
import { api, assertAboutAnHour, pageTest, shell } from "./harness.mjs";

const gone = { state: "detached" };
const write = (key, fields, more) => api("PATCH", `/hashes/${encodeURIComponent(key)}`, { fields, ...more });
const batch = async (...operations) => (await api("POST", "/batch", { operations })).results.map(({ body }) => body);
const hashLink = (page, name) => page.getByRole("navigation").getByRole("link", { name, exact: true });
const shownFields = (page) => page.locator("tbody th").allTextContents();

// This one comes first, while the server is empty.
pageTest("a newcomer gets from an empty server to a hash", async (page) => {
  await page.goto("/");
  await page.getByText("No hashes yet").waitFor();
  await button(page, "Try a demo").click();
  await submit(page);
  await hashLink(page, "hfexpire:demo").waitFor();
  await row(page, "theme").getByText("No TTL").waitFor();
  assert.notEqual((await api("GET", "/hashes/hfexpire:demo/fields/session")).ttl_ms, null);
});

pageTest("a field that is given a TTL leaves the table and arrives in the feed", async (page) => {
  await write("expiring", { otp: "1", stays: "2" });
  await openHash(page, "expiring");
  await button(row(page, "otp"), "Set TTL").click();
  await submit(page, { TTL: "0.5" });
  await row(page, "otp").waitFor(gone);
  await feed(page).getByRole("listitem").filter({ hasText: "otp" }).getByRole("link", { name: "expiring" }).waitFor();
  assert.deepEqual(await shownFields(page), ["stays"]);
});

pageTest("a field is added, edited, made permanent and deleted", async (page) => {
  const stored = () => api("GET", "/hashes/a%2Fb/fields/c%20d%3F");
  await page.goto("/");
  await button(page, "New hash").click();
  await submit(page, { Hash: "a/b", Field: "c d?", Value: "first", TTL: "1h" });
  assert.equal((await stored()).value, "first");

  await button(row(page, "c d?"), "Edit").click();
  await submit(page, { Value: "second" });
  assert.equal((await stored()).value, "second");
  assertAboutAnHour(await stored());

  await button(row(page, "c d?"), "Set TTL").click();
  await page.getByRole("checkbox", { name: "Clear the TTL" }).check();
  await submit(page);
  await row(page, "c d?").getByText("No TTL").waitFor();

  await button(row(page, "c d?"), "Delete").click();
  await submit(page);
  await page.getByText("No fields").waitFor();
  assert.equal((await stored()).status, 404);
});

pageTest("a whole hash is given a TTL and deleted", async (page) => {
  await write("whole", { a: "1" });
  await openHash(page, "whole");
  await button(page, "Set the TTL of the whole hash").click();
  await button(page, "1h").click();
  await submit(page);
  await page.getByText("Whole hash expires in").waitFor();
  assertAboutAnHour(await api("GET", "/hashes/whole/ttl"));

  await hashLink(page, "whole").waitFor();
  await button(page, "Delete hash").click();
  await submit(page);
  await hashLink(page, "whole").waitFor(gone);
});

pageTest("a refused write says why and changes nothing", async (page) => {
  await write("refusing", { taken: "old" });
  await openHash(page, "refusing");
  await button(page, "Add field").click();
  await fill(page, { Field: "taken", Value: "new" });
  await page.getByLabel("TTL", { exact: true }).press("Enter");
  await page.getByRole("alert").getByText("taken").waitFor();
  assert.equal((await api("GET", "/hashes/refusing/fields/taken")).value, "old");

  await button(page, "Cancel").click();
  await button(row(page, "taken"), "Edit").click();
  await api("DELETE", "/hashes/refusing/fields/taken");
  await button(page, "Save").click();
  await page.getByRole("alert").getByText("taken").waitFor();
  assert.equal((await api("GET", "/hashes/refusing/fields/taken")).status, 404);
});

pageTest("markup stays text, and a value stays out of the page until it is asked for", async (page) => {
  const [key, field, value] = ["markup<b>key</b>", "<img src=x onerror=alert(1)>", "<b>s3cret</b>"];
  await write(key, { [field]: value, stays: "1" });
  await openHash(page, key);
  await hashLink(page, key).waitFor();
  await row(page, field).waitFor();
  assert.doesNotMatch(await page.content(), /s3cret/);
  await button(row(page, field), "Show value").click();
  await row(page, field).getByText(value).waitFor();

  await button(row(page, field), "Set TTL").click();
  await page.getByRole("dialog").getByText(field, { exact: true }).waitFor();
  await submit(page, { TTL: "0.05" });
  const event = feed(page).getByRole("listitem").filter({ hasText: field });
  assert.doesNotMatch(await event.textContent(), /s3cret/);
  await button(event, "Show value").click();
  await event.getByText(value).waitFor();
  assert.equal(await page.locator("b, img[onerror]").count(), 0);
});

pageTest("bytes that are not text survive an edit", async (page) => {
  const binary = { key_base64: "/wA=", field_base64: "/g==" };
  const lines = { key_base64: "/wA=", field: "lines" };
  await batch({ op: "set", ...binary, value_base64: "gIE=" }, { op: "set", ...lines, value: "a\r\nb" });
  await page.goto("/");
  await hashLink(page, /base64 ?\/wA=/).click();
  for (const name of ["/g==", "lines"]) {
    await button(row(page, name), "Edit").click();
    await submit(page, { TTL: "1h" });
  }
  const fields = await batch({ op: "get", ...binary }, { op: "get", ...lines });
  assert.deepEqual([fields[0].value_base64, fields[1].value], ["gIE=", "a\r\nb"]);
  fields.forEach(assertAboutAnHour);
});

pageTest("names that a path cannot carry reach their own field", async (page) => {
  await write("dots", { "": "1", ".": "2", "..": "3", stays: "4" });
  await openHash(page, "dots");
  for (const name of ["..", ".", "empty"]) {
    await button(row(page, name), "Delete").click();
    await submit(page);
    await row(page, name).waitFor(gone);
  }
  assert.deepEqual(await shownFields(page), ["stays"]);

  await batch({ op: "set", key: "..", field: "inside", value: "1" });
  const refusals = [];
  page.on("response", (response) => response.status() === 400 && refusals.push(response.request().postData()));
  await hashLink(page, "..").click();
  await page.getByLabel("Name of a field").fill("inside");
  await button(row(page, "inside"), "Set TTL").click();
  await submit(page, { TTL: "1h" });
  assertAboutAnHour((await batch({ op: "get", key: "..", field: "inside" }))[0]);
  // A batch reaches only fields, so nothing may be asked or offered about the whole hash.
  assert.deepEqual(refusals, []);
  assert.equal(await button(page, "Set the TTL of the whole hash").count(), 0);
});

pageTest("countdowns and the chart run whatever the browser's clock says", async (page) => {
  await page.addInitScript(() => (Date.now = () => 0));
  await write("timed", { a: "1", b: "2", c: "3", d: "4" }, { field_ttls: { a: "3d", b: "50m", c: "40m" } });
  await openHash(page, "timed");
  const timer = row(page, "b").getByRole("timer");
  const first = await timer.textContent();
  assert.match(first, /^(4\d|50)m \d\ds$/);
  await timer.filter({ hasNotText: first }).waitFor();

  await page.getByText("3 fields with a TTL").waitFor();
  assert.deepEqual(await page.locator(".bar").allTextContents(), ["", "", "", "", "2", "", "", "1"]);
  await button(page, "Soonest first").click();
  await row(page, "d").waitFor(gone);
  assert.deepEqual(await shownFields(page), ["c", "b", "a"]);
});

pageTest("a copied command does what the dialog would", async (page) => {
  const [field, value] = ["it's [1] & $HOME", "'single' \"double\" `back` \\ é\n"];
  await openHash(page, "copied");
  await button(page, "Add field").click();
  await fill(page, { Field: field, Value: value, TTL: "1h" });
  assertAboutAnHour(shell(await copyAsCurl(page)));
  await button(page, "Cancel").click();

  await button(row(page, field), "Copy a read as curl").click();
  await page.getByText("Copied as curl").waitFor();
  assert.equal(shell(await clipboard(page)).value, value);
});

pageTest("a long hash is paged and searched, though the server's pages are short or empty", async (page) => {
  const names = Array.from({ length: 230 }, (_, i) => `f${i}`);
  await write("long", Object.fromEntries(names.map((name) => [name, "v"])));
  // With time standing still, a slow machine does not make the console settle for a short page.
  await page.addInitScript(() => (performance.now = () => 0));
  await page.route(/\/long\/fields\?limit=/, (route) => route.fulfill({ json: { fields: [], cursor: "start" } }));
  await page.route(/\/long\/fields\?cursor=/, (route) => {
    const url = new URL(route.request().url());
    if (url.searchParams.get("cursor") === "start") url.searchParams.delete("cursor");
    url.searchParams.set("limit", Math.min(60, url.searchParams.get("limit")));
    return route.continue({ url: url.href });
  });
  await openHash(page, "long");
  const main = page.getByRole("main");
  const seen = [];
  for (let number = 1; ; number++) {
    await main.getByText(`Page ${number}`).waitFor();
    const shown = await shownFields(page);
    assert.ok(shown.length <= 100, `${shown.length} rows are shown`);
    seen.push(...shown);
    if (await button(main, "Next").isDisabled()) break;
    await button(main, "Next").click();
  }
  assert.deepEqual(seen.sort(), names.sort());

  await page.getByLabel("Filter fields").fill("f1*7");
  await main.locator(".pager").waitFor({ state: "hidden" });
  await row(page, "f197").waitFor();
  assert.equal((await shownFields(page)).length, 11);
});

pageTest("the keyboard alone finds a hash and adds a field", async (page) => {
  await write("keys[1]", { a: "1" });
  await write("keys1", { a: "1" });
  await page.goto("/");
  await hashLink(page, "keys1").waitFor();
  await page.keyboard.type("/ys[1]");
  await hashLink(page, "keys1").waitFor(gone);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await row(page, "a").waitFor();
  await page.keyboard.type("nname");
  await page.keyboard.press("Enter");
  await row(page, "name").waitFor();
  assert.equal((await api("GET", "/hashes/keys%5B1%5D")).count, 2);
});

pageTest("an outage is explained, and the feed resumes with what it missed", async (page) => {
  await write("outage", { stays: "1" });
  const { cursor } = await api("GET", "/events");
  const problem = { status: 503, json: { detail: "Redis does not answer" } };
  const heartbeat = { contentType: "text/event-stream", body: `event: heartbeat\nid: ${cursor}\ndata\n\n` };
  const calls = /\/(hashes|events\?)/;
  await page.route(calls, (route) => route.fulfill(problem));
  await page.route("/events", (route) => route.fulfill(heartbeat));
  await page.goto("/#/hashes/outage");
  await page.getByRole("main").getByText(problem.json.detail).waitFor();
  await feed(page).getByText("Reconnecting").waitFor();

  await write("outage", { missed: "1" }, { ttl_ms: 1 });
  await api("GET", `/events?prefix=outage&wait=60&after=${cursor}`);
  await page.unroute(calls);
  await untilLive(page);
  await feed(page).getByText("missed", { exact: true }).waitFor();
  await row(page, "stays").waitFor();
  await hashLink(page, "outage").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
});

pageTest("long names fit a phone, in the dark", async (page) => {
  const long = "phone".repeat(40);
  await write(long, { [long]: long }, { ttl: "1h" });
  await page.setViewportSize({ width: 360, height: 740 });
  await openHash(page, long);
  await button(row(page, long), "Show value").click();
  const overflowing = (elements) => elements.filter((element) => element.scrollWidth > element.clientWidth).length;
  assert.equal(await page.locator("html, main, tbody tr").evaluateAll(overflowing), 0);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
});

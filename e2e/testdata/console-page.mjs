export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

export const row = (page, name) =>
  page.locator("tbody tr").filter({ has: page.locator("th").getByText(name, { exact: true }) });

export const feed = (page) => page.getByRole("complementary", { name: "Expiries" });

export const untilLive = (page) => feed(page).getByText("Live", { exact: true }).waitFor();

export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

export async function openHash(page, key) {
  await page.goto(`/#/hashes/${encodeURIComponent(key)}`);
  await untilLive(page);
}

/** Fills the open dialog's inputs, by their labels. */
export async function fill(page, inputs) {
  for (const [label, text] of Object.entries(inputs)) {
    await page.getByRole("dialog").getByLabel(label, { exact: true }).fill(text);
  }
}

/** Carries out the open dialog's action, and waits until it has succeeded. */
export async function submit(page, inputs = {}) {
  await fill(page, inputs);
  await page.locator("dialog footer button").last().click();
  await page.locator("dialog").waitFor({ state: "detached" });
}

/** Returns the open dialog's action as it is copied to the clipboard. */
export async function copyAsCurl(page) {
  await button(page, "Copy as curl").click();
  await button(page, "Copied").waitFor();
  return clipboard(page);
}

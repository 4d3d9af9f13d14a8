import assert from "node:assert/strict";
import { api, assertAboutAnHour, pageTest } from "./harness.mjs";
import { execute, setTTLToAnHour, tryOut } from "./swagger-page.mjs";

async function writeExampleField() {
  await api("DELETE", "/hashes/user/ttl");
  await api("PUT", "/hashes/user/fields/pwd", { value: "s3cret" });
}

pageTest('"Try it out" sets a TTL', async (page) => {
  await writeExampleField();
  await page.goto("/");
  await page.getByRole("link", { name: "API reference" }).click();
  assert.equal(await setTTLToAnHour(page), 200);
  assertAboutAnHour(await api("GET", "/hashes/user/fields/pwd"));
});

pageTest("every body works as it is prefilled", async (page) => {
  const { paths } = await api("GET", "/openapi.json");
  const withBody = Object.values(paths)
    .flatMap(Object.values)
    .filter((operation) => operation.requestBody);
  assert.notEqual(withBody.length, 0);
  await page.goto("/swagger/");
  for (const { operationId } of withBody) {
    await writeExampleField();
    const block = await tryOut(page, operationId);
    const status = await execute(block);
    const reply = await block.locator(".live-responses-table").textContent();
    assert.ok(status === 200 || status === 201, `${operationId}: ${reply}`);
    assert.doesNotMatch(reply, /"code"/, `${operationId} has a problem among its results`);
    await block.locator(".opblock-summary-control").click();
  }
});

import assert from "node:assert/strict";
import { button, copyAsCurl, feed, fill, row, untilLive } from "./console-page.mjs";
import { api, assertAboutAnHour, pageTest, shell, token } from "./harness.mjs";
import { setTTLToAnHour } from "./swagger-page.mjs";

pageTest("the console asks for the token, sends it and keeps it out of curl commands", async (page) => {
  await api("PUT", "/hashes/vault/fields/pin", { value: "1234" });
  const enter = async (text) => {
    await page.getByRole("dialog").getByLabel("Token").fill(text);
    await Promise.all([page.waitForEvent("load"), button(page, "Continue").click()]);
  };
  await page.goto("/#/hashes/vault");
  await enter("wrong");
  await page.getByText("That token is not valid.").waitFor();
  await enter(token);
  await untilLive(page);

  await button(row(page, "pin"), "Set TTL").click();
  await fill(page, { TTL: "0.05" });
  const command = await copyAsCurl(page);
  assert.ok(!command.includes(token), command);
  assert.equal(shell(command).field, "pin");
  await button(page, "Cancel").click();
  await feed(page).getByText("pin", { exact: true }).waitFor();

  await button(page, "Forget token").click();
  await page.getByText("This server needs a token").waitFor();
});

pageTest('"Try it out" sets a TTL once Swagger UI has the token', async (page) => {
  await api("PUT", "/hashes/user/fields/pwd", { value: "s3cret" });
  await page.goto("/swagger/");
  assert.equal(await setTTLToAnHour(page), 401);

  await page.goto("/swagger/");
  await page.locator(".auth-wrapper .authorize").click();
  await page.locator(".auth-container input").fill(token);
  await page.locator(".auth-container .authorize").click();
  await page.locator(".auth-container .btn-done").click();
  assert.equal(await setTTLToAnHour(page), 200);
  assertAboutAnHour(await api("GET", "/hashes/user/fields/pwd"));
});

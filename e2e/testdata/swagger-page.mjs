/** Opens an operation of Swagger UI, and presses "Try it out". */
export async function tryOut(page, operationId) {
  const block = page.locator(`.opblock[id$="-${operationId}"]`);
  await block.locator(".opblock-summary-control").click();
  await block.locator(".try-out__btn").click();
  return block;
}

/** Presses "Execute", and returns the status that Swagger UI shows. */
export async function execute(block) {
  await block.locator("button.execute").click();
  return Number(await block.locator(".live-responses-table tbody .response-col_status").textContent());
}

export async function setTTLToAnHour(page) {
  const block = await tryOut(page, "setFieldTTL");
  await block.locator("textarea").fill('{"ttl": "1h"}');
  return execute(block);
}

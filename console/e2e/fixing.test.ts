import { expect } from "vitest";
import { test } from "./browser";
import { audit, beginEmail, event, finish, killWork, lease, licensePath, sell, tokensOf } from "./shop";
import { patience, secret } from "./system";

test("the set-up guide's command sends the first event", async ({ user, system }) => {
  await user.signIn();
  const command = await user.page.getByText(/^licensehook send/).innerText();
  expect(command).toBe(`licensehook send --url ${system.endpointUrl} --environment sandbox`);
  expect(await user.violations()).toEqual([]);
  await system.run(command.split(" ").slice(1), { LICENSEHOOK_SECRET: secret });
  await user.sees("Deliveries by verdict");
  await user.sees(/^Accepted 1$/);

  await user.follow("Week");
  await user.page.locator("[aria-current]", { hasText: "Week" }).waitFor();
  await user.settled();
  await user.page.getByRole("slider", { name: "Deliveries by verdict" }).press("Home");
  await user.sees(/^Accepted 0$/);
});

test("find an order, a customer, an address and an event", async ({ user, system }) => {
  const eventId = await sell(system, "lic_1", "SO/2027 #1", {
    customer: { id: "c1", name: "Example Ltd", email: "it@example.com" },
  });
  await sell(system, "lic_2", "SO-2");
  await sell(system, "lic_3", "SO-2");
  await user.signIn();

  for (const text of [" SO/2027 #1 ", "customer-of-SO/2027 #1", "IT@example.com", "lic_1"]) {
    await user.search(text);
    await user.sees("SO/2027 #1 / 1", user.region("Mapping"));
    await user.sees("Access is granted");
    await user.page.goBack();
    await user.isAt("Overview");
  }
  await user.search(eventId);
  await user.isAt(eventId);
  await user.search("SO-2");
  await user.sees("lic_2");
  await user.follow("lic_3");
  await user.isAt("lic_3");
  await user.search("SO-404");
  await user.sees("Nothing matches");

  await system.vendor("POST", "/licenses", { license_id: "lic_unannounced", silent: true });
  await user.search("lic_unannounced");
  await user.button("Ask the vendor").click();
  await user.sees("Access is granted");
});

test("bulk-retry dead work: the whole filter and nothing else, counted first, with a note", async ({
  user,
  system,
}) => {
  await system.serve({ queues: { mail: {}, other: {} } });
  await Promise.all(Array.from({ length: 60 }, (_, i) => system.deliver(event(`evt_${i}`))));
  for (const queue of ["mail", "other"]) await killWork(system, await lease(system, queue), "<b>smtp</b> is down");

  user.allowed.push(/no filter named/);
  await user.signIn("/work?qeue=mail");
  await user.sees('This screen has no filter named "qeue".');
  await user.follow("Overview");
  await user.page.getByRole("listitem").filter({ hasText: "dead in queue mail" }).getByRole("link").click();
  await user.page.reload();
  await user.sees("<b>smtp</b> is down");
  expect(await user.region("Items").locator("tbody tr").count()).toBe(50);
  await user.follow("Older");
  await expect.poll(() => user.region("Items").locator("tbody tr").count(), patience).toBe(10);

  await user.button("Retry all").click();
  await user.button("Retry 60 items").click();
  expect(await user.dialog.locator("input:invalid").count()).toBe(1);
  expect(await user.violations()).toEqual([]);
  expect(await system.api("GET", "/queues")).toMatchObject({ queues: [{ dead: "60" }, { dead: "60" }] });

  await user.confirm("Retry 60 items", "smtp is back");
  await user.sees("Retried 60 items.");
  expect(await system.api("GET", "/queues")).toMatchObject({
    queues: [{ name: "mail", dead: "0", ready: "60" }, { dead: "60" }],
  });
  expect(await audit(system)).toContainEqual(
    expect.objectContaining({ action: "work.bulk_retry", note: "smtp is back" }),
  );
});

test("map a license in place, pause its queue, cancel, retry and replay", async ({ user, system }) => {
  const { dialog } = user;
  const eventId = await sell(system, "lic_1");
  await user.signIn("/licenses/lic_1");
  await user.sees("Work is waiting in queue default");
  await user.follow(/^Work/);
  await user.isAt("Work");
  await user.sees("Needs a mapping");
  await user.button("Map license").click();
  user.allowed.push(/status of 400/);
  await user.button("Save mapping").click();
  await dialog.getByRole("alert").waitFor();
  await dialog.getByLabel("Order").fill("SO-1");
  await user.confirm("Save mapping", "sold by phone");
  await user.sees("Waits for a worker");

  await user.button("Pause").click();
  await user.confirm("Pause", "deploying");
  expect(await lease(system, "default", "0s")).toEqual([]);
  await user.button("Resume").click();
  await user.confirm("Resume", "deployed");
  expect(await lease(system)).toMatchObject([{ mapping: { order_id: "SO-1" } }]);

  await user.follow("license.created");
  await user.button("Cancel item").click();
  await user.confirm("Cancel item", "stuck");
  await user.sees("by default-1", user.region("Attempts"));
  await user.button("Retry").click();
  await user.confirm("Retry", "unstuck");
  await user.sees("The next worker that asks gets it");

  await user.follow(eventId);
  await user.button("Replay").click();
  await user.confirm("Replay", "once more");
  expect(await system.api("GET", "/queues")).toMatchObject({ queues: [{ ready: "1", waiting: "1" }] });
});

test("add, change and remove a mapping", async ({ user, system }) => {
  const { dialog } = user;
  await sell(system, "lic_1");
  await user.signIn("/mappings");
  await user.button("Map a license").click();
  await dialog.getByLabel("License").fill("lic_1");
  await dialog.getByLabel("Customer").fill("c1");
  await user.confirm("Save mapping", "a gift");
  await user.button("Change").click();
  await dialog.getByLabel("Order").fill("SO-1");
  await user.confirm("Replace mapping", "paid after all");
  expect(await system.api("GET", "/mappings/lic_1")).toMatchObject({
    order_id: "SO-1",
    customer_id: "c1",
    note: "paid after all",
  });
  await user.button("Remove").click();
  await user.confirm("Remove mapping", "the wrong license");
  await user.sees("No mappings yet");
});

test("resolve uncertain operations as done and as not done", async ({ user, system }) => {
  for (const id of ["lic_sent", "lic_unsent"]) {
    await sell(system, id, `order-of-${id}`);
    await finish(system, (await beginEmail(system, id)).token, "UNKNOWN");
  }
  await user.signIn("/operations");
  const resolve = (id: string) =>
    user.button("Resolve", user.region("Uncertain: did these happen?").getByRole("row", { name: id })).click();

  await resolve("lic_sent");
  expect(await user.dialog.getByRole("radio", { checked: true }).count()).toBe(0);
  await user.dialog.getByRole("radio", { name: /^Done/ }).check();
  await user.dialog.getByLabel("Result").fill("message 42");
  expect(await user.violations()).toEqual([]);
  await user.confirm("Resolve", "found in the mail log");
  await resolve("lic_unsent");
  await user.dialog.getByRole("radio", { name: /^Not done/ }).check();
  await user.confirm("Resolve", "not in the mail log");

  const sent = await beginEmail(system, "lic_sent");
  expect(sent).toMatchObject({ decision: "DECISION_DONE", result: "message 42" });
  expect(await beginEmail(system, "lic_unsent")).toMatchObject({ decision: "DECISION_PROCEED" });
  await user.goTo(`/operations/${sent.operation.id}`);
  await user.sees("found in the mail log", user.region("History"));
});

test("reconcile a license whose webhook was lost, through an outage, then erase it", async ({ user, system }) => {
  const id = "lic_a/b:c%41";
  const eventId = await sell(system, id, "SO-1", {
    customer: { id: "c1", name: "Example Ltd", email: "it@example.com" },
  });
  await user.signIn(licensePath(id));
  await user.sees("Access is granted");

  user.allowed.push(/status of 50\d .*:reconcile/);
  await system.vendor("PATCH", "/switches", { outage: true });
  await system.vendor("POST", `${licensePath(id)}/revoke`, { silent: true });
  await user.button("Reconcile now").click();
  await user.sees("The license cannot be fetched");
  await system.vendor("PATCH", "/switches", { outage: false });
  await user.page.locator("[aria-disabled=false]", { hasText: "Reconcile now" }).click();
  await user.sees("The vendor says revoked. Access is denied.");
  await user.sees("The vendor says that the license is revoked.");
  await user.sees("the vendor says revoked", user.region("Timeline"));
  expect(await system.api("GET", licensePath(id))).toMatchObject({ access: "ACCESS_DENIED" });

  await user.sees("it@example.com");
  await user.button("Erase personal data").click();
  user.allowed.push(/status of 400 .*:erase/);
  await user.dialog.getByLabel("Note").fill("request 17");
  await user.button("Erase for good").click();
  await user.sees("has unfinished or dead work", user.dialog.getByRole("alert"));
  await system.api("POST", "/work:complete", tokensOf(await lease(system)));
  await user.button("Erase for good").click();
  await user.sees(/^Erased$/);
  expect(await user.page.content()).not.toContain("it@example.com");
  await user.follow(eventId);
  await user.sees("The body is gone");
});

test("reconcile everything shows its progress", async ({ user, system }) => {
  for (const id of ["lic_1", "lic_2", "lic_3"]) await sell(system, id, "SO-1");
  await system.vendor("POST", "/licenses/lic_2/suspend", { silent: true });
  await system.vendor("PATCH", "/switches", { rate_limited: true });
  await user.signIn("/licenses");
  await user.button("Reconcile everything").click();
  await user.confirm("Reconcile 3 licenses", "after the weekend");
  await user.sees("0 of 3 licenses");
  await system.vendor("PATCH", "/switches", { rate_limited: false });
  await user.sees("Denied", user.page.getByRole("row", { name: "lic_2" }));
  await user.follow("Overview");
  await user.sees("3 of 3 licenses · finished");
  expect(await user.page.getByRole("progressbar").count()).toBe(0);
});

test("after a restore, record the missing effect and confirm", async ({ user, system }) => {
  await sell(system, "lic_1", "SO-1");
  await system.run(["backup", "--config", "licensehook.yaml", "backup.db"]);
  await system.serve({ database: "backup.db" });
  expect(await lease(system, "default", "0s")).toEqual([]);

  await user.signIn("/operations");
  await user.button("Record an effect").click();
  await user.dialog.getByLabel("Effect").fill("purchase_email");
  await user.dialog.getByLabel("License").fill("lic_1");
  await user.confirm("Record as done", "in the mail log");
  await user.follow("Overview");
  await user.button("Confirm restore").click();
  await user.confirm("Confirm and resume work", "checked the mail log");
  expect(await lease(system)).toHaveLength(1);
  expect(await beginEmail(system, "lic_1")).toMatchObject({ decision: "DECISION_DONE" });
});

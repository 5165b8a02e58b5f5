// The console claims nothing that did not happen.
import { expect } from "vitest";
import { test, type User } from "./browser";
import { looks, takeLook } from "./scene";
import { audit, beginEmail, createToken, event, finish, killWork, lease, sell } from "./shop";
import type { System } from "./system";

const refusals = /status of 40[04]/;

async function quarantine(system: System, id: string) {
  await system.deliver({ ...event(id), ageSeconds: 900 });
  return (await system.api<{ entries: { id: string }[] }>("GET", "/quarantine")).entries[0]?.id;
}

/** Confirms, where the dialog is to stay. */
async function press(user: User, name: string, note = "why") {
  await user.dialog.getByLabel(/^Note/).fill(note);
  await user.button(name, user.dialog).click();
}

/** Lets the next such request reach the server, and loses its reply. */
const loseReply = (user: User, url: RegExp) =>
  user.page.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 });

test("a colleague's change is not overwritten", async ({ user, system }) => {
  user.allowed.push(refusals);
  await system.api("PUT", "/mappings/lic_1", { order_id: "SO-1", customer_id: "ann", note: "two\nlines" });
  await user.signIn("/mappings");
  await user.button("Change").click();
  expect(await user.dialog.getByLabel("Note").inputValue()).toBe("two\nlines");
  await system.api("POST", "/licenses/lic_1:erase", { note: "asked" });
  await press(user, "Replace mapping");
  await user.sees("changed, erased or removed since you read it");
  expect(await system.api("GET", "/mappings/lic_1")).toMatchObject({ customer_id: "" });

  const id = await quarantine(system, "evt_1");
  await user.goTo(`/quarantine/${id}`);
  await user.button("Release").click();
  await system.api("POST", `/quarantine/${id}:dismiss`, { note: "a replay" });
  await press(user, "Release");
  await user.sees("is now dismissed");
});

test("an action with nothing to change says so", async ({ user, system }) => {
  user.allowed.push(refusals);
  await sell(system, "lic_1", "SO-1");
  await finish(system, (await beginEmail(system, "lic_1")).token, "SUCCEEDED");
  await user.signIn("/operations");
  await user.button("Record an effect").click();
  await user.dialog.getByLabel("Effect", { exact: true }).fill("purchase_email");
  await user.dialog.getByLabel("Line").fill("1");
  await press(user, "Record as done");
  expect(await user.dialog.getByRole("alert").innerText()).not.toContain("_id");
  await user.dialog.getByLabel("Line").fill("");
  await user.dialog.getByLabel("License").fill("lic_1");
  await user.confirm("Record as done", "why");
  await user.sees("Already so: this effect");

  const id = await quarantine(system, "evt_1");
  await user.goTo(`/quarantine/${id}`);
  await user.button("Dismiss").click();
  await system.api("POST", `/quarantine/${id}:dismiss`, { note: "first" });
  await user.confirm("Dismiss", "second");
  await user.sees("Already so: the entry");

  const { token } = await createToken(system, "spare", "VIEWER");
  await user.goTo("/tokens");
  await user.button("Expire").click();
  await system.api("POST", `/tokens/${token.id}:expire`, {});
  await user.confirm("Set expiry", "");
  await user.sees("Already so: the token");
});

test("a double click or a lost reply does it once, with a true count", async ({ user, system }) => {
  user.allowed.push(refusals, /net::ERR_/);
  await system.deliver(event("evt_1"));
  await user.signIn("/inbox/evt_1");
  await user.button("Replay").click();
  await user.button("Replay", user.dialog).evaluate((button: HTMLElement) => [button.click(), button.click()]);
  await user.sees("Made a new item");
  await user.button("Replay").click();
  await loseReply(user, /:replay$/);
  await press(user, "Replay");
  await user.sees("does not answer");
  await press(user, "Replay");
  await user.sees("Your first try went through");
  expect(await lease(system)).toHaveLength(3);

  await user.goTo("/tokens");
  await user.button("Create token").click();
  await user.dialog.getByLabel("Name").fill("once");
  await loseReply(user, /\/tokens$/);
  await user.button("Create").click();
  await user.sees("does not answer");
  await user.button("Create").click();
  await user.sees("Your first try went through");
  expect(await system.api("GET", "/tokens")).toMatchObject({ tokens: [{ name: "once" }] });

  for (const id of ["evt_2", "evt_3"]) await quarantine(system, id);
  await user.goTo("/quarantine");
  await user.button("Release all").click();
  await user.sees("2 entries", user.dialog);
  await loseReply(user, /:release$/);
  await press(user, "Release 2 entries");
  await user.sees("does not answer");
  await press(user, "Release 2 entries");
  await user.sees("changed 2");
});

test("the tab shows who is acting", async ({ user, system }) => {
  user.allowed.push(refusals, /status of (401|503)/);
  await user.signIn("/work");
  await user.button("Live. Pause live refresh").click();
  await user.button("Pause").click();
  const { secret } = await createToken(system, "colleague", "OPERATOR");
  await user.page.request.post(`${system.url}/v1/caller:signIn`, { headers: { Authorization: `Bearer ${secret}` } });
  await press(user, "Pause");
  await user.sees("colleague", user.page.getByRole("navigation", { name: "Main" }));
  expect(await system.api("GET", "/queues")).toMatchObject({ queues: [{ paused: false }] });

  await user.goTo("/sign-in#code=lhl_used");
  await user.sees("You are still signed in as colleague");

  await user.page.route(/\/v1\/caller$/, (route) => route.fulfill({ status: 503 }), { times: 1 });
  await user.page.reload();
  await user.button("Try again").click();
  await user.isAt("Overview");
});

test("a viewer sees no note, and everyone the real cause", async ({ user, system }) => {
  const id = await quarantine(system, "evt_1");
  await system.api("POST", `/quarantine/${id}:dismiss`, { note: "PRIVATE" });
  await system.deliver(event("evt_1"));
  await system.api("POST", "/queues/default:pause", {});
  await system.deliver(event("evt_large", `,"pad":"${"x".repeat(1 << 20)}"`)).catch(() => undefined);
  await user.signIn(`/quarantine/${id}`, (await createToken(system, "looker", "VIEWER")).secret);
  await user.sees("Accepted later");
  expect(await user.page.getByRole("main").innerText()).not.toContain("PRIVATE");
  await user.follow("Work");
  await user.sees("Its queue is paused");
  await user.follow("Overview");
  await user.sees("A delivery was too large");
  expect(await user.page.getByText("Signatures are failing").count()).toBe(0);
});

test("there is a way back from dismissing all, and events keep their arrival time", async ({ user, system }) => {
  for (const id of ["evt_1", "evt_2"]) await quarantine(system, id);
  const until = new Date(Date.now() + 1).toISOString();
  await system.api("POST", "/quarantine:dismiss", { filter: { state: "QUARANTINE_STATE_OPEN" }, note: "a slip" });
  await user.signIn("/quarantine?state=dismissed");
  await user.button("Release all").click();
  await user.confirm("Release 2 entries", "undone");
  await user.goTo(`/inbox?until=${until}`);
  await user.sees("evt_2");

  await user.page.getByLabel("From").fill("2020-01-02");
  await user.follow("evt_1");
  await user.isAt("evt_1");
  await user.page.getByRole("main").getByRole("link", { name: "Inbox" }).click();
  expect(user.page.url()).toContain("until=");
  await user.page.getByLabel("From").fill("2020-01-02");
  await user.page.keyboard.press("Enter");
  expect(new URL(user.page.url()).searchParams.get("since")).toBe("2020-01-01T23:00:00.000Z");
});

test("resolving warns of a license that the vendor does not know", async ({ user, system }) => {
  user.allowed.push(/status of \d+ .*:reconcile/);
  const begun = await beginEmail(system, "", { order_id: "SO-1", line_id: "1" });
  await finish(system, begun.token, "UNKNOWN");
  await user.signIn(`/operations/${begun.operation.id}`);
  await user.button("Resolve").click();
  await user.dialog.getByRole("radio", { name: /^Done/ }).check();
  await user.dialog.getByLabel("License it created").fill("lic_mistyped");
  await press(user, "Resolve");
  await user.sees("The vendor does not know that license");
  expect(await system.api("GET", "/mappings")).toMatchObject({ mappings: [] });
});

test("the audit log has one readable entry for each action, under the name that people know", async ({
  user,
  system,
}) => {
  await system.api("POST", `/quarantine/${await quarantine(system, "evt_1")}:dismiss`, { note: "why" });
  for (let n = 0; n < 520; n += 40)
    await Promise.all(Array.from({ length: 40 }, (_, i) => system.deliver(event(`evt_bulk_${n + i}`))));
  await killWork(system, await lease(system), "down");
  await system.api("POST", "/work:retry", { filter: { queue: "default" }, note: "why" });
  await createToken(system, "on-call", "OPERATOR");
  expect((await audit(system)).filter(({ action }) => action === "work.bulk_retry")).toHaveLength(1);
  await user.signIn();
  for (const [target, text] of [
    ["evt_1", "quarantine.dismiss"],
    ["default", "changed 520 matching queue default, state dead"],
    ["on-call", "token.create"],
  ] as const) {
    await user.goTo(`/audit?target=${target}`);
    await user.sees(text);
  }
});

test("a hung action can be left, long IDs fit at 1280 px, and buttons suit a thumb", async ({ user, system }) => {
  await system.api("PUT", `/mappings/lic_${"a".repeat(200)}`, {
    order_id: "o".repeat(200),
    customer_id: "c".repeat(200),
    note: "n",
  });
  await user.page.setViewportSize({ width: 1280, height: 800 });
  await user.signIn("/mappings");
  await user.button("Remove").click();
  expect(await user.page.locator(".table").evaluate((table) => table.scrollWidth - table.clientWidth)).toBe(0);
  await user.page.route(/\/v1\/mappings\//, () => undefined);
  await press(user, "Remove mapping");
  await user.button("Leave it running").click();
  await user.dialog.waitFor({ state: "detached" });
  await takeLook(user, looks[2]);
  expect((await user.button("Remove").boundingBox())?.height).toBeGreaterThanOrEqual(36);
});

import { expect } from "vitest";
import { test } from "./browser";
import { createToken, lease, sell, tokensOf } from "./shop";

test("a customer's licenses are one page, with an export and an erasure", async ({ user, system }) => {
  const customer = { id: "cus_1", name: "Example Ltd", email: "it@example.com" };
  for (const id of ["lic_1", "lic_2"]) await sell(system, id, "SO-1", { customer });
  await system.api("POST", "/work:complete", tokensOf(await lease(system)));
  await user.signIn();
  await user.search("it@example.com");
  await user.isAt("customer-of-SO-1");
  await user.sees("It is granted by 2 of 2 licenses.");
  for (const id of ["lic_1", "lic_2"]) await user.sees(id, user.region("Timeline"));

  await user.button("Export").click();
  const file: unknown = JSON.parse((await user.download(user.button("Download"))).toString());
  expect(file).toMatchObject({ licenses: [{ customer }, { customer }], events: [{}, {}] });
  await user.button("Erase").click();
  await user.confirm("Erase for good", "request 118");
  await user.sees("No mapping names this customer.");
  expect(await user.page.evaluate(() => document.activeElement?.tagName)).toBe("MAIN");
  await user.search("it@example.com");
  await user.sees("Nothing matches");
});

test("a search never acts on its last answer, pages its hits, and says what a viewer cannot do", async ({
  user,
  system,
}) => {
  await sell(system, "lic_1", "SO-1");
  await user.signIn("/", (await createToken(system, "looker", "VIEWER")).secret);
  await user.search("SO-1");
  await user.isAt("lic_1");
  await system.api("PUT", "/mappings/lic_1", { order_id: "SO-2", replace: true });
  await sell(system, "lic_2", "SO-1");
  await user.search("SO-1");
  await user.isAt("lic_2");

  await user.search("it@example.com");
  await user.sees("A viewer cannot search by email address");

  const rows = Array.from({ length: 60 }, (_, n) => ({ license_id: `lic_bulk_${n}`, order_id: "SO-60" }));
  await system.api("POST", "/mappings:import", { rows });
  await user.search("SO-60");
  await user.follow("Older");
  await user.sees(/^lic_bulk_0$/);
  expect(await user.page.locator(".row-link").count()).toBe(10);
});

test("a new queue is backfilled and replayed into, and an old one deleted", async ({ user, system }) => {
  await sell(system, "lic_1", "SO-1", { expires_at: "2099-03-04T12:00:00Z" });
  await system.serve({ queues: { mail: { events: ["order.*"] } } });
  await user.signIn("/work");
  await user.button("Backfill").click();
  await user.sees("such as a welcome email", user.dialog);
  await user.confirm("Backfill 1 license", "new queue");
  await user.button("Delete").click();
  await user.confirm("Delete it with 1 item", "gone");
  await user.goTo("/inbox?type=license.created");
  await user.button("Replay all").click();
  await user.button("Count").click();
  await user.sees("on all pages");
  await user.confirm("Replay 1 event", "new queue");
  expect(await system.api("GET", "/queues")).toMatchObject({ queues: [{ name: "mail", ready: "1", waiting: "1" }] });
  await user.goTo("/licenses/lic_1");
  await user.sees(/expiry.*2099/, user.region("Timeline"));
});

import { expect } from "vitest";
import { test } from "./browser";
import { beginEmail, finish, lease, sell, tokensOf } from "./shop";

test("retire a license that the vendor has deleted", async ({ user, system }) => {
  await sell(system, "lic_1", "SO-1", { floating_seats: 5 });
  await system.api("POST", "/work:complete", tokensOf(await lease(system)));
  await system.vendor("DELETE", "/licenses/lic_1");
  await user.signIn("/licenses/lic_1");
  await user.sees("floating.max_concurrent_sessions");
  user.allowed.push(/status of \d+ .*:reconcile/);
  await user.button("Reconcile now").click();
  await user.sees("The vendor does not know this license");
  await user.button("Retire").click();
  await user.confirm("Retire and deny", "deleted in the dashboard");
  await user.sees("An operator retired the license");

  await user.page.getByRole("link", { name: "default" }).first().click();
  await user.button("Cancel item").click();
  await user.sees("It carries a change of its license.", user.dialog);
  await user.confirm("Cancel item", "done by hand");
  expect(await lease(system, "default", "0s")).toEqual([]);
});

test("correct a mistaken mapping, and then its ledger", async ({ user, system }) => {
  await sell(system, "lic_1", "SO-1");
  await finish(system, (await beginEmail(system, "lic_1")).token, "SUCCEEDED");
  await user.signIn("/licenses/lic_1");
  await user.button("Change").click();
  await user.sees("purchase_email", user.dialog);
  await user.dialog.getByLabel("Order", { exact: true }).fill("SO-2");
  await user.dialog.getByLabel("If the license leaves").selectOption("follow");
  await user.confirm("Replace mapping", "");
  await user.sees("its owner changed", user.region("Timeline"));
  expect(await beginEmail(system, "lic_1")).toMatchObject({ decision: "DECISION_DONE" });

  await user.button("Detach").click();
  await user.confirm("Detach", "it was never SO-1's");
  expect(await beginEmail(system, "lic_1")).toMatchObject({ decision: "DECISION_PROCEED" });
});

test("the overview shows how long licenses wait for a fetch", async ({ user, system }) => {
  await system.serve({ sources: { default: { ...system.source, api_rate: 0.01 } } });
  for (const id of ["lic_1", "lic_2", "lic_3"]) await system.vendor("POST", "/licenses", { license_id: id });
  await user.signIn();
  await user.sees(/2 licenses, for about 3/, user.region("Sources"));
});

import { expect } from "vitest";
import { test as base } from "./browser";
import { startProvider } from "./provider";
import { audit, killWork, lease, sell } from "./shop";

const test = base.extend<{ provider: Awaited<ReturnType<typeof startProvider>> }>({
  provider: async ({ system }, provide) => {
    const provider = await startProvider(system.url);
    await system.serve({ oidc: provider.oidc });
    await provide(provider);
    provider.stop();
  },
});

test("a listed address signs in where it was going, is named in the audit log, and can be taken off", async ({
  user,
  system,
  provider,
}) => {
  await user.goTo("/work?queue=default");
  await user.page.getByRole("link", { name: "Use single sign-on" }).waitFor();
  expect(await user.violations()).toEqual([]);
  await user.follow("Use single sign-on");
  await user.button("Pause").click();
  await user.confirm("Pause", "why");
  expect(user.page.url()).toBe(`${system.url}/work?queue=default`);
  expect((await audit(system))[0]).toMatchObject({ action: "queue.pause", actor: "Listed@example.com" });

  user.allowed.push(/status of (401|502)|net::ERR_/);
  await system.serve({ oidc: { ...provider.oidc, operators: [] } });
  await user.page.reload();
  await user.isAt("Sign in to the console");
});

test("a group gives the support role, which helps a customer and nothing more", async ({ user, system, provider }) => {
  await sell(system, "lic_1", "SO-1", { customer: { id: "cus_1", email: "buyer@example.com" } });
  await killWork(system, await lease(system), "no mailbox");
  provider.state.who = "member";
  await user.goTo("/");
  await user.follow("Use single sign-on");
  await user.search("buyer@example.com");
  await user.sees("buyer@example.com", user.region("At the vendor"));
  await user.button("Retry", user.region("Timeline")).click();
  await user.confirm("Retry", "");
  await user.button("Reconcile now").click();
  await user.sees("The vendor says active");
  await user.button("Change").waitFor();
  expect(await user.button("Erase personal data").count()).toBe(0);
  await user.follow("Work");
  await user.sees("Oldest ready");
  expect(await user.button("Pause").count()).toBe(0);
});

test("nobody else gets in, and no answer with a wrong state, nonce, audience or issuer", async ({
  user,
  system,
  provider,
}) => {
  for (const [who, forged, problem] of [
    ["stranger", {}, "have no role here"],
    ["unverified", {}, "have no role here"],
    ["listed", { state: "another" }, "not begun in this browser"],
    ["listed", { nonce: "another" }, "not begun in this browser"],
    ["listed", { aud: "another-app" }, "Single sign-on failed"],
    ["listed", { iss: "https://elsewhere.example" }, "Single sign-on failed"],
  ] as const) {
    Object.assign(provider.state, { who, forged });
    await user.page.context().clearCookies();
    await user.goTo("/");
    await user.follow("Use single sign-on");
    await user.sees(problem);
  }
  expect(await audit(system)).toEqual([]);
});

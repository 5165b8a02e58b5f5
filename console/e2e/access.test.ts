import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "vitest";
import { test } from "./browser";
import { createToken, killWork, lease, sell } from "./shop";
import { adminToken } from "./system";

test("signing in keeps the address, and leaves only a cookie that scripts cannot read", async ({ user }) => {
  const { page } = user;
  user.allowed.push(/status of 401 .*signIn/);
  await user.goTo("/work?state=dead");
  await user.enterToken("not-a-token");
  await user.sees("That token is wrong, expired or revoked.");
  expect(await user.violations()).toEqual([]);

  const withToken: string[] = [];
  page.on(
    "request",
    (request) => request.headers()["licensehook-token"] && withToken.push(new URL(request.url()).pathname),
  );
  await user.enterToken(adminToken);
  await user.isAt("Work");
  await page.reload();
  await user.sees("Nothing matches these filters");
  expect(new URL(page.url()).search).toBe("?state=dead");
  expect(withToken).toEqual(["/v1/caller:signIn"]);

  const cookies = await page.context().cookies();
  expect(cookies).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  expect(cookies[0]?.expires).toBeGreaterThan(Date.now() / 1000);
  expect(JSON.stringify(cookies)).not.toContain(adminToken);
  expect(await page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length])).toEqual(["", 0, 0]);

  user.allowed.push(/status of 401/);
  await user.button("Sign out").click();
  await user.isAt("Sign in to the console");
  await page.context().addCookies(cookies);
  await page.reload();
  await user.isAt("Sign in to the console");
});

test("a sign-in link works once, and leaves the address bar", async ({ user, system }) => {
  const { url } = await system.api<{ url: string }>("POST", "/caller:createSignInLink", {});
  await user.page.goto(url);
  await user.isAt("Overview");
  expect(user.page.url()).toBe(`${system.url}/`);

  user.allowed.push(/status of 401/);
  await user.page.context().clearCookies();
  await user.page.goto(url);
  await user.sees("That sign-in link was already used");
  expect(user.page.url()).toBe(`${system.url}/sign-in`);
});

test("a revoked token returns to sign-in at the same address, and a worker token is turned away", async ({
  user,
  system,
}) => {
  user.allowed.push(/status of 40[13]/);
  const operator = await createToken(system, "on-call", "OPERATOR");
  await user.signIn("/quarantine?reason=conflict", operator.secret);
  await system.api("POST", `/tokens/${operator.token.id}:revoke`, {});
  await user.sees("Your sign-in has ended");
  expect(user.page.url()).toBe(`${system.url}/quarantine?reason=conflict`);

  await user.page.context().clearCookies();
  await user.enterToken((await createToken(system, "mailer", "WORKER")).secret);
  await user.sees(/worker token cannot use the console/i);
  expect(await user.page.context().cookies()).toEqual([]);
});

test("a viewer gets no actions, bodies, customers or error texts", async ({ user, system }) => {
  const eventId = await sell(system, "lic_1", "order-1", {
    customer: { id: "c1", name: "Private Name", email: "private@example.com" },
  });
  await killWork(system, await lease(system), "private error");
  await user.signIn("/", (await createToken(system, "support", "VIEWER")).secret);
  expect(await user.page.getByRole("link", { name: /^(Tokens|Audit log)$/ }).count()).toBe(0);

  const main = user.page.getByRole("main");
  for (const [path, text] of [
    ["/", "Needs attention"],
    ["/work", "Gave up after 1 attempt"],
    ["/mappings", "order-1"],
    ["/licenses/lic_1", "Hidden from viewers"],
    [`/inbox/${eventId}`, "Only operators can read bodies"],
  ] as const) {
    await user.goTo(path);
    await user.sees(text);
    await user.settled();
    expect(await main.locator("button:not([aria-label^=Copy])").allTextContents()).toEqual([]);
    expect(await main.textContent()).not.toMatch(/private/i);
  }

  user.allowed.push(/status of 403/);
  await user.goTo("/tokens");
  await user.sees("Your role may not see this");
});

test("another site cannot act with the cookie", async ({ user, system, onTestFinished }) => {
  await user.signIn();
  const pause = `${system.url}/v1/queues/default:pause`;
  // As text/plain, this form's body is the valid request {"note":"="}.
  const form = `<form method="post" enctype="text/plain" action="${pause}"><input name='{"note":"' value='"}'><button>Go</button></form>`;
  const other = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(form)).listen(
    0,
    "127.0.0.1",
  );
  onTestFinished(() => void other.close());
  await once(other, "listening");

  // From 127.0.0.1 the browser does send the cookie, because another port is the same site.
  for (const host of ["127.0.0.1", "localhost"]) {
    const page = await user.page.context().newPage();
    await page.goto(`http://${host}:${(other.address() as AddressInfo).port}/`);
    const [response] = await Promise.all([page.waitForResponse(pause), page.getByRole("button").click()]);
    expect(response.status()).toBe(403);
  }
  expect(await system.api("GET", "/queues")).toMatchObject({ queues: [{ paused: false }] });
});

test("an admin creates a token, sees it once, and revokes it", async ({ user, system }) => {
  const { dialog } = user;
  await user.signIn("/tokens");
  await user.button("Create token").click();
  await dialog.getByLabel("Name").fill("mailer");
  await dialog.getByRole("radio", { name: /^Worker/ }).check();
  await dialog.getByLabel("Only these queues").fill("default");
  await dialog.getByLabel("Expires").selectOption("In a week");
  expect(await user.violations()).toEqual([]);
  await user.button("Create", dialog).click();
  const secret = await dialog.locator("code").innerText();
  const whoAmI = () => fetch(`${system.directUrl}/v1/caller`, { headers: { Authorization: `Bearer ${secret}` } });
  expect(await (await whoAmI()).json()).toMatchObject({ name: "mailer", role: "ROLE_WORKER", queues: ["default"] });
  await user.button("Done").click();

  const row = user.page.getByRole("row", { name: /mailer/ });
  await user.sees(/in [67] days/, row);
  await user.button("Expire", row).click();
  await user.confirm("Set expiry", "rotating");
  await user.sees(/in (59 min|1 h)/, row);
  await user.button("Revoke", row).click();
  await user.confirm("Revoke", "no longer used");
  await user.sees("Revoked", row);
  expect((await whoAmI()).status).toBe(401);
  expect(await user.page.content()).not.toContain(secret);

  await user.follow("Audit log");
  await user.sees("no longer used");
});

import { expect } from "vitest";
import { test } from "./browser";
import { looks, openScreen, stageScene, takeLook } from "./scene";
import { event, sell } from "./shop";
import { patience, secret } from "./system";

test.for(looks)("axe finds nothing on any screen, and none scrolls sideways: $name", async (look, { user, system }) => {
  const screens = await stageScene(system);
  await takeLook(user, look);
  await user.signIn();
  const found = [];
  for (const [screen, path] of Object.entries(screens)) {
    await openScreen(user, path);
    found.push(...(await user.violations()).map((violation) => `${screen}: ${violation}`));
    const wide = await user.page.evaluate(() =>
      [...document.querySelectorAll("html, .table")].some((e) => e.scrollWidth > e.clientWidth),
    );
    if (wide) found.push(`${screen} scrolls sideways`);
  }
  expect(found).toEqual([]);
});

test("on a phone, the menu opens, leads on and closes", async ({ user }) => {
  await takeLook(user, looks[2]);
  await user.signIn();
  await user.button("Menu").click();
  expect(await user.violations()).toEqual([]);
  await user.follow("Mappings");
  await user.sees("No mappings yet");
  expect(await user.page.getByRole("navigation", { name: "Main" }).count()).toBe(0);
});

test("live refresh can be paused, and survives the server going away", async ({ user, system }) => {
  const { page } = user;
  await page.clock.install();
  await user.signIn("/inbox");
  await user.sees("No events yet");
  await system.deliver(event("evt_1"));
  await page.clock.runFor(5000);
  await user.sees("evt_1");

  await user.button("Live. Pause live refresh").click();
  await user.sees("Paused");
  const asked = await page.evaluateHandle(() => {
    const calls: unknown[] = [];
    const real = window.fetch.bind(window);
    window.fetch = (...call) => {
      calls.push(call[0]);
      return real(...call);
    };
    return calls;
  });
  await system.deliver(event("evt_2"));
  await page.clock.runFor(60_000);
  expect(await asked.jsonValue()).toEqual([]);
  await user.button("Paused. Resume live refresh").click();
  await user.sees("evt_2");

  user.allowed.push(/net::ERR_/, /status of 502/);
  await system.stopServer();
  await page.clock.runFor(5000);
  await user.sees("What you see may be out of date.");
  await user.sees("evt_2");
  await system.serve();
  await page.clock.runFor(5000);
  await page.getByRole("alert").waitFor({ state: "detached" });
});

test("filters live in the address, with times in UTC", async ({ user, system }) => {
  const { page } = user;
  const eventId = await sell(system, "lic_1");
  await system.deliver(event("evt_ping"));
  await user.signIn("/inbox");
  const shown = () => expect.poll(() => page.locator(".row-link").allTextContents(), patience);

  await page.getByRole("combobox", { name: "Type" }).selectOption("test.ping");
  await shown().toEqual(["evt_ping"]);
  await page.goBack();
  await page.getByRole("textbox", { name: "License" }).fill("lic_1");
  await page.keyboard.press("Enter");
  await shown().toEqual([eventId]);
  await page.getByLabel("Before").fill("2020-01-02T03:04");
  await page.keyboard.press("Enter");
  await user.sees("Nothing matches these filters");
  expect(Object.fromEntries(new URL(page.url()).searchParams)).toEqual({
    license_id: "lic_1",
    until: "2020-01-02T02:04:00.000Z",
  });
  await page.reload();
  expect(await page.getByLabel("Before").inputValue()).toBe("2020-01-02 03:04");
  await user.follow("Clear filters");
  await shown().toEqual(["evt_ping", eventId]);
});

test("with several sources, one ID leads to each source's own record", async ({ user, system }) => {
  await system.serve({
    sources: { default: system.source, eu: system.source },
    endpoints: { default: { source: "default", secret }, eu: { source: "eu", secret } },
  });
  for (const endpoint of ["default", "eu"])
    await system.deliver({ ...event("evt_1", `,"from":"${endpoint}"`), endpoint });
  await user.signIn();
  await user.search("evt_1");
  await user.page.getByRole("cell", { name: "eu", exact: true }).click();
  await user.button("Show body").click();
  await user.sees('"from": "eu"');
  expect(user.page.url()).toBe(`${system.url}/inbox/evt_1?source=eu`);

  await system.deliver({ ...event("evt_2"), endpoint: "eu" });
  await user.goTo("/inbox/evt_2");
  await user.button("Show body").waitFor();
  expect(user.page.url()).toBe(`${system.url}/inbox/evt_2?source=eu`);
});

test("the keyboard alone reaches a record and acts on it, and the theme is remembered", async ({ user, system }) => {
  const { page } = user;
  await sell(system, "lic_1");
  await user.signIn();
  await user.settled();
  await page.keyboard.type("gl");
  await user.sees("lic_1");
  await page.keyboard.type("j");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await user.sees("Map a license", user.dialog);
  await page.keyboard.type("gw/");
  expect(await user.dialog.getByLabel("Order").inputValue()).toBe("gw/");
  await page.keyboard.press("Escape");
  await user.dialog.waitFor({ state: "detached" });
  expect(await page.locator(":focus").innerText()).toBe("Map license");
  await page.keyboard.type("/lic_1\n");
  await user.isAt("lic_1");

  await user.button("Theme: system").click();
  await user.button("Theme: light").click();
  await page.reload();
  await user.button("Theme: dark").waitFor();
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(16, 18, 19)");
});

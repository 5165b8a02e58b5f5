import axe from "axe-core";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Browser, type Locator, type Page } from "playwright-core";
import { test as base, expect } from "vitest";
import { adminToken, patience, startSystem, type System } from "./system";

function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)));
  const path = process.env.CHROMIUM || candidates.find((candidate) => existsSync(candidate));
  if (!path) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  return path;
}

/** A person at the console. */
function userOf(page: Page, system: System) {
  const button = (name: string, within: Page | Locator = page) => within.getByRole("button", { name, exact: true });
  const dialog = page.getByRole("dialog");
  const user = {
    page,
    dialog,
    button,
    /** Patterns of browser errors that this test causes on purpose. Any other fails it. */
    allowed: [/status of 401 .*\/v1\/caller$/],
    region: (name: string) => page.getByRole("region", { name, exact: true }),
    sees: (text: string | RegExp, within: Page | Locator = page) => within.getByText(text).first().waitFor(),
    isAt: (title: string) => page.getByRole("heading", { level: 1, name: title, exact: true }).waitFor(),
    goTo: (path: string) => page.goto(system.url + path),
    follow: (name: string | RegExp) => page.getByRole("link", { name }).first().click(),

    async enterToken(token: string) {
      await page.getByLabel("Token", { exact: true }).fill(token);
      await button("Sign in").click();
    },

    async signIn(path = "/", token = adminToken) {
      await user.goTo(path);
      await user.enterToken(token);
      await page.getByRole("main").and(page.locator(".frame > *")).waitFor();
    },

    async search(text: string) {
      await page.getByRole("searchbox").fill(text);
      await page.keyboard.press("Enter");
    },

    /** Fills in the open dialog's note, confirms, and waits for the dialog to go. */
    async confirm(name: string, note: string) {
      await dialog.getByLabel(/^Note/).fill(note);
      await button(name, dialog).click();
      await dialog.waitFor({ state: "detached" });
    },

    async download(control: Locator) {
      const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
      return readFileSync(await download.path());
    },

    settled: () => page.waitForFunction(() => document.querySelector("h1") && !document.querySelector("[aria-busy]")),

    /** What axe finds on the page as it stands. */
    async violations() {
      await user.settled();
      if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() =>
        (window as unknown as { axe: typeof axe }).axe.run({ resultTypes: ["violations"] }),
      );
      return violations.flatMap(({ id, nodes }) =>
        nodes.slice(0, 3).map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
    },
  };
  return user;
}

export type User = ReturnType<typeof userOf>;

/* oxlint-disable no-empty-pattern -- Vitest reads a fixture's needs from its first parameter */

/** Gives each test a new server and a new browser profile. A script error or a policy violation fails it. */
export const test = base.extend<{ browser: Browser; system: System; user: User }>({
  browser: [
    async ({}, provide) => {
      const browser = await chromium.launch({
        executablePath: findChromium(),
        args: [
          "--disable-gpu",
          "--disable-quic",
          "--host-resolver-rules=MAP console.test 127.0.0.1",
          "--no-proxy-server",
        ],
      });
      await provide(browser);
      await browser.close();
    },
    { scope: "file" },
  ],

  system: async ({}, provide) => {
    const system = await startSystem();
    try {
      await system.serve();
      await provide(system);
    } finally {
      await system.stop();
    }
  },

  user: async ({ browser, system }, provide) => {
    const context = await browser.newContext({
      viewport: { width: 1360, height: 860 },
      timezoneId: "Europe/Berlin",
      ignoreHTTPSErrors: true,
      reducedMotion: "reduce",
    });
    context.setDefaultTimeout(patience.timeout);
    const page = await context.newPage();
    const errors: string[] = [];
    // Chromium reports policy violations and failed requests as console errors.
    page.on(
      "console",
      (message) => message.type() === "error" && errors.push(`${message.text()} ${message.location().url}`),
    );
    page.on("pageerror", (error) => errors.push(error.message));
    const user = userOf(page, system);
    await provide(user);
    await context.close();
    expect(errors.filter((error) => !user.allowed.some((pattern) => pattern.test(error)))).toEqual([]);
  },
});

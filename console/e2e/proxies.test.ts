import { test } from "./browser";
import { startNginx } from "./nginx";
import { adminToken, startSystem } from "./system";

test("behind a proxy that asks for a password of its own", async ({ user, system, onTestFinished }) => {
  const proxy = await startNginx(system.directUrl, { password: "made-up" });
  onTestFinished(() => proxy.stop());
  const page = await user.page
    .context()
    .browser()
    ?.newPage({ httpCredentials: { username: "staff", password: "made-up" } });
  if (!page) throw new Error("no page");
  onTestFinished(() => page.close());
  await page.goto(`${proxy.url}/mappings`);
  await page.getByLabel("Token", { exact: true }).fill(adminToken);
  await page.keyboard.press("Enter");
  await user.sees("No mappings yet", page);
});

test("behind a proxy on plain HTTP, under another name and port", async ({ user, system, onTestFinished }) => {
  const proxy = await startNginx(system.directUrl);
  onTestFinished(() => proxy.stop());
  const url = proxy.url.replace("127.0.0.1", "console.test");
  await system.serve({ console_url: url });
  user.allowed.push(/Cross-Origin-Opener-Policy/);
  await user.page.goto(`${url}/work`);
  await user.enterToken(adminToken);
  await user.button("Pause").click();
  await user.confirm("Pause", "");
  await user.sees("Paused default.");
});

test("two consoles on one host keep their own sign-ins", async ({ user, onTestFinished }) => {
  const other = await startSystem();
  onTestFinished(() => other.stop());
  await other.serve();
  await user.signIn();
  await user.page.goto(`${other.url}/mappings`);
  await user.enterToken(adminToken);
  await user.sees("No mappings yet");
  await user.goTo("/mappings");
  await user.sees("No mappings yet");
});

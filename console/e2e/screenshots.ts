// Writes a picture of every screen to screenshots/, for a person to look at after a change.
import { expect } from "vitest";
import { test } from "./browser";
import { looks, openScreen, stageScene, takeLook } from "./scene";

test("every screen", async ({ user, system }) => {
  async function shoot(screen: string) {
    await user.settled();
    for (const look of looks) {
      await takeLook(user, look);
      await user.page.screenshot({ path: `screenshots/${look.name}-${screen}.png`, fullPage: true });
    }
    await takeLook(user, looks[0]);
  }

  await user.goTo("/");
  await shoot("sign-in");
  await user.signIn();
  await shoot("set-up");

  await user.page.goto("about:blank");
  const screens = await stageScene(system);
  for (const [screen, path] of Object.entries(screens)) {
    await openScreen(user, path);
    expect(await user.page.getByRole("alert").allTextContents()).toEqual([]);
    await shoot(screen);
  }
  for (const [path, button] of [
    [screens.work, "Retry all dead"],
    [screens.operation, "Resolve"],
    [screens.tokens, "Create token"],
  ] as const) {
    await openScreen(user, path);
    await user.button(button).click();
    await shoot(`dialog-${button.toLowerCase().replaceAll(" ", "-")}`);
  }
});

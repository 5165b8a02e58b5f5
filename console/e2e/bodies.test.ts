import { expect } from "vitest";
import { test } from "./browser";
import { audit, event, sell } from "./shop";

test("a payload full of markup stays text, keeps its digits, and downloads byte for byte", async ({ user, system }) => {
  const { page } = user;
  const id = "evt_<img/src=x>:a/b%2F?#&";
  const markup = `<script>document.title='ran'</script><img src=x onerror=alert(1)><a href='javascript:alert(1)'>x</a>`;
  const escapes = String.raw`\ud83d\ude00 \u2028 \/`;
  const delivery = event(
    id,
    `,"html":"${markup}","big":9007199254740993,"price":1.10,"escapes":"${escapes}","raw":"😀\u202E"`,
  );
  delivery.body += "\r\n";
  expect(await system.deliver(delivery)).toBe(204);

  await user.signIn("/inbox");
  await user.follow(id);
  await user.isAt(id);
  await page.reload();
  await user.sees("Accepted", user.region("Receipts"));
  const reads = async () => (await audit(system)).filter((entry) => entry.action === "event.read_body").length;
  expect(await reads()).toBe(0);

  await user.button("Show body").click();
  const body = user.region("Body");
  await user.sees('"big": 9007199254740993,', body);
  expect(await body.locator("code").allTextContents()).toEqual(
    expect.arrayContaining([`"html": "${markup}",`, '"price": 1.10,', `"escapes": "${escapes}",`, '"raw": "😀U+202E"']),
  );
  expect(await page.getByRole("main").locator("script, img, [href^=javascript]").count()).toBe(0);
  expect(await page.title()).toBe(`${id} · licensehook`);
  expect(await user.download(user.button("Download exact bytes"))).toEqual(Buffer.from(delivery.body));
  expect(await user.violations()).toEqual([]);

  await user.button("As received").click();
  await user.sees("}U+000D↵", body);
  // The screen refreshes to show a duplicate, and does not read the body again.
  await system.deliver(delivery);
  await user.sees("Duplicate", user.region("Receipts"));
  expect(await reads()).toBe(1);
});

test("a mebibyte that is neither JSON nor UTF-8 is shown in parts, and downloads byte for byte", async ({
  user,
  system,
}) => {
  const bytes = Buffer.alloc(
    1 << 20,
    Buffer.from("<b>not JSON</b> \xff\x00 and so on, and on, and on, without a break ", "latin1"),
  );
  bytes.write("the end", bytes.length - 7);
  expect(await system.deliver({ id: "evt_1", body: bytes })).toBe(400);

  await user.signIn("/quarantine");
  await user.follow(/^Malformed/);
  await user.button("Show body").click();
  const body = user.region("Body");
  await user.sees("<b>not JSON</b> U+FFFDU+0000 and so on", body);
  expect((await body.innerText()).length).toBeLessThan(50_000);
  await body.getByRole("spinbutton").fill("999");
  await user.sees(/the end$/, body);
  expect((await user.download(user.button("Download exact bytes"))).equals(bytes)).toBe(true);
});

test("resolve a conflict: compare, reconcile the license, dismiss", async ({ user, system }) => {
  const { page } = user;
  await sell(system, "lic_1", "order-1");
  const first = event(
    "evt_1",
    ',"data":{"license_id":"lic_1","seats":9007199254740993,"plan":"pro"}',
    "license.renewed",
  );
  const second = { ...first, body: `${first.body.replace("993", "992").replace(':"pro"', ': "pro\u200B"')}\n` };
  expect([await system.deliver(first), await system.deliver(second)]).toEqual([204, 202]);

  await user.signIn();
  await user.follow("See quarantine");
  await user.follow(/^Conflict/);
  await user.sees("The first body stands.");
  expect(await user.button("Release").count()).toBe(0);
  await user.button("Compare bodies").click();
  await user.sees("3 lines differ");
  expect(await page.locator("del").allTextContents()).toEqual(["9007199254740993"]);
  expect(await page.locator("ins").allTextContents()).toEqual(["9007199254740992", "·", "U+200B", "↵"]);
  expect(await user.download(user.button("Download").first())).toEqual(Buffer.from(first.body));
  expect(await user.download(user.button("Download").last())).toEqual(Buffer.from(second.body));
  expect(await user.violations()).toEqual([]);

  await user.button("Reconcile license").click();
  await user.sees("The vendor says active.");
  await user.button("Dismiss").click();
  await user.confirm("Dismiss", "the vendor encoded it again");
  await user.sees("An operator closed it");
  expect(await system.api("GET", "/quarantine?state=QUARANTINE_STATE_DISMISSED")).toMatchObject({
    entries: [{ event_id: "evt_1", note: "the vendor encoded it again" }],
  });
});

test("releasing in bulk says what it left, and rejections show beside the entries", async ({ user, system }) => {
  await system.deliver({ ...event("evt_late"), ageSeconds: 900 });
  await system.deliver({ id: "evt_bad", body: "[]" });
  await system.deliver({ ...event("evt_forged"), signWith: "another secret" });

  await user.signIn("/quarantine");
  await user.sees("Wrong signature", user.region("Rejections"));
  await user.button("Release all").click();
  await user.dialog.getByLabel("Note").fill("the clock is right again");
  await user.button("Release 2 entries").click();
  await user.sees("Released 1 entry", user.dialog);
  await user.sees("These were left as they were", user.dialog);
  expect(await system.api("GET", "/events")).toMatchObject({ events: [{ event_id: "evt_late" }] });
});

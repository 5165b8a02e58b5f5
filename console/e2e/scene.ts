import { createHash } from "node:crypto";
import { expect } from "vitest";
import type { User } from "./browser";
import { beginEmail, createToken, event, finish, killWork, lease, sell, tokensOf } from "./shop";
import { freeAddress } from "./ports";
import { patience, type System } from "./system";

export const madeUpId = (prefix: string, n: number) =>
  `${prefix}_${createHash("sha256").update(`${prefix}${n}`).digest("hex").slice(0, 24)}`;

export const queues = {
  entitlements: { events: ["license.*"] },
  mail: { events: ["license.created", "license.renewed"] },
};

/** Fills a server with a bad day's records, and gives the address of every screen by name. */
export async function stageScene(system: System) {
  // Nothing listens there.
  const crm = {
    events: ["license.suspended"],
    push: { url: `http://${await freeAddress()}`, secret: `whsec_${"A".repeat(44)}` },
  };
  await system.serve({ queues: { ...queues, crm }, public_url: "https://hooks.example.com" });
  const license = (n: number) => madeUpId("lic", n);
  const events: string[] = [];
  for (let n = 0; n < 12; n++) {
    const customer = { id: `cus_${4100 + n}`, name: `Example ${n} Ltd`, email: `it@company${n}.example` };
    const fields = { customer, plan: n % 3 ? "pro" : "team", expires_at: "2099-01-01T00:00:00Z" };
    events.push(await sell(system, license(n), n < 11 ? `SO-${20_410 + n}` : undefined, fields));
  }
  await system.api("POST", "/work:complete", tokensOf(await lease(system, "entitlements")));

  const mail = await lease(system, "mail");
  const sent = mail.slice(4);
  for (const item of sent)
    await finish(system, (await beginEmail(system, item.event.license_id)).token, "SUCCEEDED", "message 8f21c0");
  await system.api("POST", "/work:complete", tokensOf(sent));
  await killWork(system, mail.slice(0, 2), "smtp: 550 5.1.1 mailbox unavailable");
  await system.api("POST", "/work:fail", {
    ...tokensOf(mail.slice(2, 3)),
    error: "dial tcp: i/o timeout",
    retry_after: "7200s",
  });
  const uncertain = await beginEmail(system, license(3));
  await finish(system, uncertain.token, "UNKNOWN");
  await beginEmail(system, license(3), { lease_token: mail[3]?.lease_token });

  await system.vendor("POST", `/licenses/${license(0)}/suspend`);
  await expect
    .poll(() => system.api("GET", `/licenses/${license(0)}`), patience)
    .toMatchObject({ access: "ACCESS_DENIED" });

  const data = `,"data":{"license_id":"${license(1)}","plan":"pro","max_devices":5,"invoice":9007199254740993,"features":{"updates":true}}`;
  const renewal = event(madeUpId("evt", 1), data, "license.renewed");
  for (const body of [
    renewal.body,
    renewal.body,
    `${renewal.body.replace(":5,", ": 25,").replace('"pro"', '"pro\u00A0"')}\n`,
  ]) {
    await system.deliver({ ...renewal, body });
  }
  await system.deliver({ ...event(madeUpId("evt", 2)), ageSeconds: 900 });
  await system.deliver(event(madeUpId("evt", 3), ',"data":[]', "license.revoked"));
  await system.deliver({ ...renewal, signWith: "an old secret" });
  await system.deliver(renewal);

  await createToken(system, "on-call", "OPERATOR");
  await createToken(system, "support", "VIEWER", { lifetime: "2592000s" });
  await createToken(system, "mailer", "WORKER", { queues: ["mail"] });
  const { entries } = await system.api<{ entries: { id: string }[] }>(
    "GET",
    "/quarantine?reason=QUARANTINE_REASON_CONFLICT",
  );

  return {
    overview: "/",
    search: "/search?query=SO-404",
    inbox: "/inbox",
    event: `/inbox/${events[0]}`,
    work: "/work",
    item: `/work/${mail[0]?.id}`,
    quarantine: "/quarantine",
    conflict: `/quarantine/${entries[0]?.id}`,
    operations: "/operations",
    operation: `/operations/${uncertain.operation.id}`,
    licenses: "/licenses",
    license: `/licenses/${license(0)}`,
    customer: "/customers/customer-of-SO-20410",
    mappings: "/mappings",
    tokens: "/tokens",
    audit: "/audit",
  };
}

export const looks = [
  { name: "light", colorScheme: "light", width: 1360 },
  { name: "dark", colorScheme: "dark", width: 1360 },
  { name: "phone", colorScheme: "light", width: 375 },
] as const;

export async function takeLook({ page }: User, { colorScheme, width }: (typeof looks)[number]) {
  await page.emulateMedia({ colorScheme });
  await page.setViewportSize({ width, height: 860 });
}

/** Opens a screen, with its body if it has one. */
export async function openScreen(user: User, path: string) {
  await user.goTo(path);
  await user.settled();
  for (const button of await user.page.getByRole("button", { name: /^(Show body|Compare bodies)$/ }).all()) {
    await button.click();
    await user.page.getByRole("button", { name: "Download" }).first().waitFor();
  }
}

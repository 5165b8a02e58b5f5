// What a company's shop and workers do, through the public API.
import { expect } from "vitest";
import { patience, type Delivery, type System } from "./system";

export const licensePath = (id: string) => `/licenses/${encodeURIComponent(id)}`;

/** Creates a license at the vendor, maps it to an order if one is given, and waits until it was fetched. */
export async function sell(system: System, id: string, order?: string, fields: object = {}) {
  const { event_id } = await system.vendor<{ event_id: string }>("POST", "/licenses", { license_id: id, ...fields });
  await expect.poll(() => system.api("GET", licensePath(id)), patience).toMatchObject({ access: "ACCESS_GRANTED" });
  if (order)
    await system.api("PUT", `/mappings/${encodeURIComponent(id)}`, {
      order_id: order,
      line_id: "1",
      customer_id: `customer-of-${order}`,
    });
  return event_id;
}

/** A delivery whose body ends in the given JSON text, untouched. */
export const event = (id: string, rest = "", name = "test.ping"): Delivery & { body: string } => ({
  id,
  event: name,
  body: `{"id":${JSON.stringify(id)},"event":"${name}","environment":"sandbox"${rest}}`,
});

export interface Leased {
  id: string;
  lease_token: string;
  event: { license_id: string };
}

export async function lease(system: System, queue = "default", wait = "20s") {
  const request = { max_items: 1000, wait, worker: `${queue}-1` };
  return (await system.api<{ items: Leased[] }>("POST", `/queues/${queue}/work:lease`, request)).items;
}

export const tokensOf = (items: Leased[]) => ({ lease_tokens: items.map((item) => item.lease_token) });

export const killWork = (system: System, items: Leased[], error: string) =>
  system.api("POST", "/work:fail", { ...tokensOf(items), error, permanent: true });

export const beginEmail = (system: System, license_id: string, more: object = {}) =>
  system.api<{ decision: string; token: string; result: string; operation: { id: string } }>(
    "POST",
    "/operations:begin",
    {
      license_id,
      effect: "purchase_email",
      once: true,
      ...more,
    },
  );

export const finish = (system: System, token: string, outcome: string, result = "") =>
  system.api("POST", "/operations:finish", { token, outcome: `OUTCOME_${outcome}`, result });

export async function createToken(system: System, name: string, role: string, more: object = {}) {
  return system.api<{ secret: string; token: { id: string } }>("POST", "/tokens", {
    name,
    role: `ROLE_${role}`,
    ...more,
  });
}

export const audit = async (system: System) =>
  (await system.api<{ entries: { action: string; note: string }[] }>("GET", "/audit")).entries;

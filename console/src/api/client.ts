import { create, fromJson, toJson } from "@bufbuild/protobuf";
import type { DescMessage, JsonObject, JsonValue, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { routes } from "./routes";

export type Rpc = keyof typeof routes;
export type Input<R extends Rpc> = MessageInitShape<(typeof routes)[R]["method"]["input"]>;
export type Output<R extends Rpc> = MessageShape<(typeof routes)[R]["method"]["output"]>;

export class ApiError extends Error {
  /** The HTTP status, or 0 if no answer came. */
  readonly status: number;
  /** The server's name for the cause, such as `BODY_PURGED`. */
  readonly reason: string | undefined;

  constructor(status: number, message: string, reason?: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

export const hasStatus = (error: unknown, status: number) => error instanceof ApiError && error.status === status;

export const hasReason = (error: unknown, ...reasons: string[]) =>
  error instanceof ApiError && reasons.includes(error.reason ?? "");

/** Lays a request out as the gateway reads it: path fields in the path, the rest in the query or the body. */
export function encode<R extends Rpc>(rpc: R, input: Input<R>): { url: string; body?: string } {
  const { method, verb, path } = routes[rpc];
  const schema: DescMessage = method.input;
  const fields = toJson(schema, create(schema, input), { useProtoFieldName: true }) as JsonObject;
  const url = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = (fields[name] ?? "") as string;
    delete fields[name];
    // A browser resolves dot segments even when they are escaped, and would call another route.
    if (/^\.{0,2}$/.test(value)) throw new ApiError(400, `"${value}" cannot be used as an ID in a browser`);
    return encodeURIComponent(value);
  });
  if (verb === "POST" || verb === "PUT") return { url, body: JSON.stringify(fields) };
  const query = new URLSearchParams(fields as Record<string, string>).toString();
  return { url: query ? `${url}?${query}` : url };
}

/** Who this tab shows as signed in, and what to do when a call finds the sign-in gone, or someone else's. */
export const tab = { caller: "", onSignedOut() {}, onCallerChanged() {} };

/** The keys of actions that have had no answer. One that is sent again keeps its key, so it is not done twice. */
const unanswered = new Map<string, string>();

/** Actions that get no key, because to do one again is safe, and is how its answer is had or its job is finished. */
const harmlessTwice: Rpc[] = ["exportCustomer", "reconcile", "backfillQueue", "eraseCustomer", "eraseLicense"];

function keyOf(action: string) {
  // crypto.randomUUID is missing over plain HTTP.
  const key = unanswered.get(action) ?? crypto.getRandomValues(new BigUint64Array(2)).join("-");
  unanswered.set(action, key);
  return key;
}

/** The server's field names, as the forms label them. */
const inPlainWords = (message: string) =>
  message
    .replace(/^(?:filter\.)?([a-z_]+): /, (_, field: string) => `${field} `)
    .replace(/"[^"]*"|\b(order|line|customer|license|event)_id\b/g, (all, noun?: string) => noun ?? all);

const readTimeout = 30_000;

/** Calls one RPC. The cookie authenticates it; only signing in passes a bearer token. */
export async function call<R extends Rpc>(rpc: R, input: Input<R>, bearer?: string): Promise<Output<R>> {
  const { method, verb } = routes[rpc];
  const { url, body } = encode(rpc, input);
  const headers = new Headers();
  if (body) headers.set("Content-Type", "application/json");
  // Authorization may belong to a proxy that asks for a password of its own.
  if (bearer) headers.set("Licensehook-Token", bearer);
  else if (rpc !== "getCaller") headers.set("Licensehook-Caller", encodeURIComponent(tab.caller));
  const action = `${verb} ${url} ${body}`;
  if (verb !== "GET" && !harmlessTwice.includes(rpc)) headers.set("Licensehook-Request", keyOf(action));
  // An action gets all the time it needs: giving up on it would not undo it.
  const signal = verb === "GET" ? AbortSignal.timeout(readTimeout) : undefined;

  const response = await fetch(url, { method: verb, headers, body, signal, cache: "no-store" }).catch(() => {
    throw new ApiError(0, "licensehook does not answer. Check that it is running and that you can reach it.");
  });
  const json = (await response.json().catch(() => null)) as JsonValue;
  if (json && response.status < 500) unanswered.delete(action);
  if (response.ok && json) return fromJson(method.output, json, { ignoreUnknownFields: true }) as Output<R>;

  const { message = "", details } = (json ?? {}) as { message?: string; details?: { reason?: string }[] };
  const reason = details?.[0]?.reason;
  if (response.status === 401 && reason && !bearer) tab.onSignedOut();
  if (reason === "CALLER_CHANGED") tab.onCallerChanged();
  throw new ApiError(
    response.status,
    (reason === "INVALID_FIELD" ? inPlainWords(message) : message) ||
      `The answer (HTTP ${response.status}) did not come from licensehook.`,
    reason,
  );
}

import { execFile, spawn, type ChildProcess } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { inject, vi } from "vitest";
import { startNginx } from "./nginx";
import { freeAddress } from "./ports";
import { createDatabase } from "./postgres";

export const secret = "made-up-signing-secret";
export const adminToken = "made-up-admin-token";
const apiKey = "lmp_made_up";

export const patience = { timeout: 30_000, interval: 50 };

// The developer's own settings, such as a real API key, must not reach these processes.
const cleanEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("LICENSEHOOK_")));

async function json<T>(url: string, method: string, body?: object, headers?: HeadersInit) {
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${await response.text()}`);
  return (await response.json()) as T;
}

export interface Delivery {
  id: string;
  body: string | Buffer;
  event?: string;
  endpoint?: string;
  signWith?: string;
  ageSeconds?: number;
}

/** The real server and the simulator, on loopback, with a database of their own. */
export async function startSystem() {
  const binary = inject("binary");
  const folder = mkdtempSync(join(tmpdir(), "licensehook-e2e-"));
  const [ingress, consoleAddress, grpc, vendorAddress] = [
    await freeAddress(),
    await freeAddress(),
    await freeAddress(),
    await freeAddress(),
  ];
  const [directUrl, vendorUrl, endpointUrl] = [
    `http://${consoleAddress}`,
    `http://${vendorAddress}`,
    `http://${ingress}/webhooks/default`,
  ];
  // The second run of the tests is as a company would deploy it.
  const postgres = inject("postgres");
  const database = postgres ? createDatabase(postgres) : "licensehook.db";
  const proxy = postgres ? await startNginx(directUrl, { tls: true }) : undefined;
  const url = proxy?.url ?? directUrl;
  const running = new Map<string, ChildProcess>();
  let log = "";

  async function launch(command: string, args: string[], ready: string[]) {
    const child = spawn(binary, [command, ...args], { cwd: folder, env: cleanEnv });
    running.set(command, child);
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
    await vi.waitFor(async () => {
      const answers = await Promise.all(ready.map((address) => fetch(address).catch(() => undefined)));
      if (!answers.every((answer) => answer?.ok)) throw new Error(`licensehook ${command} did not start:\n${log}`);
    }, patience);
  }

  async function kill(command: string) {
    const child = running.get(command);
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  const source = { environment: "sandbox", api_key: apiKey, api_url: vendorUrl, api_rate: 200 };

  /** Starts the server, or starts it again, with these keys of the configuration changed. */
  async function serve(changes: object = {}) {
    await kill("serve");
    const config = {
      database,
      mark_directory: folder,
      console_url: url,
      ingress_addr: ingress,
      console_addr: consoleAddress,
      grpc_addr: grpc,
      admin_token: adminToken,
      sources: { default: source },
      endpoints: { default: { secret } },
      ...changes,
    };
    writeFileSync(join(folder, "licensehook.yaml"), JSON.stringify(config), { mode: 0o600 });
    await launch("serve", ["--config", "licensehook.yaml"], [`http://${ingress}/readyz`, directUrl]);
  }

  const flags = [
    "--addr",
    vendorAddress,
    "--webhook-url",
    endpointUrl,
    "--secret",
    secret,
    "--api-key",
    apiKey,
    "--seed",
    "1",
  ];
  await launch("simulate", flags, [`${vendorUrl}/control/switches`]);

  return {
    url,
    directUrl,
    database,
    endpointUrl,
    source,
    serve,
    stopServer: () => kill("serve"),

    /** Runs another command of the binary, beside the database. */
    run: (args: string[], env: Record<string, string> = {}) =>
      promisify(execFile)(binary, args, { cwd: folder, env: { ...cleanEnv, ...env } }),

    /** Calls the REST API as the admin. */
    api: <T = object>(method: string, path: string, body?: object) =>
      json<T>(`${directUrl}/v1${path}`, method, body, { Authorization: `Bearer ${adminToken}` }),

    /** Calls the simulator's control API. */
    vendor: <T = object>(method: string, path: string, body?: object) =>
      json<T>(`${vendorUrl}/control${path}`, method, body),

    /** Signs and posts bytes that the simulator would never send, and gives the answer's status. */
    async deliver({
      id,
      body,
      event = "test.ping",
      endpoint = "default",
      signWith = secret,
      ageSeconds = 0,
    }: Delivery) {
      const t = Math.floor(Date.now() / 1000) - ageSeconds;
      const v1 = createHmac("sha256", signWith).update(`${t}.`).update(body).digest("hex");
      const headers = {
        "Content-Type": "application/json",
        "X-LMP-Event-ID": id,
        "X-LMP-Event": event,
        "X-LMP-Signature": `t=${t},v1=${v1}`,
      };
      const bytes = new Uint8Array(Buffer.from(body));
      return (await fetch(`http://${ingress}/webhooks/${endpoint}`, { method: "POST", headers, body: bytes })).status;
    },

    async stop() {
      await Promise.all([...running.keys()].map(kill));
      await proxy?.stop();
      rmSync(folder, { recursive: true });
    },
  };
}

export type System = Awaited<ReturnType<typeof startSystem>>;

// Runs each example against the real server and the simulator. It needs Go.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function eventually(check: () => unknown) {
  for (const deadline = Date.now() + 30_000; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

test("a purchase, a transfer and a refund reach each example's table", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "licensehook-examples-"));
  const binary = join(folder, "licensehook");
  execFileSync("go", ["build", "-buildvcs=false", "-o", binary, "../.."]);
  const [vendor, ingress, rest, grpc, app] = await Promise.all([1, 2, 3, 4, 5].map(freePort));
  const pushSecret = `whsec_${randomBytes(32).toString("base64")}`;
  const stops: (() => unknown)[] = [];
  t.after(async () => {
    await Promise.all(stops.map((stop) => stop()));
    rmSync(folder, { recursive: true });
  });

  /** Gives the last line that the program has printed. */
  function start(command: string, args: string[], env = {}) {
    const child = spawn(command, args, {
      env: { PATH: process.env.PATH, ...env },
      stdio: ["ignore", "pipe", "inherit"],
    });
    stops.push(() => child.kill("SIGKILL") && once(child, "exit"));
    let output = "";
    child.stdout.on("data", (text) => (output += text));
    return () => output.trim().split("\n").at(-1) ?? "";
  }
  const example = (name: string, ...args: string[]) =>
    start(process.execPath, ["--import", "tsx", `${name}.ts`, ...args], {
      SEATS_DB: join(folder, `${name}.db`),
      PORT: app,
      QUEUE: "pulled",
      LICENSEHOOK_PUSH_SECRET: pushSecret,
      LICENSEHOOK_ADDR: `127.0.0.1:${grpc}`,
      LICENSEHOOK_URL: `http://127.0.0.1:${rest}`,
      LICENSEHOOK_TOKEN: "made-up-admin-token",
    });
  const control = async (path: string, body = {}) =>
    assert.ok(
      (await fetch(`http://127.0.0.1:${vendor}/control${path}`, { method: "POST", body: JSON.stringify(body) })).ok,
    );
  const allShow = (tables: (() => string)[], customer_id: string, granted: number) =>
    eventually(() => {
      for (const table of tables)
        assert.deepEqual(JSON.parse(table()), [{ source: "default", license_id: "lic_1", customer_id, granted }]);
    });

  const config = {
    database: join(folder, "licensehook.db"),
    log_level: "warn",
    ingress_addr: `127.0.0.1:${ingress}`,
    console_addr: `127.0.0.1:${rest}`,
    grpc_addr: `127.0.0.1:${grpc}`,
    admin_token: "made-up-admin-token",
    sources: { default: { environment: "sandbox", api_key: "lmp_made_up", api_url: `http://127.0.0.1:${vendor}` } },
    endpoints: { default: { secret: "made-up-secret" } },
    queues: { pushed: { push: { url: `http://127.0.0.1:${app}`, secret: pushSecret } }, pulled: {} },
  };
  writeFileSync(join(folder, "licensehook.yaml"), JSON.stringify(config), { mode: 0o600 });
  const webhookUrl = `http://127.0.0.1:${ingress}/webhooks/default`;
  start(
    binary,
    `simulate --addr 127.0.0.1:${vendor} --webhook-url ${webhookUrl} --secret made-up-secret --api-key lmp_made_up`.split(
      " ",
    ),
  );
  start(binary, ["serve", "--config", join(folder, "licensehook.yaml")]);
  const tables = [example("receiver"), example("worker")];
  await eventually(async () => assert.ok((await fetch(`http://127.0.0.1:${ingress}/readyz`)).ok));

  await eventually(() => control("/licenses", { license_id: "lic_1" }));
  await allShow([...tables, example("checkout", "lic_1", "order-1", "ann")], "ann", 1);
  await allShow([...tables, example("checkout", "lic_1", "order-1", "bob", "transfer")], "bob", 1);
  await control("/licenses/lic_1/revoke");
  await allShow(tables, "bob", 0);
  assert.equal((await fetch(`http://127.0.0.1:${app}`, { method: "POST", body: "{}" })).status, 401);
});

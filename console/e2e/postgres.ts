import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { freeAddress } from "./ports";

declare module "vitest" {
  interface ProvidedContext {
    /** The URL of a PostgreSQL server, in the run that has one. */
    postgres?: string;
  }
}

const debian = "/usr/lib/postgresql";
const program = (name: string) =>
  existsSync(debian) ? join(debian, readdirSync(debian).at(-1) ?? "", "bin", name) : name;

export function createDatabase(server: string) {
  const name = `test_${randomBytes(8).toString("hex")}`;
  execFileSync(program("createdb"), ["--maintenance-db", `${server}/postgres`, name]);
  return `${server}/${name}?sslmode=disable`;
}

/** Starts a throwaway PostgreSQL for all tests. */
export default async function startPostgres(project: TestProject) {
  const folder = mkdtempSync(join(tmpdir(), "licensehook-e2e-"));
  chmodSync(folder, 0o777);
  // PostgreSQL refuses to run as root.
  const nobody = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {};
  const run = (name: string, ...args: string[]) =>
    execFileSync(program(name), ["-D", "data", ...args], { cwd: folder, stdio: "ignore", ...nobody });
  const address = await freeAddress();
  run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C");
  run("pg_ctl", "start", "--wait", "-o", `-h 127.0.0.1 -k '' -p ${address.split(":")[1]}`);
  project.provide("postgres", `postgres://postgres@${address}`);
  return () => {
    run("pg_ctl", "stop", "--wait", "--mode=immediate");
    rmSync(folder, { recursive: true });
  };
}

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    binary: string;
  }
}

/** Builds the real binary once for all tests. It embeds dist as it stands, so run `npm run build` first. */
export default function build(project: TestProject) {
  const folder = mkdtempSync(join(tmpdir(), "licensehook-e2e-"));
  const binary = join(folder, process.platform === "win32" ? "licensehook.exe" : "licensehook");
  execFileSync("go", ["build", "-buildvcs=false", "-o", binary, "."], { cwd: "..", stdio: "inherit" });
  project.provide("binary", binary);
  return () => rmSync(folder, { recursive: true });
}

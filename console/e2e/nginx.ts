import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { freeAddress } from "./ports";

/** A real nginx in front of a console, which like nginx's default passes on no Host header. */
export async function startNginx(upstream: string, { tls = false, password = "" } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "licensehook-nginx-"));
  const address = await freeAddress();
  const certificate =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert";
  execFileSync("openssl", certificate.split(" "), { cwd: folder, stdio: "ignore" });
  writeFileSync(join(folder, "users"), `staff:{PLAIN}${password}\n`);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid pid; events {}
    http { access_log off; ${temporary.join(" ")}
      server { listen ${address} ${tls ? "ssl" : ""}; ssl_certificate cert; ssl_certificate_key key;
        ${password && "auth_basic staff; auth_basic_user_file users;"}
        location / { proxy_pass ${upstream}; } } }`,
  );
  const program = existsSync("/usr/sbin/nginx") ? "/usr/sbin/nginx" : "nginx";
  const child = spawn(program, ["-p", folder, "-c", "nginx.conf", "-e", "log"], { stdio: "ignore" });
  await vi.waitFor(() => fetch(`http://${address}`), { timeout: 30_000 });
  return {
    url: `${tls ? "https" : "http"}://${address}`,
    async stop() {
      if (child.kill("SIGKILL")) await once(child, "exit");
      rmSync(folder, { recursive: true });
    },
  };
}

import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

const taken = new Set<number>();

/** Ports this low are never given to an outgoing connection, so one that is free now stays free. */
export async function freeAddress(): Promise<string> {
  const port = randomInt(20_000, 30_000);
  if (taken.has(port)) return freeAddress();
  taken.add(port);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch {
    return freeAddress();
  }
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

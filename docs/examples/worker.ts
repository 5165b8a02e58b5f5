// A worker that leases items over gRPC.
import { credentials, loadPackageDefinition, Metadata, status, type ServiceError } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { LeaseWorkResponse__Output } from "./gen/grpc/licensehook/v1/LeaseWorkResponse";
import type { ProtoGrpcType } from "./gen/grpc/work";
import { db, putSeat } from "./seats";

const includeDirs = [fileURLToPath(new URL("../../proto", import.meta.url))];
// Without these options, IDs would lose digits, and enums would be numbers.
const options = { includeDirs, keepCase: true, longs: String, enums: String, defaults: true };
const api = loadPackageDefinition(loadSync("licensehook/v1/work.proto", options)) as unknown as ProtoGrpcType;
// Beyond loopback, use credentials.createSsl().
const work = new api.licensehook.v1.WorkService(
  process.env.LICENSEHOOK_ADDR ?? "127.0.0.1:9090",
  credentials.createInsecure(),
);
const token = new Metadata();
token.set("authorization", `Bearer ${process.env.LICENSEHOOK_TOKEN}`);

function call<T>(
  start: (options: { deadline: number }, done: (error: ServiceError | null, reply?: T) => void) => void,
) {
  // The deadline has to outlast the long poll.
  return new Promise<T>((resolve, reject) =>
    start({ deadline: Date.now() + 45_000 }, (error, reply) => (reply ? resolve(reply) : reject(error))),
  );
}

for (;;) {
  try {
    // Take only as many as you finish within the lease, which lasts a minute.
    const request = { queue: process.env.QUEUE ?? "default", max_items: 20, wait: { seconds: 30 } };
    const { items } = await call<LeaseWorkResponse__Output>((...rest) => work.LeaseWork(request, token, ...rest));
    for (const item of items) {
      const lease_tokens = [item.lease_token];
      try {
        putSeat(item);
      } catch (error) {
        await call((...rest) => work.FailWork({ lease_tokens, error: String(error) }, token, ...rest));
        continue;
      }
      await call((...rest) => work.CompleteWork({ lease_tokens }, token, ...rest));
      console.log(JSON.stringify(db.all("SELECT source, license_id, customer_id, granted FROM seats")));
    }
  } catch (error) {
    // An absent server comes back, and so do the items in hand. A wrong token or queue needs a person.
    if (![status.UNAVAILABLE, status.DEADLINE_EXCEEDED].includes((error as ServiceError).code)) throw error;
    await sleep(1000);
  }
}

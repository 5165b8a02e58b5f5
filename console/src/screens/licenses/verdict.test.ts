import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { expect, test } from "vitest";
import { Access, LicenseSchema } from "../../api/types";
import { explainAccess } from "./verdict";

const now = Date.UTC(2027, 5, 15);
const [past, future] = [2026, 2028].map((year) => timestampFromMs(Date.UTC(year, 5, 15)));

test.each<[MessageInitShape<typeof LicenseSchema>, RegExp]>([
  [{ access: Access.GRANTED }, /does not expire/],
  [{ access: Access.GRANTED, expiresAt: future }, /active until .* 2028/],
  [{ access: Access.DENIED, status: "revoked", expiresAt: past }, /is revoked/],
  [{ access: Access.DENIED, status: "active", expiresAt: past }, /expired on .* 2026/],
  [{ access: Access.DENIED, status: "active", startsAt: future, expiresAt: future }, /does not start until .* 2028/],
  [{ access: Access.UNKNOWN }, /never fetched/],
  [{ access: Access.UNKNOWN, status: "active", fetchedAt: past }, /stale/],
])("access is explained by its cause (%#)", (license, cause) => {
  expect(explainAccess(create(LicenseSchema, license), now)).toMatch(cause);
});

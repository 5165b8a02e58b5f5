import { timestampMs } from "@bufbuild/protobuf/wkt";
import { Access, type License } from "../../api/types";
import { fullTime } from "../../text/format";

/** Why a license has the access that it has: the answer to "why has this customer no access?". */
export function explainAccess(license: License, now: number) {
  const [starts, expires] = [license.startsAt, license.expiresAt].map((at) => at && timestampMs(at));
  if (license.access === Access.GRANTED) {
    return expires
      ? `The license is active until ${fullTime(expires)}.`
      : "The license is active, and does not expire.";
  }
  if (license.access === Access.DENIED) {
    if (license.retiredAt) return "An operator retired the license, because the vendor no longer has it.";
    if (license.status !== "active") return `The vendor says that the license is ${license.status}.`;
    if (starts && starts > now) return `The license does not start until ${fullTime(starts)}.`;
    if (expires) return `The license expired on ${fullTime(expires)}, though the vendor still calls it active.`;
    return "The license has not started yet.";
  }
  const why = license.fetchedAt
    ? "Our view is stale until the next fetch succeeds."
    : "The license was never fetched from the vendor.";
  return `${why} Workers are told to change nothing.`;
}

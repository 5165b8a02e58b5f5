// What the console calls each value of the API, and what it means in plain words.
import { Access, OperationState, QuarantineReason, QuarantineState, Role, WaitReason, WorkState } from "../api/types";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export interface Word {
  name: string;
  tone: Tone;
  means: string;
}

const word = (name: string, tone: Tone = "plain", means = ""): Word => ({ name, tone, means });

export const accesses: Record<Access, Word> = {
  [Access.UNSPECIFIED]: word("Unknown"),
  [Access.GRANTED]: word("Granted", "good"),
  [Access.DENIED]: word("Denied", "bad"),
  [Access.UNKNOWN]: word("Unknown", "warn"),
};

export const workStates: Record<WorkState, Word> = {
  [WorkState.UNSPECIFIED]: word("All"),
  [WorkState.WAITING]: word("Waiting", "warn"),
  [WorkState.READY]: word("Ready", "info", "The next worker that asks gets it."),
  [WorkState.LEASED]: word("Leased", "info", "A worker holds it."),
  [WorkState.DONE]: word("Done", "good", "A worker completed it."),
  [WorkState.DEAD]: word("Dead", "bad", "It ran out of attempts or failed for good. Fix the cause, then retry it."),
  [WorkState.CANCELLED]: word(
    "Cancelled",
    "plain",
    "An operator cancelled it, or its queue takes only denials. A retry brings it back.",
  ),
};

export const waitReasons: Record<WaitReason, string> = {
  [WaitReason.UNSPECIFIED]: "Waiting",
  [WaitReason.MAPPING]: "Needs a mapping",
  [WaitReason.LICENSE_STATE]: "Needs the license's state",
  [WaitReason.RETRY_TIME]: "Waits for its next attempt",
  [WaitReason.OPERATION]: "Waits for an operation",
  [WaitReason.TURN]: "Waits for its turn",
};

export const attemptOutcomes: Record<string, Word> = {
  running: word("Running", "info"),
  done: word("Done", "good"),
  failed: word("Failed", "bad"),
  expired: word("Lease ran out", "warn"),
  cancelled: word("Cancelled"),
};

export const operationStates: Record<OperationState, Word> = {
  [OperationState.UNSPECIFIED]: word("All"),
  [OperationState.UNCERTAIN]: word(
    "Uncertain",
    "warn",
    "Nobody knows whether this effect happened, so it is not repeated. Look where it would show, then resolve it.",
  ),
  [OperationState.HELD]: word("Held", "info", "A caller is performing it."),
  [OperationState.SUCCEEDED]: word("Done", "good", "It happened, and will not be begun again."),
  [OperationState.NOT_PERFORMED]: word("Not done", "plain", "It did not happen, and may be begun again."),
  [OperationState.REOPENED]: word(
    "Reopened",
    "info",
    "Its outcome is unknown, but it is idempotent and may be begun again.",
  ),
};

export const quarantineStates: Record<QuarantineState, Word> = {
  [QuarantineState.UNSPECIFIED]: word("Open", "warn"),
  [QuarantineState.OPEN]: word("Open", "warn"),
  [QuarantineState.RELEASED]: word("Released", "good", "An operator released it into the inbox."),
  [QuarantineState.DISMISSED]: word("Dismissed", "plain", "An operator closed it without admitting it."),
  [QuarantineState.ACCEPTED]: word("Accepted later", "good", "A later delivery of the same bytes was accepted."),
};

export const quarantineReasons: Record<QuarantineReason, { name: string; means: string; next: string }> = {
  [QuarantineReason.UNSPECIFIED]: { name: "Any", means: "", next: "" },
  [QuarantineReason.CONFLICT]: {
    name: "Conflict",
    means: "The same event ID came again with a different body. The first body stands.",
    next: "Compare the two, reconcile the license so that access follows the vendor's current state, then dismiss this one.",
  },
  [QuarantineReason.NO_LICENSE_ID]: {
    name: "No license ID",
    means: "It is a license event, but has no license ID where the configuration says to look.",
    next: "Find the ID in the body, correct the source's path to it in the configuration file, which the server reads again by itself within seconds, then release it.",
  },
  [QuarantineReason.STALE_TIMESTAMP]: {
    name: "Stale timestamp",
    means: "It was signed too far from this server's time: a clock is wrong, or someone replayed a delivery.",
    next: "Check this server's clock. If the clock was at fault, release it.",
  },
  [QuarantineReason.HEADER_MISMATCH]: {
    name: "Header mismatch",
    means: "Its event headers were missing, or differ from the signed body.",
    next: "Check that your proxy passes the X-LMP headers on unchanged. The body is authentic, so it can be released.",
  },
  [QuarantineReason.ENVIRONMENT_MISMATCH]: {
    name: "Wrong environment",
    means: "Its environment is missing, or is not the one of this source.",
    next: "If it belongs to the other environment, dismiss it. If the source looks in the wrong place, correct that and release it.",
  },
  [QuarantineReason.MALFORMED]: {
    name: "Malformed",
    means: "Its signature is valid, but it has no readable event ID and name.",
    next: "Read the body, reconcile any license that it names, then dismiss it.",
  },
};

export const rejectionCauses: Record<string, Word> = {
  signature_missing: word("No signature", "bad", "A proxy may drop the header, or the sender is not the vendor."),
  signature_garbled: word("Garbled signature", "bad", "The header is not in the vendor's form."),
  signature_wrong: word("Wrong signature", "bad", "The secret differs from the vendor's, or a proxy changes the body."),
  too_large: word("Body too large", "bad", "It was over the size limit."),
  body_incomplete: word("Body cut short", "bad", "The sender stopped before the end."),
  body_encoded: word("Body compressed", "bad", "It came with a Content-Encoding."),
  not_post: word("Not a POST", "plain", "Usually a browser or a scanner."),
  unknown_endpoint: word("Unknown endpoint", "bad", "The path names no endpoint."),
  unavailable: word("Answered 503", "bad", "It could not be stored in time. The vendor tries again."),
};

export const roles: Record<Role, Word> = {
  [Role.UNSPECIFIED]: word("None"),
  [Role.VIEWER]: word("Viewer", "plain", "Reads lists and records, but no bodies or customer details."),
  [Role.SUPPORT]: word(
    "Support",
    "plain",
    "Also sees customers, searches by email, reconciles, maps and retries an item.",
  ),
  [Role.WORKER]: word("Worker", "plain", "For your services: leases work, uses operations and mappings."),
  [Role.OPERATOR]: word("Operator", "plain", "Reads everything, and acts on work, quarantine and operations."),
  [Role.ADMIN]: word("Admin", "plain", "Does everything, and manages tokens."),
};

/** For the API's open sets of text values: one that this console does not know is shown as it came. */
export const lookUp = (words: Record<string, Word>, key: string) => words[key] ?? word(key);

import type { DescMethodUnary } from "@bufbuild/protobuf";
import * as v1 from "./types";

export type Verb = "GET" | "POST" | "PUT" | "DELETE";

function route<M extends DescMethodUnary>(method: M, verb: Verb, path: string) {
  return { method, verb, path };
}

/** The REST route of every RPC that the console calls. A test holds it against routes.yaml. */
export const routes = {
  listEvents: route(v1.InboxService.method.listEvents, "GET", "/v1/events"),
  getEvent: route(v1.InboxService.method.getEvent, "GET", "/v1/events/{event_id}"),
  getEventBody: route(v1.InboxService.method.getEventBody, "GET", "/v1/events/{event_id}/body"),
  eraseEventBody: route(v1.InboxService.method.eraseEventBody, "POST", "/v1/events/{event_id}:erase"),

  listWorkItems: route(v1.WorkService.method.listWorkItems, "GET", "/v1/work"),
  getWorkItem: route(v1.WorkService.method.getWorkItem, "GET", "/v1/work/{id}"),
  retryWorkItem: route(v1.WorkService.method.retryWorkItem, "POST", "/v1/work/{id}:retry"),
  cancelWorkItem: route(v1.WorkService.method.cancelWorkItem, "POST", "/v1/work/{id}:cancel"),
  bulkRetryWork: route(v1.WorkService.method.bulkRetryWork, "POST", "/v1/work:retry"),
  bulkCancelWork: route(v1.WorkService.method.bulkCancelWork, "POST", "/v1/work:cancel"),
  replayEvent: route(v1.WorkService.method.replayEvent, "POST", "/v1/events/{event_id}:replay"),
  bulkReplayEvents: route(v1.WorkService.method.bulkReplayEvents, "POST", "/v1/events:replay"),
  backfillQueue: route(v1.WorkService.method.backfillQueue, "POST", "/v1/queues/{queue}:backfill"),
  deleteQueue: route(v1.WorkService.method.deleteQueue, "DELETE", "/v1/queues/{queue}"),
  pauseQueue: route(v1.WorkService.method.pauseQueue, "POST", "/v1/queues/{queue}:pause"),
  resumeQueue: route(v1.WorkService.method.resumeQueue, "POST", "/v1/queues/{queue}:resume"),

  listQuarantine: route(v1.QuarantineService.method.listQuarantine, "GET", "/v1/quarantine"),
  getQuarantineEntry: route(v1.QuarantineService.method.getQuarantineEntry, "GET", "/v1/quarantine/{id}"),
  getQuarantineBody: route(v1.QuarantineService.method.getQuarantineBody, "GET", "/v1/quarantine/{id}/body"),
  releaseQuarantine: route(v1.QuarantineService.method.releaseQuarantine, "POST", "/v1/quarantine/{id}:release"),
  dismissQuarantine: route(v1.QuarantineService.method.dismissQuarantine, "POST", "/v1/quarantine/{id}:dismiss"),
  eraseQuarantineBody: route(v1.QuarantineService.method.eraseQuarantineBody, "POST", "/v1/quarantine/{id}:erase"),
  bulkReleaseQuarantine: route(v1.QuarantineService.method.bulkReleaseQuarantine, "POST", "/v1/quarantine:release"),
  bulkDismissQuarantine: route(v1.QuarantineService.method.bulkDismissQuarantine, "POST", "/v1/quarantine:dismiss"),

  putMapping: route(v1.MappingService.method.putMapping, "PUT", "/v1/mappings/{license_id}"),
  getMapping: route(v1.MappingService.method.getMapping, "GET", "/v1/mappings/{license_id}"),
  listMappings: route(v1.MappingService.method.listMappings, "GET", "/v1/mappings"),
  deleteMapping: route(v1.MappingService.method.deleteMapping, "DELETE", "/v1/mappings/{license_id}"),

  getLicense: route(v1.LicenseService.method.getLicense, "GET", "/v1/licenses/{license_id}"),
  listLicenses: route(v1.LicenseService.method.listLicenses, "GET", "/v1/licenses"),
  reconcile: route(v1.LicenseService.method.reconcile, "POST", "/v1/licenses/{license_id}:reconcile"),
  reconcileAll: route(v1.LicenseService.method.reconcileAll, "POST", "/v1/licenses:reconcile"),
  retireLicense: route(v1.LicenseService.method.retireLicense, "POST", "/v1/licenses/{license_id}:retire"),
  eraseLicense: route(v1.LicenseService.method.eraseLicense, "POST", "/v1/licenses/{license_id}:erase"),

  getCustomer: route(v1.CustomerService.method.getCustomer, "GET", "/v1/customers/{customer_id}"),
  getCustomerTimeline: route(
    v1.CustomerService.method.getCustomerTimeline,
    "GET",
    "/v1/customers/{customer_id}/timeline",
  ),
  exportCustomer: route(v1.CustomerService.method.exportCustomer, "POST", "/v1/customers/{customer_id}:export"),
  eraseCustomer: route(v1.CustomerService.method.eraseCustomer, "POST", "/v1/customers/{customer_id}:erase"),

  resolveOperation: route(v1.OperationService.method.resolveOperation, "POST", "/v1/operations/{id}:resolve"),
  recordOperation: route(v1.OperationService.method.recordOperation, "POST", "/v1/operations:record"),
  detachOperation: route(v1.OperationService.method.detachOperation, "POST", "/v1/operations/{id}:detach"),
  getOperation: route(v1.OperationService.method.getOperation, "GET", "/v1/operations/{id}"),
  listOperations: route(v1.OperationService.method.listOperations, "GET", "/v1/operations"),

  getStatus: route(v1.StatusService.method.getStatus, "GET", "/v1/status"),
  getStatistics: route(v1.StatusService.method.getStatistics, "GET", "/v1/statistics"),
  search: route(v1.StatusService.method.search, "GET", "/v1/search"),
  getTimeline: route(v1.StatusService.method.getTimeline, "GET", "/v1/licenses/{license_id}/timeline"),
  confirmRestore: route(v1.StatusService.method.confirmRestore, "POST", "/v1/restore:confirm"),

  getCaller: route(v1.AccessService.method.getCaller, "GET", "/v1/caller"),
  signIn: route(v1.AccessService.method.signIn, "POST", "/v1/caller:signIn"),
  signOut: route(v1.AccessService.method.signOut, "POST", "/v1/caller:signOut"),
  createToken: route(v1.AccessService.method.createToken, "POST", "/v1/tokens"),
  listTokens: route(v1.AccessService.method.listTokens, "GET", "/v1/tokens"),
  expireToken: route(v1.AccessService.method.expireToken, "POST", "/v1/tokens/{id}:expire"),
  revokeToken: route(v1.AccessService.method.revokeToken, "POST", "/v1/tokens/{id}:revoke"),
  listAudit: route(v1.AccessService.method.listAudit, "GET", "/v1/audit"),
};

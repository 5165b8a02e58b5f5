import { timestampMs } from "@bufbuild/protobuf/wkt";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { encode } from "./client";
import { param, parseFilter } from "./filter";
import { routes } from "./routes";
import { ListEventsRequestSchema, ListWorkItemsRequestSchema, WorkState } from "./types";

const routesYaml = readFileSync("../proto/licensehook/v1/routes.yaml", "utf8");

test.each(Object.entries(routes))("%s has the route that the gateway serves", (name, { method, verb, path }) => {
  expect(method.localName).toBe(name);
  expect(routesYaml).toContain(`${method.parent.typeName}.${method.name}\n      ${verb.toLowerCase()}: ${path}\n`);
});

test("an ID stays one path segment, and cannot add a verb", () => {
  expect(encode("reconcile", { source: "eu", licenseId: "a/b:erase?x=%41#é" })).toEqual({
    url: "/v1/licenses/a%2Fb%3Aerase%3Fx%3D%2541%23%C3%A9:reconcile",
    body: '{"source":"eu"}',
  });
});

test.each(["", ".", ".."])("the ID %j, which would reach another route, is refused", (eventId) => {
  expect(() => encode("getEventBody", { eventId })).toThrow("cannot be used as an ID");
});

test("a query has the fields that are set, and large numbers keep their digits", () => {
  expect(encode("listWorkItems", { queue: "a&b", state: WorkState.DEAD, source: "" })).toEqual({
    url: "/v1/work?queue=a%26b&state=WORK_STATE_DEAD",
  });
  expect(encode("getWorkItem", { id: 9007199254740993n }).url).toBe("/v1/work/9007199254740993");
});

const workFilter = (query: string) => parseFilter(ListWorkItemsRequestSchema, new URLSearchParams(query));

test("an address becomes a request", () => {
  expect(workFilter(`state=${param(WorkState, WorkState.DEAD)}&license_id=lic+1`)).toMatchObject({
    state: WorkState.DEAD,
    licenseId: "lic 1",
  });
  const { since } = parseFilter(ListEventsRequestSchema, new URLSearchParams("since=2027-01-02T03:04:05.000Z"));
  expect(since && timestampMs(since)).toBe(Date.UTC(2027, 0, 2, 3, 4, 5));
});

test.each([
  ["qeue=mail", 'no filter named "qeue"'],
  ["state=ded", '"ded" is not a value'],
  ["queue=mail&queue=", "given twice"],
])("the filter %s is an error, never everything", (query, message) => {
  expect(() => workFilter(query)).toThrow(message);
});

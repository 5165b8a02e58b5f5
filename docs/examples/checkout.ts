// A checkout says whose a license is: checkout.ts LICENSE ORDER CUSTOMER [transfer]
import createClient from "openapi-fetch";
import type { paths } from "./gen/rest";
import { db, putSeat } from "./seats";

const [license_id, order_id, customer_id, transfer] = process.argv.slice(2);
const api = createClient<paths>({
  baseUrl: process.env.LICENSEHOOK_URL ?? "http://127.0.0.1:8081",
  headers: { Authorization: `Bearer ${process.env.LICENSEHOOK_TOKEN}` },
});

// Repeating this is harmless. Without replace, it never takes a license from another owner.
const mapped = await api.PUT("/v1/mappings/{license_id}", {
  params: { path: { license_id } },
  body: { order_id, customer_id, replace: transfer === "transfer" },
});
if (!mapped.data) throw new Error(mapped.error.message);

// The buyer is waiting, so ask the vendor now, whether or not its webhook has come.
const fetched = await api.POST("/v1/licenses/{license_id}:reconcile", { params: { path: { license_id } }, body: {} });
if (!fetched.data) throw new Error(fetched.error.message);

// This one reply has the version together with the owner that it belongs to.
const customer = await api.GET("/v1/customers/{customer_id}", { params: { path: { customer_id } } });
if (!customer.data) throw new Error(customer.error.message);
for (const license of customer.data.licenses ?? [])
  putSeat({ source: license.source, license, mapping: license.mapping });
console.log(JSON.stringify(db.all("SELECT source, license_id, customer_id, granted FROM seats")));

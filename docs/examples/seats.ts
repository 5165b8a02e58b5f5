// The app's own table of who may use the product.
import sqlite from "node-sqlite3-wasm";

export const db = new sqlite.Database(process.env.SEATS_DB ?? "seats.db");
db.exec(`CREATE TABLE IF NOT EXISTS seats (
  source TEXT, license_id TEXT, customer_id TEXT, granted INTEGER, version INTEGER, PRIMARY KEY (source, license_id))`);

export interface Item {
  source?: string;
  license?: { license_id?: string; access?: string; version?: string } | null;
  mapping?: { customer_id?: string } | null;
}

/** Safe to repeat, and in any order: an older version never overwrites a newer one. */
export function putSeat({ source = "", license, mapping }: Item) {
  // An unknown state, or an event about no license, changes nothing.
  if (!license?.license_id || !license.version || license.access === "ACCESS_UNKNOWN") return;
  db.run(
    `INSERT INTO seats VALUES (?, ?, ?, ?, ?) ON CONFLICT (source, license_id) DO UPDATE
     SET customer_id = excluded.customer_id, granted = excluded.granted, version = excluded.version
     WHERE excluded.version > seats.version`,
    // A version has 64 bits, so it comes as text.
    [
      source,
      license.license_id,
      mapping?.customer_id || null,
      license.access === "ACCESS_GRANTED",
      BigInt(license.version),
    ],
  );
}

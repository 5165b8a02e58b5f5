// All that push needs: one HTTP handler.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { db, putSeat, type Item } from "./seats";

const webhook = new Webhook(process.env.LICENSEHOOK_PUSH_SECRET ?? "");

createServer(async (request, response) => {
  try {
    // The signature is over the raw body, so verify before anything parses it.
    putSeat(webhook.verify(await text(request), request.headers as Record<string, string>) as Item);
    console.log(JSON.stringify(db.all("SELECT source, license_id, customer_id, granted FROM seats")));
    response.writeHead(204).end();
  } catch (error) {
    response.writeHead(error instanceof WebhookVerificationError ? 401 : 500).end(String(error));
  }
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1");

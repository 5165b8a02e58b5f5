import { createSign, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import Provider from "oidc-provider";
import { freeAddress } from "./ports";

const people: Record<string, object> = {
  listed: { email: "Listed@example.com", email_verified: true },
  member: { email: "member@example.com", email_verified: true, groups: ["everyone", "helpdesk"] },
  unverified: { email: "listed@example.com", email_verified: false },
  stranger: { email: "stranger@example.com", email_verified: true, groups: ["everyone"] },
};

/** A real provider, at which `who` is always signed in. `forged` replaces claims in its ID tokens, validly signed. */
export async function startProvider(consoleUrl: string) {
  const [host, port] = (await freeAddress()).split(":");
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const client = { client_id: "console", client_secret: "made-up-client-secret" };
  const issuer = `http://${host}:${port}`;
  const provider = new Provider(issuer, {
    clients: [{ ...client, redirect_uris: [`${consoleUrl}/auth/callback`] }],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["made-up"] },
    ttl: { Interaction: 60, Session: 60, Grant: 60, AccessToken: 60, IdToken: 60 },
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });
  const state = { who: "listed", forged: {} as Record<string, string> };
  provider.use(async (ctx, next) => {
    if (ctx.path.startsWith("/interaction/")) {
      const grant = new provider.Grant({ accountId: state.who, clientId: client.client_id });
      grant.addOIDCScope("openid email profile");
      const result = { login: { accountId: state.who }, consent: { grantId: await grant.save() } };
      return ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
    }
    if (ctx.path === "/auth" && state.forged.state) ctx.query = { ...ctx.query, state: state.forged.state };
    await next();
    if (ctx.path !== "/token" || ctx.status !== 200) return;
    const reply = ctx.body as { id_token: string };
    const [head, body = ""] = reply.id_token.split(".");
    const claims = { ...(JSON.parse(Buffer.from(body, "base64url").toString()) as object), ...state.forged };
    const signed = `${head}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
    reply.id_token = `${signed}.${createSign("RSA-SHA256").update(signed).sign(privateKey, "base64url")}`;
  });
  const server = provider.listen(Number(port), host);
  await once(server, "listening");
  const oidc = { issuer, ...client, operators: ["listed@example.com"], support: ["group:helpdesk"] };
  return { oidc, state, stop: () => void server.close() };
}

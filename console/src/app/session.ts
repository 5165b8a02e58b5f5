import { call, hasStatus, signedOut } from "../api/client";
import { queries } from "../api/queries";
import { Role, type Token } from "../api/types";
import { navigate } from "./router";
import { createStore } from "./store";

type Session = { state: "checking" } | { state: "out"; problem?: string } | { state: "in"; caller: Token };

export const session = createStore<Session>({ state: "checking" });

function leave(problem?: string) {
  session.set({ state: "out", problem });
  queries.clear();
}

signedOut.addEventListener("signedout", () => {
  if (session.get().state === "in") leave("Your sign-in has ended. Sign in again to go on where you were.");
});

function enter(caller: Token) {
  if (location.pathname === "/sign-in") navigate("/", { replace: true });
  session.set({ state: "in", caller });
}

/** Exchanges a token or a link's code for the cookie. The page keeps neither. */
export const signIn = async (bearer: string) => enter(await call("signIn", {}, bearer));

export async function signOut() {
  await call("signOut", {});
  leave();
}

/** Signs in with the one-time link in the address bar if there is one, and else with the cookie. */
export async function startSession() {
  const code = location.pathname === "/sign-in" && new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) navigate("/sign-in", { replace: true });
  try {
    enter(await (code ? call("signIn", {}, code) : call("getCaller", {})));
  } catch (error) {
    if (!hasStatus(error, 401)) leave((error as Error).message);
    else leave(code ? "That sign-in link was already used or has expired. Sign in with a token." : undefined);
  }
}

/** Who is signed in, and what they may do. The server decides; this only hides what would be refused. */
export function useCaller() {
  const now = session.use();
  const caller = now.state === "in" ? now.caller : undefined;
  const isAdmin = caller?.role === Role.ADMIN;
  const mayOperate = isAdmin || caller?.role === Role.OPERATOR;
  // Pausing a queue and confirming a restore reach every source.
  return { caller, isAdmin, mayOperate, mayOperateAll: mayOperate && !caller?.source };
}

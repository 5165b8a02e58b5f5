import { call, hasReason, hasStatus, tab } from "../api/client";
import { queries } from "../api/queries";
import { Role, type Token } from "../api/types";
import { toast } from "../ui/Toast";
import { navigate } from "./router";
import { createStore } from "./store";

type Session =
  | { state: "checking" }
  | { state: "unreachable"; problem: string }
  | { state: "out"; problem?: string }
  | { state: "in"; caller: Token };

export const session = createStore<Session>({ state: "checking" });

function leave(problem?: string) {
  tab.caller = "";
  session.set({ state: "out", problem });
  queries.clear();
}

tab.onSignedOut = () => {
  if (session.get().state === "in") leave("Your sign-in has ended. Sign in again to go on where you were.");
};
tab.onCallerChanged = () => void startSession();

function enter(caller: Token) {
  if (location.pathname === "/sign-in") navigate("/", { replace: true });
  const before = tab.caller;
  tab.caller = `${caller.id} ${caller.name}`;
  if (before && before !== tab.caller) {
    // Nothing that the other person could see stays on the screen.
    queries.clear();
    toast(`This browser is now signed in as ${caller.name}.`, "plain");
  }
  session.set({ state: "in", caller });
}

/** Exchanges a token or a link's code for the cookie. The page keeps neither. */
export const signIn = async (bearer: string) => enter(await call("signIn", {}, bearer));

export async function signOut() {
  await call("signOut", {});
  leave();
}

const problems = new Map([
  ["no_access", "You are signed in at your provider, but have no role here. Ask an admin to add you or your group."],
  ["not_ours", "That sign-in was not begun in this browser, or took too long. Try again."],
  ["provider", "Single sign-on failed. The server's log has the cause."],
]);

/** Signs in with the one-time link in the address bar if there is one, and else with the cookie. */
export async function startSession() {
  const given = new URLSearchParams(location.pathname === "/sign-in" ? location.hash.slice(1) : "");
  const code = given.get("code");
  let problem = problems.get(given.get("problem") ?? "");
  if (given.size > 0) navigate("/sign-in", { replace: true });
  try {
    if (code) return await signIn(code);
  } catch (error) {
    const spent = hasStatus(error, 401) || hasReason(error, "LINK_USED");
    problem = spent ? "That sign-in link was already used or has expired." : (error as Error).message;
  }
  try {
    const caller = await call("getCaller", {});
    enter(caller);
    if (problem) toast(`${problem} You are still signed in as ${caller.name}.`, "bad");
  } catch (error) {
    if (hasStatus(error, 401)) leave(problem);
    // The sign-in may well be alive, so its form would be the wrong thing to show.
    else session.set({ state: "unreachable", problem: (error as Error).message });
  }
}

/** Who is signed in, and what they may do. The server decides; this only hides what would be refused. */
export function useCaller() {
  const now = session.use();
  const caller = now.state === "in" ? now.caller : undefined;
  const isAdmin = caller?.role === Role.ADMIN;
  const mayOperate = isAdmin || caller?.role === Role.OPERATOR;
  const maySupport = mayOperate || caller?.role === Role.SUPPORT;
  // Pausing a queue and confirming a restore reach every source.
  return { caller, isAdmin, maySupport, mayOperate, mayOperateAll: mayOperate && !caller?.source };
}

import { QueryClient, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { createStore } from "../app/store";
import { call, encode, hasStatus, type Input, type Output, type Rpc } from "./client";

const refreshEvery = 5000;

/** Whether the screens refresh by themselves. */
export const live = createStore(true);

export const queries = new QueryClient({
  defaultOptions: {
    // The next refresh is the retry. A console on loopback works with the network down.
    queries: { retry: false, networkMode: "always", staleTime: 1000, gcTime: 60_000 },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

const refused = (error: unknown) => [400, 403, 404].some((status) => hasStatus(error, status));

/** Reading a body is audited, so bodies are fetched only by a click, never through useApi. */
type Read = Exclude<Extract<Rpc, `get${string}` | `list${string}` | "search">, `${string}Body`>;

/** Reads from the API, and again every few seconds while live refresh is on. */
export function useApi<R extends Read>(
  rpc: R,
  input: Input<R>,
  { enabled = true, poll = true, keep = true } = {},
): UseQueryResult<Output<R>> {
  const refresh = live.use() && poll;
  return useQuery({
    queryKey: [enabled ? encode(rpc, input).url : rpc],
    queryFn: () => call(rpc, input),
    enabled,
    // An answer that leads somewhere by itself must never be an old one.
    ...(!keep && { gcTime: 0, staleTime: 0 }),
    // Asking again does not change a refusal.
    refetchInterval: ({ state }) => refresh && !refused(state.error) && refreshEvery,
    refetchOnWindowFocus: refresh,
    refetchOnReconnect: refresh,
  });
}

/** The status of all sources. Every screen shares this one request. */
export const useStatus = () => useApi("getStatus", {});

/** Reads again what is on screen, as after an action. */
export const refreshAll = () => queries.invalidateQueries();

import { useApi } from "../api/queries";
import { href } from "./router";

/** The sources that the caller sees. The frame keeps the status fresh, so this asks for nothing more. */
export function useSources() {
  const sources = useApi("getStatus", {}, { poll: false }).data?.sources;
  return { sources: sources ?? [], several: sources?.length !== 1 };
}

/** Builds links to records. With several sources, an ID means something only beside its source. */
export function useLinks() {
  const { several } = useSources();
  const list = (path: string, source: string, params: Record<string, string> = {}) =>
    href(path, { source: several ? source : "", ...params });
  return {
    list,
    event: (source: string, id: string) => list(`/inbox/${encodeURIComponent(id)}`, source),
    customer: (source: string, id: string) => list(`/customers/${encodeURIComponent(id)}`, source),
    license: (source: string, id: string) => list(`/licenses/${encodeURIComponent(id)}`, source),
  };
}

import { useSyncExternalStore } from "react";

/** One value that any code may set and any component may watch. */
export function createStore<T>(value: T) {
  const watchers = new Set<() => void>();
  const get = () => value;
  const watch = (watcher: () => void) => {
    watchers.add(watcher);
    return () => void watchers.delete(watcher);
  };
  const useValue = () => useSyncExternalStore(watch, get);
  return {
    get,
    set: (next: T) => {
      value = next;
      watchers.forEach((watcher) => watcher());
    },
    use: useValue,
  };
}

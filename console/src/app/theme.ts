import { createStore } from "./store";

const themes = ["system", "light", "dark"] as const;
const key = "licensehook-theme";

export const theme = createStore(themes.find((t) => t === localStorage.getItem(key)) ?? "system");
document.documentElement.dataset.theme = theme.get();

export function nextTheme() {
  const next = themes[themes.indexOf(theme.get()) + 1] ?? "system";
  localStorage.setItem(key, next);
  document.documentElement.dataset.theme = next;
  theme.set(next);
}

import { CircleAlert, CircleCheck } from "lucide-react";
import { createStore } from "../app/store";

const shown = createStore<{ text: string; tone: "good" | "bad" } | null>(null);
let timer: ReturnType<typeof setTimeout>;

/** Says for a few seconds how an action went. */
export function toast(text: string, tone: "good" | "bad" = "good") {
  shown.set({ text, tone });
  clearTimeout(timer);
  timer = setTimeout(() => shown.set(null), tone === "good" ? 6000 : 12_000);
}

export function Toast() {
  const now = shown.use();
  return (
    <output className="toasts">
      {now && (
        <span className={`toast ${now.tone}`}>
          {now.tone === "good" ? <CircleCheck /> : <CircleAlert />} <span>{now.text}</span>
        </span>
      )}
    </output>
  );
}

import { CircleAlert, CircleCheck, Info } from "lucide-react";
import { createStore } from "../app/store";

type Tone = "good" | "bad" | "plain";

const icons = { good: <CircleCheck />, bad: <CircleAlert />, plain: <Info /> };

const shown = createStore<{ text: string; tone: Tone } | null>(null);
let timer: ReturnType<typeof setTimeout>;

/** Says for a few seconds how an action went. */
export function toast(text: string, tone: Tone = "good") {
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
          {icons[now.tone]} <span>{now.text}</span>
        </span>
      )}
    </output>
  );
}

import { useEffect, useRef } from "react";
import { live } from "../api/queries";
import { Dialog, dialog } from "../ui/Dialog";
import { navigate } from "./router";
import { useSections } from "./sections";

function moveRow(by: number) {
  const rows = [...document.querySelectorAll<HTMLElement>("main a.row-link")];
  const at = rows.findIndex((row) => row.closest("tr")?.contains(document.activeElement));
  rows[at < 0 ? 0 : at + by]?.focus();
}

export const showShortcuts = () => dialog.set(<Shortcuts />);

const commands = new Map([
  ["/", { does: "Search", run: () => document.getElementById("search")?.focus() }],
  ["j", { does: "Next row", run: () => moveRow(1) }],
  ["k", { does: "Previous row", run: () => moveRow(-1) }],
  [".", { does: "Pause or resume live refresh", run: () => live.set(!live.get()) }],
  ["?", { does: "Show these shortcuts", run: showShortcuts }],
]);

export function useShortcuts() {
  const sections = useSections();
  const afterG = useRef(false);
  useEffect(() => {
    const onKey = (e: KeyboardEvent) => {
      const typing = e.target instanceof Element && e.target.closest("input, textarea, select");
      // The browser reports a dialog's closing later than it happens, and a quick key comes in between.
      if (typing || document.querySelector("dialog[open]") || e.ctrlKey || e.metaKey || e.altKey) return;
      const section = afterG.current ? sections.find((s) => s.key === e.key) : undefined;
      afterG.current = e.key === "g";
      const run = section ? () => navigate(section.path) : commands.get(e.key)?.run;
      if (!run) return;
      e.preventDefault();
      run();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [sections]);
}

function Shortcuts() {
  const sections = useSections();
  return (
    <Dialog title="Keyboard shortcuts">
      <ul className="shortcuts">
        {[...commands].map(([key, { does }]) => (
          <li key={key}>
            <span>{does}</span> <kbd>{key}</kbd>
          </li>
        ))}
        {sections.map(({ key, name }) => (
          <li key={key}>
            <span>Go to {name}</span> <kbd>g</kbd> <kbd>{key}</kbd>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

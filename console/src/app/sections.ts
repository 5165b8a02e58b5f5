import {
  Activity,
  ArrowLeftRight,
  BadgeCheck,
  Inbox,
  KeyRound,
  Layers,
  ScrollText,
  ShieldAlert,
  Zap,
} from "lucide-react";
import type { LucideIcon } from "lucide-react";
import type { Status } from "../api/types";
import { sum } from "../text/format";
import { useCaller } from "./session";

interface Section {
  path: string;
  name: string;
  icon: LucideIcon;
  /** The key that goes there after "g". */
  key: string;
  /** How many things there need a person. */
  needs?: (status: Status) => bigint;
  only?: "mayOperate" | "isAdmin";
}

const sections: Section[] = [
  { path: "/", name: "Overview", icon: Activity, key: "o", needs: (s) => BigInt(s.attention.length) },
  { path: "/inbox", name: "Inbox", icon: Inbox, key: "i" },
  { path: "/work", name: "Work", icon: Layers, key: "w", needs: (s) => sum(s.queues, (q) => q.dead) },
  {
    path: "/quarantine",
    name: "Quarantine",
    icon: ShieldAlert,
    key: "q",
    needs: (s) => sum(s.sources, (x) => x.openQuarantine),
  },
  {
    path: "/operations",
    name: "Operations",
    icon: Zap,
    key: "p",
    needs: (s) => sum(s.sources, (x) => x.uncertainOperations),
  },
  { path: "/licenses", name: "Licenses", icon: BadgeCheck, key: "l" },
  { path: "/mappings", name: "Mappings", icon: ArrowLeftRight, key: "m" },
  { path: "/tokens", name: "Tokens", icon: KeyRound, key: "t", only: "isAdmin" },
  { path: "/audit", name: "Audit log", icon: ScrollText, key: "a", only: "mayOperate" },
];

/** The parts of the console that the caller's role may open. */
export function useSections() {
  const may = useCaller();
  return sections.filter((section) => !section.only || may[section.only]);
}

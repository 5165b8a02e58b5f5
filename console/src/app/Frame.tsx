import { Keyboard, LogOut, Menu, Monitor, Moon, Pause, Play, Search, Sun } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode } from "react";
import { live, refreshAll, useStatus } from "../api/queries";
import logo from "../logo.svg";
import { compact } from "../text/format";
import { roles } from "../text/words";
import { dialog } from "../ui/Dialog";
import { formText } from "../ui/form";
import { Toast, toast } from "../ui/Toast";
import { showShortcuts, useShortcuts } from "./keyboard";
import { href, Link, navigate, useAddress } from "./router";
import { useSections } from "./sections";
import { signOut, useCaller } from "./session";
import { nextTheme, theme } from "./theme";

/** Everything around a screen: navigation, search, and the one open dialog. */
export function Frame({ children }: { children: ReactNode }) {
  const address = useAddress();
  const { pathname } = address;
  const main = useRef<HTMLElement>(null);
  // The menu belongs to the address it was opened at, so any navigation closes it.
  const [menuAt, setMenuAt] = useState<URL>();
  const menuOpen = menuAt === address;
  useShortcuts();

  useEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
    return () => dialog.set(null);
  }, [pathname]);

  return (
    <div className="frame">
      <button className="skip button" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header className="topbar">
        <button
          className="icon-button menu-button"
          aria-label="Menu"
          aria-expanded={menuOpen}
          onClick={() => setMenuAt(menuOpen ? undefined : address)}
        >
          <Menu />
        </button>
        <SearchBox />
        <LiveSwitch />
      </header>
      <Sidebar open={menuOpen} pathname={pathname} />
      <main ref={main} tabIndex={-1}>
        {children}
      </main>
      {dialog.use()}
      <Toast />
    </div>
  );
}

export function Brand() {
  return (
    <span className="brand">
      <img src={logo} alt="" width={22} height={22} /> licensehook
    </span>
  );
}

function Sidebar({ open, pathname }: { open: boolean; pathname: string }) {
  const status = useStatus().data;
  const { caller } = useCaller();
  const current = `/${pathname.split("/")[1]}`;
  const themeName = theme.use();
  const ThemeIcon = { system: Monitor, light: Sun, dark: Moon }[themeName];
  const environments = [...new Set(status?.sources.map((source) => source.environment))];
  return (
    <nav className={open ? "sidebar open" : "sidebar"} aria-label="Main">
      <div className="sidebar-head">
        <Brand />
        {environments.length === 1 && <span className="tag">{environments[0]}</span>}
      </div>
      <ul>
        {useSections().map(({ path, name, icon: Icon, needs }) => {
          const count = status && needs?.(status);
          return (
            <li key={path}>
              <Link to={path} aria-current={path === current ? "page" : undefined}>
                <Icon /> {name}
                {!!count && (
                  <span className="needs">
                    {compact(count)}
                    <span className="unseen"> to look at</span>
                  </span>
                )}
              </Link>
            </li>
          );
        })}
      </ul>
      <div className="sidebar-foot">
        <bdi className="who">{caller?.name}</bdi>
        <small>{caller && roles[caller.role].name}</small>
        <Tool name={`Theme: ${themeName}`} onClick={nextTheme} icon={<ThemeIcon />} />
        <Tool name="Keyboard shortcuts" onClick={showShortcuts} icon={<Keyboard />} />
        <Tool
          name="Sign out"
          onClick={() => void signOut().catch((error: Error) => toast(error.message, "bad"))}
          icon={<LogOut />}
        />
      </div>
    </nav>
  );
}

function Tool({ name, icon, onClick }: { name: string; icon: ReactNode; onClick: () => void }) {
  return (
    <button className="icon-button" aria-label={name} title={name} onClick={onClick}>
      {icon}
    </button>
  );
}

function SearchBox() {
  const { maySupport } = useCaller();
  return (
    <search className="search">
      <form
        onSubmit={(e) => {
          e.preventDefault();
          const query = formText(e.currentTarget)("query");
          if (!query) return;
          navigate(href("/search", { query }));
          // The same search again is a wish for a new answer.
          void refreshAll();
          e.currentTarget.reset();
        }}
      >
        <Search />
        <input
          id="search"
          name="query"
          type="search"
          aria-label="Search"
          placeholder={`Paste an event, license, order or customer ID${maySupport ? ", or an email address" : ""}`}
          autoComplete="off"
          spellCheck={false}
        />
        <kbd aria-hidden>/</kbd>
      </form>
    </search>
  );
}

function LiveSwitch() {
  const on = live.use();
  const { isError } = useStatus();
  const [word, tone] = !on ? ["Paused", "plain"] : isError ? ["No answer", "bad"] : ["Live", "good"];
  const action = on ? "Pause live refresh" : "Resume live refresh";
  const flip = () => {
    live.set(!on);
    if (!on) void refreshAll();
  };
  return (
    <button className="button live" title={action} aria-label={`${word}. ${action}`} onClick={flip}>
      <span className={`dot ${tone}`} /> {word} {on ? <Pause /> : <Play />}
    </button>
  );
}

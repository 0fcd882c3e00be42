// The frame of the console: the sidebar, and whichever view the address names.

import { loseLogin } from "./account.js";
import { Chats } from "./chat/chats.js";
import { button, iconButton } from "./components.js";
import { Connection } from "./connection.js";
import { pickDialog } from "./dialogs.js";
import { announce, arrange, fill, h } from "./dom.js";
import { PageView } from "./page_view.js";
import { currentRoute, go, PAGES, placeAddress, sessionAddress } from "./routes.js";
import { Sidebar } from "./sidebar.js";
import { folderName, titleOf } from "./words.js";
import { Workspaces } from "./workspaces.js";

const NARROW = matchMedia("(max-width: 760px)");
const QUIET_MS = 600; // a connection that is back by then needs no word

export async function start(root, login) {
  const connection = new Connection();
  const banner = connectionBanner(connection);
  fill(root, banner);
  connection.on("revoked", loseLogin);
  connection.start();
  const hello = await new Promise((resolve) => connection.on("open", resolve));
  // The daemon was upgraded, or its rules for this login have changed.
  connection.on("open", ({ build, access }) => (build !== hello.build || access !== hello.access) && location.reload());
  followViewport();
  const shell = new Shell(connection, { ...login, ...hello }, banner);
  fill(root, shell.element);
  // With nothing to write in, the start would be an empty page.
  if (hello.access === "read-only" && !location.hash.slice(2)) {
    const [latest] = await connection.read("session.list", { limit: 1, only: "top" });
    if (latest) history.replaceState(null, "", sessionAddress(latest.id));
  }
  shell.route();
}

class Shell {
  #main = h("main.main");
  #view = null;
  #page = "new";
  #waiting = 0;

  constructor(connection, login, banner) {
    Object.assign(this, { connection, banner, cwd: login.cwd, machine: login.machine });
    this.workspaces = new Workspaces(connection, login.activity);
    this.sidebar = new Sidebar(connection, this.workspaces, login, () => this.#closeDrawer());
    this.surroundings = {
      access: login.access,
      topbar: (title, ...controls) => this.#topbar(title, controls),
      workspacePicker: (name, cwd) => this.#workspacePicker(name, cwd),
      noteSession: (session) => session === this.#view?.session && this.#drawPlace(),
    };
    this.chats = new Chats(connection, this.surroundings);
    const skip = button("Skip to the content", () => this.#view.focus(), { class: "skip" });
    this.element = h(
      "div.shell",
      skip,
      this.sidebar.element,
      h("div.scrim", { onclick: () => this.#closeDrawer() }),
      this.#main,
    );
    this.workspaces.onchange = () => {
      this.sidebar.draw();
      this.#drawTitle();
    };
    // Also a link to what is shown already, which changes no address.
    this.sidebar.element.addEventListener("click", (event) => event.target.closest("a") && this.#setDrawer(false));
    NARROW.addEventListener("change", () => this.#setDrawer(false));
    addEventListener("hashchange", () => {
      for (const note of document.querySelectorAll(".toast.error")) note.remove(); // it was about the last page
      this.route();
    });
    addEventListener("keydown", (event) => this.#press(event));
  }

  route() {
    const { name, id, cwd, seq } = currentRoute();
    this.#page = Object.hasOwn(PAGES, name) || (name === "session" && id) ? name : "new";
    this.#view?.hide();
    if (this.#page === "session") this.#view = this.chats.view({ id });
    else {
      this.cwd = cwd ?? this.cwd;
      this.#view =
        this.#page === "new"
          ? this.chats.view({ cwd: this.cwd })
          : new PageView(name, this.cwd, this.connection, this.surroundings);
    }
    this.#setDrawer(false);
    arrange(this.#main, [this.banner, this.#view.element]);
    this.#view.show(seq);
    this.#view.focus();
    this.workspaces.setCurrent(this.#view.session?.id ?? null);
    this.#drawPlace();
  }

  #drawPlace() {
    const info = this.#view.session?.info;
    if (info && !info.childOf) this.cwd = info.cwd; // a child may work in a worktree of its own
    this.sidebar.setPlace(this.#page, this.cwd);
    this.#drawTitle();
  }

  #drawTitle() {
    const { session, title } = this.#view ?? {};
    const [waiting, elsewhere] = [this.workspaces.waiting(), this.workspaces.waiting(session?.id)];
    // Never "mendcode" alone: computer control keeps its input away from a window whose title has "· mendcode".
    const name = title || (session?.info && titleOf(session.info)) || "Console";
    const whole = [waiting && `(${waiting}) Waiting for you`, name, "mendcode"].filter(Boolean).join(" · ");
    if (document.title !== whole) document.title = whole;
    this.element.classList.toggle("others-wait", elsewhere > 0);
    if (waiting > this.#waiting && elsewhere) announce("Another session is waiting for you.");
    this.#waiting = waiting;
  }

  #topbar(title, controls) {
    const open = iconButton("menu", "Open the sidebar", () => this.#setDrawer(true), { class: "drawer-button" });
    return h("header.topbar", open, h("div.topbar-title", title), controls);
  }

  #workspacePicker(name, cwd) {
    const choose = async () => {
      const choices = this.workspaces.all.map((each) => ({
        label: folderName(each.cwd),
        detail: each.cwd,
        isCurrent: each.cwd === cwd,
      }));
      const chosen = await pickDialog({ title: "Workspace", choices });
      if (chosen) go(placeAddress(name, chosen.detail));
    };
    return button(h("span.clip", folderName(cwd)), choose, {
      icon: "folder",
      title: cwd,
      "aria-label": `Workspace: ${folderName(cwd)}`,
    });
  }

  #setDrawer(isWanted) {
    const isOpen = isWanted && NARROW.matches;
    this.element.classList.toggle("drawer-open", isOpen);
    this.#main.inert = isOpen;
    if (isOpen) this.sidebar.element.querySelector(".drawer-close").focus();
  }

  #closeDrawer() {
    this.#setDrawer(false);
    this.#main.querySelector(".drawer-button").focus();
  }

  #press(event) {
    if (document.querySelector("dialog[open]")) return;
    if (event.key === "Escape" && this.#main.inert) this.#closeDrawer();
    if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      this.#setDrawer(true);
      this.sidebar.focusSearch();
    }
  }
}

function connectionBanner(connection) {
  const banner = h("div.banner", { role: "status" });
  const show = () => {
    if (connection.isOpen || banner.firstChild) return;
    fill(
      banner,
      h("span.spinner"),
      h("span", "Reconnecting…"),
      button("Try now", () => connection.retryNow(), { kind: "quiet" }),
    );
  };
  connection.on("down", () => setTimeout(show, QUIET_MS));
  connection.on("open", () => fill(banner));
  connection.on("outdated", () =>
    fill(
      banner,
      "mendcode was upgraded.",
      button("Reload", () => location.reload(), { kind: "quiet" }),
    ),
  );
  return banner;
}

/** Safari lays its keyboard over the page, where others make the page smaller. */
function followViewport() {
  const fit = () => {
    const { height, offsetTop, scale } = visualViewport;
    if (Math.abs(scale - 1) > 0.01) return; // the user is zooming
    const sizes = { height, top: offsetTop, covered: Math.max(0, innerHeight - height - offsetTop) };
    for (const [name, size] of Object.entries(sizes))
      document.documentElement.style.setProperty(`--${name}`, `${size}px`);
  };
  visualViewport.addEventListener("resize", fit);
  visualViewport.addEventListener("scroll", fit);
}

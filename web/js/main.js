// Starts the page, and connects the header's buttons and the keyboard to it.

import * as api from "./api.js";
import { el, find } from "./dom.js";
import { Editor } from "./editor.js";
import { listen } from "./keys.js";
import { fresh, fromFragment } from "./link.js";
import { axesOf } from "./map.js";
import { complain, toast } from "./notices.js";
import { Playground } from "./playground.js";

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
}

/**
 * @param {Playground} playground
 * @param {string} kind
 */
function render(playground, kind) {
  const { job, pinned } = playground.state;
  return api.download(kind, { job, pinned, axes: axesOf(playground.mapKnobs, job.changes) });
}

/**
 * @param {Playground} playground
 * @param {string} kind
 */
async function download(playground, kind) {
  find("#downloads").hidePopover();
  toast("Preparing the download…");
  const { name, text } = await render(playground, kind);
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
  toast(`Downloaded ${name}`);
}

/** @param {Playground} playground */
async function copyLink(playground) {
  await navigator.clipboard.writeText(playground.link);
  toast("Link copied");
}

/** @param {Playground} playground */
function connectKeys(playground) {
  const { player } = playground.theatre;
  /** @param {number} which */
  const direction = (which) => (which ? 1 : -1);
  listen(find("#keys"), [
    { keys: ["Space"], does: "Play or pause", act: () => player.toggle() },
    {
      keys: ["←", "→"],
      does: "Step one event",
      act: (which) => player.show(player.index + direction(which)),
    },
    {
      keys: ["Shift ←", "Shift →"],
      does: "Step to a refusal, spill, eviction or failure",
      act: (which) => player.skip(direction(which)),
    },
    {
      keys: ["Home", "End"],
      does: "Go to the start or the end",
      act: (which) => player.show(which * player.moments.length),
    },
    { keys: ["P"], does: "Pin or unpin this run", act: () => playground.togglePin() },
    {
      keys: ["[", "]"],
      does: "Previous or next lesson",
      act: (which) => playground.nav.move(direction(which)),
    },
    { keys: ["T"], does: "Light or dark", act: switchTheme },
    { keys: ["?"], does: "This list", act: () => find("#keys").togglePopover() },
  ]);
}

async function main() {
  const start = await api.start();
  const playground = new Playground(start);
  const editor = new Editor(start, (scenario, { edited, notes }) => {
    playground.importNotes = notes;
    const pinned = edited && !playground.state.job.lesson ? playground.state.pinned : null;
    playground.go({ ...fresh(null, scenario), pinned }, true);
  });

  find("#open").onclick = async () => {
    const present = await render(playground, "scenario").catch(() => null);
    editor.show(present?.text ?? playground.state.job.scenario);
  };
  for (const button of find("#downloads").querySelectorAll("button")) {
    button.onclick = () => download(playground, button.dataset.download ?? "").catch(complain);
  }
  find("#copy-link").onclick = () => copyLink(playground).catch(complain);
  find("#theme").onclick = switchTheme;
  connectKeys(playground);

  const home = () => (start.scenario ? fresh(null, start.scenario) : fresh(start.lessons[0].id));
  const follow = () => playground.go(fromFragment(location.hash) ?? home(), false);
  addEventListener("popstate", follow);
  follow();
}

main().catch(complain);

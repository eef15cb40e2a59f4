// Starts the page, and connects the header's buttons and the keyboard to it.

import * as api from "./api.js";
import { el, find } from "./dom.js";
import { Editor } from "./editor.js";
import { forGood } from "./keeping.js";
import { listen } from "./keys.js";
import { complain, copy, toast } from "./notices.js";
import { Playground } from "./playground.js";
import { fresh } from "./state.js";
import { cancelWork, withProgress } from "./work.js";

/** @import { Job } from "./types.js" */

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  forGood.set("theme", dataset.theme);
}

/**
 * @param {Playground} playground
 * @param {string} kind
 */
async function download(playground, kind) {
  find("#downloads").hidePopover();
  const shown = playground.onScreen(kind === "map");
  if (!shown) return toast("That is not on screen, so there is nothing to download");
  const file = await withProgress("Preparing the download", (watch) =>
    api.download(kind, shown, watch),
  );
  if (!file) return;
  const href = URL.createObjectURL(new Blob([file.text], { type: "application/octet-stream" }));
  el("a", { href, download: file.name }).click();
  // The browser reads the file a moment after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  toast(`Downloaded ${file.name}`);
}

/** A chosen variant cannot be written into a text that keeps its variants. @param {Job} job */
const hasVariant = (job) => job.changes.some(([key]) => key === "variant");

/**
 * @param {Playground} playground
 * @param {import("./types.js").Start} start
 */
function connectEditor(playground, start) {
  const editor = new Editor(start, ({ scenario, log }, isEdit) => {
    const { state } = playground;
    const isSameJob = isEdit && !state.job.lesson;
    const changes = isEdit && hasVariant(state.job) ? state.job.changes : [];
    const kept = isSameJob ? { pinned: state.pinned, log: state.log, axes: state.axes } : { log };
    playground.go({ ...fresh(null), ...kept, job: { lesson: null, scenario, changes } });
  });
  find("#open").onclick = async () => {
    const { job } = playground.state;
    const whole = hasVariant(job) ? { ...job, changes: [] } : job;
    const asked = api.download("scenario", {
      job: whole,
      pinned: null,
      axes: [],
      followed: "trouble",
    });
    editor.show((await asked.catch(() => null))?.text ?? job.scenario);
  };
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
  const theme = forGood.get("theme", "");
  if (theme) document.documentElement.dataset.theme = theme;
  const start = await api.start();
  const playground = new Playground(start);
  connectEditor(playground, start);
  connectKeys(playground);
  for (const button of find("#downloads").querySelectorAll("button")) {
    button.onclick = () => download(playground, button.dataset.download ?? "").catch(complain);
  }
  find("#copy-link").onclick = () => {
    const { link } = playground;
    if (link) copy(link, "Link copied");
    else toast("This job is too large for a link. Download its scenario");
  };
  find("#theme").onclick = switchTheme;
  find("#work button").onclick = cancelWork;
  addEventListener("popstate", () => playground.followAddress());
  playground.followAddress();
}

main().catch(complain);

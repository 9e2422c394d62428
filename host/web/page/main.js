// Holds the match on show, and joins the controls to the server.

import { Board } from "./board.js";
import { $, h, rove } from "./dom.js";
import { Editor } from "./editor.js";
import { Inspector } from "./inspector.js";
import { drawFacts, drawHistory, drawMoves, drawSearch, drawSeats, drawStatus } from "./panels.js";
import { ask, upload } from "./server.js";

const POLL_MS = 150, REPLAY_MS = 700;

const inspector = new Inspector();
const editor = new Editor((text) => open(() => ask({ do: "rules", text })));

let game, view, board;
let cursor = null; // the step on show, or null to follow the match
let looks = 0, openings = 0; // so that a reply which has been overtaken is dropped
let orders = Promise.resolve(); // one at a time, since the server answers on several threads
let polling, replaying, inspected;

function complain(error) {
  $("problem").firstChild.textContent = error.message;
  $("problem").hidden = false;
}

/** `request` gives a new table's key. The match on show stays if it fails. */
async function open(request) {
  const number = ++openings;
  document.body.classList.add("loading");
  try {
    const { table } = await request();
    const described = await ask({ do: "describe", table });
    const stale = number === openings ? game?.key : table;
    if (number === openings) await begin({ ...described, key: table });
    if (stale) await ask({ do: "close", table: stale });
  } finally {
    if (number === openings) document.body.classList.remove("loading");
  }
}

async function begin(described) {
  [game, view] = [described, null];
  history.replaceState(null, "", `#${game.key}`);
  document.title = `${game.name} · propnet`;
  $("problem").hidden = true;
  $("boards").replaceChildren();
  board = game.picture && new Board(game.picture, { onChoice: choose, onSelect: listMoves });
  inspector.reset(game.key);
  showGame();
  await lookAt(game.stored ? 0 : null);
}

function showGame() {
  const source = JSON.stringify({ do: "game", name: game?.name });
  const option = game?.stored ? null : [...$("games").options].find(({ value }) => value === source);
  $("games").firstChild.textContent = option || !game ? "Pick a game" : `${game.name}${game.stored ? " (stored match)" : ""}`;
  (option ?? $("games").firstChild).selected = true;
}

/** A sheet with an error goes to the editor, at its line. */
async function openFromMenu(request) {
  try {
    await open(() => ask(request));
  } catch (error) {
    showGame();
    if (error.rules === undefined) return complain(error);
    editor.open(error.rules);
    editor.showError(error);
  }
}

function lookAt(step) {
  stopReplay();
  cursor = step === null || (view && step >= view.history.length) ? null : Math.max(step, 0);
  return look();
}

async function look() {
  const number = ++looks;
  clearTimeout(polling);
  try {
    const reply = await ask({ do: "look", table: game.key, step: cursor });
    if (number !== looks) return;
    view = reply;
    draw();
    if (view.activity) polling = setTimeout(look, POLL_MS);
  } catch (error) {
    if (number === looks) complain(error);
  }
}

async function order(request, step = null) {
  $("problem").hidden = true;
  const table = game.key;
  orders = orders.then(() => ask({ ...request, table })).catch(complain);
  await orders;
  await lookAt(step);
}

function draw() {
  const last = view.history.length, isLatest = view.step === last;
  drawSeats(game, view, reseat);
  drawStatus(game, view);
  drawHistory(game, view, lookAt);
  drawFacts(game, view, (subject) => inspector.open(subject));
  drawSearch(game, view);
  $("boards").hidden = !(board && view.position);
  if (board && view.position) board.show(view.position, legalMoves(), view.search?.step === view.step ? view.search : null);
  listMoves();
  const hasPerson = !view.stored && view.players.includes("human");
  $("choice").hidden = !hasPerson;
  $("pause").hidden = view.ended || !isLatest || (hasPerson && !view.paused);
  $("pause").textContent = view.paused ? "Go on" : "Pause";
  $("resume").hidden = isLatest;
  $("undo").disabled = !view.canUndo;
  $("restart").disabled = false;
  $("analyse").disabled = !view.canAnalyse;
  $("save").disabled = !view.ended;
  $("back").disabled = view.step === 0;
  $("forward").disabled = isLatest;
  $("replay").disabled = last === 0;
  Object.assign($("steps"), { max: last, value: view.step });
  $("step").textContent = `${view.step} / ${last}`;
  const shown = JSON.stringify([game.key, view.step, view.history, view.secret]);
  if (shown !== inspected) inspector.follow(view.step);
  inspected = shown;
}

function legalMoves() {
  const { role, moves = [] } = view.awaited[0] ?? {};
  return moves.map((move) => ({ ...move, sentence: `(legal ${game.roles[role].name} ${move.move})` }));
}

function listMoves() {
  return drawMoves(board && view.position ? board.candidates : legalMoves(), play);
}

/** Clicks can leave several moves, such as the pieces that a pawn may become. Those are picked from the list. */
function choose(moves) {
  if (moves.length === 1) play(moves[0]);
  else $("moves").querySelector("button")?.focus();
}

function play({ move }) {
  const [awaited] = view.awaited;
  if (!awaited) return;
  view.awaited = []; // a double click is one move
  $("filter").value = "";
  if ($("moves").contains(document.activeElement)) $("moves").focus();
  order({ do: "play", step: view.step, role: game.roles[awaited.role].name, move });
}

async function reseat() {
  const selects = [...$("seats").querySelectorAll("select")];
  await order({ do: "seat", players: selects.map(({ value }) => value), seconds: Number($("seconds").value) });
  selects.forEach((select, seat) => (select.value = view.players[seat]));
}

function stopReplay() {
  clearInterval(replaying);
  replaying = null;
  $("replay").textContent = "Replay";
}

function toggleReplay() {
  if (replaying) return stopReplay();
  if (cursor === null) lookAt(0);
  $("replay").textContent = "Stop";
  replaying = setInterval(() => {
    if (++cursor >= view.history.length) lookAt(null);
    else look();
  }, REPLAY_MS);
}

async function save() {
  const record = await ask({ do: "save", table: game.key });
  const href = URL.createObjectURL(new Blob([JSON.stringify(record)], { type: "application/json" }));
  h("a", { href, download: `${game.name}.json` }).click();
  URL.revokeObjectURL(href);
}

function inspect(event) {
  const subject = event.target.closest("[data-inspect]")?.dataset.inspect;
  if (!subject) return;
  event.preventDefault();
  inspector.open(subject);
}

const CLICKS = {
  edit: () => editor.open(game?.rules ?? ""),
  open: () => $("file").click(),
  help: () => $("keys").showModal(),
  save: () => save().catch(complain),
  undo: () => order({ do: "undo" }),
  restart: () => order({ do: "rewind", step: 0 }),
  resume: () => order({ do: "rewind", step: view.step }),
  pause: () => order({ do: "pause", paused: !view.paused }),
  analyse: () => order({ do: "analyse", step: view.step }, cursor),
  back: () => lookAt((cursor ?? view.step) - 1),
  forward: () => lookAt((cursor ?? view.step) + 1),
  replay: toggleReplay,
};

function onKey(event) {
  const isTyping = event.target.matches("textarea, select, input[type=search]");
  if (isTyping && event.key === "Escape" && !event.target.closest("dialog")) event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase();
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]:not([hidden])`);
  if (key === "i") return inspect(event);
  if (key === "b") return board?.focus();
  if (!control) return;
  event.preventDefault();
  if (control.matches("button")) control.click();
  else control.focus();
}

function connectControls() {
  for (const [id, action] of Object.entries(CLICKS)) $(id).addEventListener("click", action);
  for (const id of ["moves", "history", "facts", "wires"]) rove($(id));
  $("games").addEventListener("change", () => openFromMenu(JSON.parse($("games").value)));
  $("seconds").addEventListener("change", () => view && reseat());
  $("steps").addEventListener("input", () => view && lookAt(Number($("steps").value)));
  $("filter").addEventListener("input", () => view && listMoves());
  $("filter").addEventListener("keydown", (event) => {
    const [first] = view && event.key === "Enter" && $("filter").value.trim() ? listMoves() : [];
    if (first) play(first);
  });
  $("file").addEventListener("change", async () => {
    await open(() => upload($("file").files[0])).catch(complain);
    $("file").value = "";
  });
  $("problem").lastChild.addEventListener("click", () => ($("problem").hidden = true));
  $("keys").querySelector("button").addEventListener("click", () => $("keys").close());
  document.addEventListener("contextmenu", inspect);
  document.addEventListener("keydown", onKey);
}

async function start() {
  connectControls();
  const menu = await ask({ do: "menu" });
  const group = (label, kind, names) =>
    h("optgroup", { label }, names.map((name) => h("option", { value: JSON.stringify({ do: kind, name }) }, name)));
  $("games").append(h("option", { hidden: "", disabled: "", selected: "" }, "Pick a game"), group("Games", "game", menu.games));
  if (menu.matches.length) $("games").append(group("Stored matches", "match", menu.matches));
  // After a reload, the address still names the match.
  const table = location.hash.slice(1);
  const isResumed = table && (await open(() => ({ table })).then(() => true, () => false));
  if (!isResumed) await openFromMenu(menu.first);
}

start().catch(complain);

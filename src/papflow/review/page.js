"use strict";
const { cases, labels, normal, model } = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const percent = (p) => (p > 0.995 ? ">99%" : p < 0.005 ? "<1%" : `${Math.round(100 * p)}%`);
const plural = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;

// Names come from users' files, so they only ever become text nodes.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

for (const one of cases) {
  for (const cell of one.gallery) {
    cell.source = one.overviews[cell.overview];
    cell.key = `papflow ${model} ${cell.x} ${cell.y} ${cell.source.file}`;
    cell.abnormal = sum(cell.p.slice(normal));
    // A flagged cell may still be most likely normal. It goes by the reason for its flag.
    const from = cell.flagged ? normal : 0;
    cell.called = cell.p.indexOf(Math.max(...cell.p.slice(from)), from);
    cell.mine = remembered(cell.key);
  }
}

// The browser keeps labels over a reload if it may. The saved sheet is the record.
function remembered(key) {
  try {
    return labels.find((label) => label.name === localStorage.getItem(key));
  } catch {
    return undefined;
  }
}

function remember({ key, mine }) {
  try {
    mine ? localStorage.setItem(key, mine.name) : localStorage.removeItem(key);
  } catch {}
}

const filters = [
  ["all", () => true],
  ["flagged", (cell) => cell.flagged],
  ["unclear", (cell) => cell.status],
  ["labelled by me", (cell) => cell.mine],
  ...labels.flatMap((label, k) => (label.known ? [[label.short, (cell) => cell.called === k]] : [])),
];
let current = 0;
let shown = [];
let chosen;
let unsaved = false;

function openCase(index) {
  current = Math.min(Math.max(index, 0), cases.length - 1);
  const one = cases[current];
  [...$("cases").children].forEach((item, i) => item.firstChild.setAttribute("aria-current", i === current));
  $("cases").children[current].scrollIntoView({ block: "nearest" });
  $("title").textContent = `${one.rank}. ${one.case}`;
  $("counts").textContent =
    [
      `${plural(one.files, "file")}, ${Math.floor(100 * one.share_read)}% read`,
      `${plural(one.readable, "readable cell")}, ${one.flagged} flagged`,
      one.unclear && `${one.unclear.toLocaleString("en")} unclear`,
      one.adequacy,
      one.predicted && `likeliest ${one.predicted} (${percent(Math.max(...one.p))}), ${one.referred ? "above" : "below"} the threshold for referral`,
      one.mpp && `${one.mpp.toPrecision(2)} µm a pixel (${one.scale || "stated"})`,
    ].filter(Boolean).join(" · ");
  $("reason").textContent = one.reason && `${one.status === "ranked" ? "Take care" : "Cannot assess"}: ${one.reason}.`;
  shown = one.gallery.filter(filters[$("filter").selectedIndex][1]);
  const left = [
    [one.flagged - one.gallery.filter((cell) => cell.flagged).length, "flagged"],
    [one.unclear - one.gallery.filter((cell) => cell.status).length, "unclear"],
  ].flatMap(([count, kind]) => (count ? [`${count.toLocaleString("en")} ${kind}`] : []));
  $("showing").textContent =
    `${plural(shown.length, "cell")}, the most suspicious first` +
    (left.length ? `; cells.csv has ${left.join(" and ")} more` : "");
  $("gallery").replaceChildren(...shown.map(tile));
  choose(shown[0]);
}

function tile(cell) {
  const image = make("img", { src: cell.image, alt: `Cell at ${cell.x}, ${cell.y}` });
  const words = `${labels[cell.called].short} ${percent(cell.p[cell.called])}`;
  return make(
    "button",
    { type: "button", onclick: () => choose(cell) },
    make("div", { className: "framed" }, image),
    make("span", { className: cell.flagged ? "flagged" : "" }, `${cell.flagged ? "⚑ " : ""}${percent(cell.abnormal)} abnormal`),
    make("span", {}, words),
    make("span", { className: "caution" }, cell.status),
    make("span", { className: "mine" }, cell.mine ? `✓ ${cell.mine.short}` : ""),
  );
}

function choose(cell) {
  chosen = cell;
  [...$("gallery").children].forEach((item, i) => item.setAttribute("aria-current", shown[i] === cell));
  $("gallery").children[shown.indexOf(cell)]?.scrollIntoView({ block: "nearest" });
  $("cell").hidden = !cell;
  drawOverview(cell ? cell.source : cases[current].overviews[0]);
  const count = labelled().length;
  $("save").textContent = count ? `Save ${plural(count, "label")}` : "No labels to save";
  $("save").disabled = !count;
  if (!cell) return;
  $("large").src = cell.image;
  const { short, term } = labels[cell.called];
  $("verdict").replaceChildren(
    make("b", {}, short),
    term && `: ${term}`,
    make("span", { className: "caution" }, cell.status && `. Unclear (${cell.status}), so its probabilities mean little.`),
    make("span", { className: "soft measures" }, measures(cell)),
  );
  $("labels").replaceChildren(...labels.map(labelButton));
}

function measures({ area, relative }) {
  const parts = [area && `${Math.round(area)} µm²`, relative && `${relative} times the case's normal ones`].filter(Boolean);
  return parts.length ? `Nucleus: ${parts.join(", ")}` : "";
}

function labelButton(label, k) {
  const p = label.known ? chosen.p[k] : 0;
  const button = make(
    "button",
    { type: "button", title: label.term, onclick: () => give(chosen.mine === label ? undefined : label) },
    k < 9 ? make("kbd", {}, k + 1) : "",
    make("span", {}, label.short),
    make("span", { className: label.known ? "" : "soft" }, label.known ? percent(p) : "never seen"),
  );
  button.style.background = `linear-gradient(to right, #d6e7f3 ${100 * p}%, white 0)`;
  button.setAttribute("aria-pressed", chosen.mine === label);
  return button;
}

function drawOverview(overview) {
  $("overview").hidden = !overview;
  if (!overview) return;
  $("field").src = overview.image;
  $("where").textContent = `${overview.name}${chosen ? `, at ${chosen.x}, ${chosen.y} (blue)` : ""}. Flagged cells are red.`;
  $("marks").setAttribute("viewBox", `0 0 ${overview.width} ${overview.height}`);
  const mark = (cx, cy, size, kind, onclick) => {
    const circle = Object.assign(document.createElementNS($("marks").namespaceURI, "circle"), { onclick });
    const r = size * Math.max(overview.width / 150, 24);
    for (const [name, value] of Object.entries({ cx, cy, r, class: kind })) circle.setAttribute(name, value);
    return circle;
  };
  const own = shown.filter((cell) => cell.source === overview);
  $("marks").replaceChildren(
    ...overview.marks.map(([x, y]) => mark(x, y, 1, "")),
    ...own.map((cell) => mark(cell.x, cell.y, 1, cell.flagged ? "shown" : "shown plain", () => choose(cell))),
    ...(chosen ? [mark(chosen.x, chosen.y, 1.6, "chosen")] : []),
  );
}

function give(label) {
  if (!chosen) return;
  chosen.mine = label;
  remember(chosen);
  unsaved = true;
  $("gallery").children[shown.indexOf(chosen)].replaceWith(tile(chosen));
  choose(chosen);
}

function labelled() {
  return cases.flatMap((one) => one.gallery.filter((cell) => cell.mine).map((cell) => [one, cell]));
}

// Only the reader's own labels are saved, never the model's.
function save() {
  const rows = labelled().map(([{ ids }, { source, x, y, mine }]) => [source.file, x, y, mine.saved, ids.patient, ids.slide, source.mpp]);
  if (!rows.length) return;
  const quoted = (value) => `"${String(value ?? "").replaceAll('"', '""')}"`;
  const lines = ["\ufeffimage,x,y,label,patient,slide,mpp", ...rows.map((row) => row.map(quoted).join(","))];
  const href = URL.createObjectURL(new Blob([lines.join("\n"), "\n"], { type: "text/csv" }));
  make("a", { href, download: "corrections.csv" }).click();
  unsaved = false;
}

function step(by) {
  choose(shown[shown.indexOf(chosen) + by] ?? chosen);
}

const keys = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  arrowup: () => openCase(current - 1),
  arrowdown: () => openCase(current + 1),
  0: () => give(undefined),
  s: save,
  f: () => {
    $("filter").selectedIndex = ($("filter").selectedIndex + 1) % filters.length;
    openCase(current);
  },
  ...Object.fromEntries(labels.slice(0, 9).map((label, k) => [k + 1, () => give(label)])),
};
addEventListener("keydown", (event) => {
  const action = keys[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target === $("filter")) return;
  event.preventDefault();
  action();
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

$("cases").append(
  ...cases.map((one, i) => {
    const figures = one.suspicion === null ? "" : `suspicion ${one.suspicion.toFixed(2)} · ${one.flagged} flagged`;
    const lines = [make("b", {}, `${one.rank}. ${one.case}`), make("span", { className: "soft" }, figures)];
    if (one.reason) lines.push(make("span", { className: "caution" }, one.status === "ranked" ? "take care" : one.status));
    return make("li", {}, make("button", { type: "button", title: one.case, onclick: () => openCase(i) }, ...lines));
  }),
);
$("filter").append(...filters.map(([name]) => make("option", {}, name)));
$("filter").onchange = () => {
  $("filter").blur();
  openCase(current);
};
$("save").onclick = save;
openCase(0);

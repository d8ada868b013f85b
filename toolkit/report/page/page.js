// Draws the page from the JSON report. Names reach the document only as text nodes, and are keys only of Maps.
"use strict";

const report = JSON.parse(document.getElementById("report").textContent);
const { summary, models } = report;
const PAGE_SIZE = 200;
const OVERVIEW_BARS = 10;
const NEGLIGIBLE_SHARE = 0.02; // A pass that changed nothing is charted only if it took this share of the time.
const STATUSES = ["failed", "cancelled", "skipped", "planned", "ok", "up_to_date"]; // The most urgent first.
const VERDICTS = ["failed", "not verified", "passed"];
const TONES = { ok: "good", passed: "good", failed: "bad", cancelled: "doubt", skipped: "doubt", "not verified": "doubt" };

const find = (selector) => document.querySelector(selector);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat(2)) if (child !== null) element.append(child);
  return element;
}

// Figures

const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const words = (status) => status.replaceAll("_", " ");
const toned = (word, text = words(word)) => make("span", TONES[word], text);
const ratio = (before, after) => (before && after !== null ? after / before - 1 : null);
const percent = (change) => (change === 0 ? "0%" : `${change > 0 ? "+" : "\u2212"}${Math.abs(100 * change).toFixed(1)}%`);

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1023.95 && unit < units.length - 1; ++unit) bytes /= 1024;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

function duration(seconds) {
  if (seconds < 0.9995) return `${(1000 * seconds).toFixed(seconds < 0.00995 ? 2 : 0)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return hours ? `${hours} h ${minutes} min` : `${minutes} min ${whole % 60} s`;
}

// Charts

/** Each row is {label, bars: [[className, amount]...], figure}. Null if there are none. */
function chart(title, rows, limit, legend = null) {
  if (!rows.length) return null;
  const shown = rows.slice(0, limit);
  const longest = shown.flatMap((row) => row.bars).reduce((most, [, amount]) => Math.max(most, amount), 0) || 1;
  const bar = ([className, amount]) => {
    const element = make("div", `bar ${className}`);
    element.style.width = amount ? `max(1px, ${(100 * amount) / longest}%)` : "0";
    return element;
  };
  const cells = shown.map((row) => [
    make("span", "name", row.label),
    make("div", null, row.bars.map(bar)),
    make("span", "figure", row.figure),
  ]);
  const cut = shown.length < rows.length ? make("small", null, ` top ${shown.length} of ${rows.length}`) : null;
  return make("div", "card", make("h3", null, title, cut, legend), make("div", "chart", cells));
}

function operatorChart(entries, limit = Infinity) {
  const totals = new Map();
  for (const entry of entries) {
    [entry.operators_in, entry.operators_out].forEach((operators, side) => {
      for (const [type, number] of Object.entries(operators ?? {})) {
        if (!totals.has(type)) totals.set(type, [0, 0]);
        totals.get(type)[side] += number;
      }
    });
  }
  const written = entries.some((entry) => entry.operators_out);
  const rows = [...totals]
    .sort(([, a], [, b]) => Math.max(...b) - Math.max(...a))
    .map(([label, [before, after]]) => ({
      label,
      bars: written ? [["before", before], ["after", after]] : [["before", before]],
      figure: written ? `${count(before)} \u2192 ${count(after)}` : count(before),
    }));
  const legend = make("small", "legend", make("i", "before"), "before", written ? [make("i", "after"), "after"] : null);
  return chart("Operators", rows, limit, legend);
}

function passChart(entries, limit = Infinity) {
  const totals = new Map();
  for (const pass of entries.flatMap((entry) => entry.passes)) {
    const sum = totals.get(pass.name) ?? { seconds: 0, changes: 0 };
    totals.set(pass.name, { seconds: sum.seconds + pass.seconds, changes: sum.changes + pass.changes });
  }
  const negligible = NEGLIGIBLE_SHARE * [...totals.values()].reduce((sum, { seconds }) => sum + seconds, 0);
  const rows = [...totals]
    .filter(([, { seconds, changes }]) => changes || seconds >= negligible)
    .sort(([, a], [, b]) => b.seconds - a.seconds)
    .map(([label, { seconds, changes }]) => ({
      label,
      bars: [["after", seconds]],
      figure: `${duration(seconds)}, ${counted(changes, "change")}`,
    }));
  return chart("Time per pass", rows, limit);
}

/** How often each of the user's own rules was applied. */
function ruleChart(entries, limit = Infinity) {
  const totals = new Map();
  for (const pass of entries.flatMap((entry) => entry.passes).filter(({ name }) => name === "apply_rules")) {
    for (const [rule, uses] of Object.entries(pass.patterns ?? {})) totals.set(rule, (totals.get(rule) ?? 0) + uses);
  }
  const rows = [...totals]
    .sort(([, a], [, b]) => b - a)
    .map(([label, uses]) => ({ label, bars: [["after", uses]], figure: counted(uses, "time") }));
  return chart("Rules applied", rows, limit);
}

// The top of the page

function tally(pairs) {
  const parts = pairs.filter(([, number]) => number).map(([word, number]) => toned(word, `${count(number)} ${words(word)}`));
  return parts.flatMap((part, index) => (index ? [", ", part] : [part]));
}

function drawTotals() {
  const card = (label, figure, note) =>
    make("div", "card", make("small", null, label), make("strong", null, figure), make("small", null, note));
  const written = summary.ok + summary.up_to_date;
  const scope = written < summary.outputs ? ` of ${counted(written, "output")}` : "";
  const change = (label, before, after, format) =>
    before ? card(label + scope, percent(ratio(before, after)), `${format(before)} \u2192 ${format(after)}`) : null;
  const { passed, failed, not_verified } = summary.verification;
  const verdicts = tally([["failed", failed], ["not verified", not_verified], ["passed", passed]]);
  const cards = [
    card(summary.outputs === summary.models ? "Models" : `Outputs of ${counted(summary.models, "model")}`,
      count(summary.outputs), tally(STATUSES.map((status) => [status, summary[status]]))),
    change("Nodes", summary.nodes_in, summary.nodes_out, count),
    change("Size", summary.bytes_in, summary.bytes_out, size),
    verdicts.length ? card("Verified", `${count(passed)} of ${count(passed + failed + not_verified)}`, verdicts) : null,
    card("Time", duration(summary.seconds), counted(summary.jobs, "job")),
  ];
  find("#totals").append(...cards.filter(Boolean));
  find("#subtitle").append(`onnxmill ${report.tool_version}, ${counted(summary.warnings, "warning")}`);
}

function drawFailures() {
  const list = find("#failures ul");
  const seen = new Set(); // The outputs of a stage that failed all carry its error.
  for (const { status, input, error } of models) {
    const key = JSON.stringify([input, error]);
    if (status !== "failed" || seen.has(key)) continue;
    seen.add(key);
    list.append(make("li", null, make("strong", "name", input), ": ", error));
  }
  for (const error of [...summary.extra_files.errors, summary.error].filter(Boolean)) {
    list.append(make("li", null, error));
  }
  find("#failures").hidden = !list.firstChild;
}

function drawOverview() {
  const written = models.filter((entry) => entry.operators_out);
  const charts = [operatorChart(written, OVERVIEW_BARS), passChart(models, OVERVIEW_BARS), ruleChart(models, OVERVIEW_BARS)];
  find("#overview").append(...charts.filter(Boolean));
}

// One model

const rough = (number) => (number && Math.abs(number) < 1e-3 ? number.toExponential(2) : number.toPrecision(3));
const FIGURES = [
  ["Relative error", "relative_error", rough],
  ["Cosine similarity", "cosine_similarity", (number) => number.toFixed(6)],
  ["Top-1 agreement", "top1_agreement", (number) => `${(100 * number).toFixed(1)}%`],
  ["KL divergence", "kl_divergence", rough],
  ["Noise of the original", "noise", rough],
  ["Worst element, absolute", "max_absolute_error", rough],
  ["Worst element, relative", "max_relative_error", rough],
];

const tableCard = (title, head, rows) =>
  make("div", "card", make("h3", null, title), make("div", "wide", make("table", null, head, rows)));

function verificationCard({ samples, edge_cases, outputs, runtime }) {
  if (!outputs.length) return null;
  const figures = FIGURES.filter(([, key]) => outputs.some((output) => output[key] !== null));
  const rows = outputs.map((output) =>
    make("tr", null,
      make("td", "name", output.name),
      make("td", output.matches ? "good" : "bad", output.matches ? "matches" : "differs"),
      figures.map(([, key, show]) => make("td", "number", output[key] === null ? null : show(output[key])))));
  const head = make("tr", null, make("th", null, "Output"), make("th"), figures.map(([text]) => make("th", "number", text)));
  const edges = edge_cases ? ` and ${counted(edge_cases, "edge case")}` : "";
  const title = `Compared on ${counted(samples, "set")} of inputs${edges}${runtime ? ` in ONNX Runtime ${runtime}` : ""}`;
  return tableCard(title, head, rows);
}

function sparedCard({ passes }) {
  const spared = passes.flatMap((pass) => pass.spared ?? []);
  if (!spared.length) return null;
  const head = make("tr", null, ["Layer", "Weight", "Stored as", "Because"].map((text) => make("th", null, text)));
  const rows = spared.map(({ node, weight, form, reason }) =>
    make("tr", null, make("td", "name", node), make("td", "name", weight), make("td", null, form), make("td", "name", reason)));
  return tableCard(`${counted(spared.length, "weight")} not quantized as asked`, head, rows);
}

/** The largest relative error of any output of a lossy conversion. */
function loss({ verification }) {
  if (!verification?.lossy || !verification.outputs.length) return null;
  return Math.max(...verification.outputs.map((output) => output.relative_error));
}

function detailsRow(entry) {
  const verdict = entry.verification;
  const facts = [
    ["Input", entry.input],
    [entry.status === "failed" ? "Not written" : "Output", entry.output],
    ["Failure", entry.error, "bad"],
    ["Not verified", verdict?.verdict === "not verified" && verdict.reason, "doubt"],
    ["First wrong after", verdict?.pass, "bad"],
    ...entry.warnings.map((warning) => ["Warning", warning, "doubt"]),
    ["Run because", entry.reason],
  ].filter(([, text]) => text);
  const cell = make("td", null, make("div", "in-view",
    make("dl", null, facts.map(([label, text, tone]) => [make("dt", null, label), make("dd", tone, text)])),
    verdict && verificationCard(verdict),
    sparedCard(entry),
    make("div", "charts", operatorChart([entry]), passChart([entry]), ruleChart([entry]))));
  cell.colSpan = columns.length;
  return make("tr", "details", cell);
}

function modelRow(entry) {
  const cells = columns.map(({ value, show, className }) =>
    make("td", className, value(entry) === null ? null : show(value(entry))));
  const row = make("tr", "model", cells);
  const button = row.querySelector("button");
  button.ariaExpanded = "false";
  row.addEventListener("click", () => {
    const opens = button.ariaExpanded === "false";
    button.ariaExpanded = String(opens);
    if (opens) row.after(detailsRow(entry));
    else row.nextSibling.remove();
  });
  return row;
}

// The table

const numeric = (title, value, show) => ({ title, value, show, className: "number" });
const ranked = (title, value, order) => ({ title, value, show: toned, rank: (word) => order.indexOf(word) });
const statusColumn = ranked("Status", (entry) => entry.status, STATUSES);
const hasStages = models.some((entry) => entry.stage !== models[0].stage);
const columns = [
  { title: "Model", value: (entry) => entry.name, show: (name) => make("button", null, name), className: "name" },
  { title: "Stage", value: (entry) => (hasStages ? entry.stage : null), show: String },
  statusColumn,
  ranked("Verification", (entry) => entry.verification?.verdict ?? null, VERDICTS),
  numeric("Rel. error", loss, rough),
  numeric("Nodes in", (entry) => entry.nodes_in, count),
  numeric("Nodes out", (entry) => entry.nodes_out, count),
  numeric("Change", (entry) => ratio(entry.nodes_in, entry.nodes_out), percent),
  numeric("Size in", (entry) => entry.bytes_in, size),
  numeric("Size out", (entry) => entry.bytes_out, size),
  numeric("Change", (entry) => ratio(entry.bytes_in, entry.bytes_out), percent),
  numeric("Time", (entry) => entry.seconds || null, duration),
  numeric("Warnings", (entry) => entry.warnings.length || null, count),
].filter((column) => models.some((entry) => column.value(entry) !== null));

const subsets = [
  ["All", () => true],
  ...STATUSES.map((status) => [`Status: ${words(status)}`, (entry) => entry.status === status]),
  ...VERDICTS.map((verdict) => [`Verification: ${verdict}`, (entry) => entry.verification?.verdict === verdict]),
  ["With warnings", (entry) => entry.warnings.length > 0],
].filter(([, has]) => models.some(has));

const searchTexts = new Map(models.map((entry) => {
  const operators = [entry.operators_in, entry.operators_out].flatMap((counts) => Object.keys(counts ?? {}));
  const parts = [entry.name, entry.stage, entry.error, entry.verification?.reason, ...entry.warnings, ...operators];
  return [entry, parts.join("\n").toLowerCase()];
}));

const view = { column: statusColumn, direction: 1, entries: [], drawn: 0 };
const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  const { value, rank = (plain) => plain } = view.column;
  const [x, y] = [value(a), value(b)];
  if (x === null || y === null) return (x === null) - (y === null); // Blanks go last in both directions.
  return view.direction * (typeof rank(x) === "string" ? collator.compare(x, y) : rank(x) - rank(y));
}

function drawMoreRows() {
  find("#models tbody").append(...view.entries.slice(view.drawn, view.drawn + PAGE_SIZE).map(modelRow));
  view.drawn = Math.min(view.drawn + PAGE_SIZE, view.entries.length);
  find("#more").hidden = view.drawn === view.entries.length;
  find("#more").textContent = `Show more (${count(view.entries.length - view.drawn)} left)`;
}

function drawRows() {
  const terms = find("#search").value.toLowerCase().split(/\s+/);
  const [, inSubset] = subsets[find("#show").selectedIndex] ?? [null, () => true];
  const matches = (entry) => inSubset(entry) && terms.every((term) => searchTexts.get(entry).includes(term));
  Object.assign(view, { entries: models.filter(matches).sort(compare), drawn: 0 });
  for (const column of columns) {
    column.heading.ariaSort = column === view.column ? (view.direction > 0 ? "ascending" : "descending") : null;
  }
  find("#count").textContent = `${count(view.entries.length)} of ${count(models.length)}`;
  find("#models tbody").replaceChildren();
  drawMoreRows();
}

function drawTable() {
  for (const column of columns) {
    column.heading = make("th", column.className === "number" ? "number" : null, make("button", null, column.title));
    column.heading.addEventListener("click", () => {
      Object.assign(view, { column, direction: view.column === column ? -view.direction : 1 });
      drawRows();
    });
    find("#models thead tr").append(column.heading);
  }
  find("#show").append(...subsets.map(([label]) => make("option", null, label)));
  find("#show").addEventListener("change", drawRows);
  find("#search").addEventListener("input", drawRows);
  find("#more").addEventListener("click", drawMoreRows);
  drawRows();
}

drawTotals();
drawFailures();
drawOverview();
drawTable();

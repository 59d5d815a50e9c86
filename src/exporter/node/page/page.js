const REFRESH_MS = 10_000;
const byId = (id) => document.getElementById(id);
const [filter, sort, live, list] = ["filter", "sort", "live", "rows"].map(byId);
const rows = () => [...list.children];
const podOf = (row) => row.dataset.key.split(" ")[0];

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const matches = (element) => words.every((word) => element.dataset.key.toLowerCase().includes(word));
  for (const row of rows()) row.hidden = !matches(row);
  const shown = rows().filter((row) => !row.hidden);
  const pods = new Set(shown.map(podOf));
  for (const pod of document.querySelectorAll("#eviction li")) pod.hidden = !matches(pod) && !pods.has(pod.dataset.key);
  byId("count").value = `${shown.length} of ${rows().length} shown`;
  byId("no-match").hidden = shown.length > 0 || rows().length === 0;
}

// Puts `wanted` into `parent` in that order. What is in place isn't touched, so it keeps its focus and selection.
function arrange(parent, wanted) {
  const kept = new Set(wanted);
  for (const child of [...parent.childNodes]) if (!kept.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function applySort(all = rows()) {
  const problemsFirst = sort.value === "problems";
  // A row that lacks the figure goes last.
  const place = (row) => Number((problemsFirst && row.dataset.problem) || Number.MAX_VALUE);
  const figure = (row) => Number(row.dataset[problemsFirst ? "gap" : sort.value] || -Number.MAX_VALUE);
  all.sort((a, b) => place(a) - place(b) || figure(b) - figure(a) || a.dataset.key.localeCompare(b.dataset.key));
  arrange(list, all);
}

// The choices live in the address, so that they survive a reload and can be sent to someone.
function saveChoices() {
  const link = new URLSearchParams({ filter: filter.value, sort: sort.value });
  for (const row of rows()) if (row.open && !row.hidden) link.append("open", row.dataset.key);
  history.replaceState(null, "", `#${link}`);
}

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  // A problem's link has only the row, and leaves the reader's choices as they are.
  if (link.has("sort") || !link.has("open")) {
    filter.value = link.get("filter") ?? "";
    sort.value = link.get("sort");
    if (!sort.value) sort.selectedIndex = 0;
  }
  applySort();
  applyFilter();
  link.getAll("open").forEach(openRow);
}

// A problem of a whole pod leads to the pod's first row. For a pod that is gone, the filter says so.
function openRow(key) {
  const row = rows().find((row) => row.dataset.key === key) ?? rows().find((row) => podOf(row) === key);
  if (!row || row.hidden) filter.value = row ? "" : key;
  applyFilter();
  if (row) row.open = true;
  saveChoices();
  (row ?? filter).scrollIntoView({ block: "center" });
  row?.querySelector("summary").focus({ preventScroll: true });
}

// Makes `old` look like `fresh`, but for what the reader has opened or filtered out.
function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "hidden" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const kind = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const spare = new Map([...old.childNodes].map((node) => [kind(node), []]));
  for (const node of old.childNodes) spare.get(kind(node)).push(node);
  const children = [...(old === list ? fresh.children : fresh.childNodes)].map((node) => {
    const existing = spare.get(kind(node))?.shift();
    if (existing) update(existing, node);
    return existing ?? node;
  });
  if (old === list) applySort(children);
  else arrange(old, children);
}

// By this browser's clock, which may differ from the node's.
let readAt = Date.now();
let askedAt = readAt;
let fault = "";

async function refresh() {
  askedAt = Date.now();
  try {
    const reply = await fetch(location.pathname, { cache: "no-store", signal: AbortSignal.timeout(REFRESH_MS - 1000) });
    const text = await reply.text();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    // The script is the page's last element, so a reply without it was cut short or is not this page.
    if (reply.ok && fresh.querySelector("#rows") && fresh.querySelector("script")) show(fresh);
    else fault = `The exporter answered ${reply.status}: ${text.trim().slice(0, 200)}.`;
  } catch {
    fault = "The exporter is unreachable. If you use port-forward, check that it is still running.";
  }
  showAge();
}

function show(fresh) {
  const focused = document.activeElement;
  for (const part of document.querySelectorAll("[data-live]")) update(part, fresh.getElementById(part.id));
  applyFilter();
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = fresh.title;
  readAt = Date.now();
  fault = "";
}

function showAge() {
  const seconds = Math.round((Date.now() - readAt) / 1000);
  byId("age").textContent = seconds < 120 ? `, ${seconds} s ago` : `, ${Math.floor(seconds / 60)} min ago`;
  const warning = fault && `${fault} These figures are from ${byId("read").textContent}.`;
  if (byId("stale").textContent !== warning) byId("stale").textContent = warning;
  byId("stale").hidden = !fault;
}

function tick() {
  showAge();
  if (live.checked && !document.hidden && Date.now() - askedAt >= REFRESH_MS) refresh();
}

filter.form.onsubmit = (event) => event.preventDefault();
filter.form.oninput = () => {
  applySort();
  applyFilter();
  saveChoices();
};
list.addEventListener("toggle", saveChoices, { capture: true });
byId("jumps").onclick = (event) => byId(event.target.dataset.to)?.scrollIntoView();
addEventListener("hashchange", followLink);
document.addEventListener("visibilitychange", tick);
setInterval(tick, 1000);
followLink();
showAge();

// Keeps the unread badge and the notice list live, and brings a tab up to date when it is shown.

const badge = document.querySelector("[data-unread]");
const main = document.querySelector("main");
let stream;
let refreshing;
let typed = false;

function showCount({ data }) {
  const count = JSON.parse(data).unread_count;
  badge.firstElementChild.textContent = count;
  badge.hidden = !count;
}

async function fetchPage() {
  const answer = await fetch(location.href).catch(() => null);
  return new DOMParser().parseFromString(answer?.ok ? await answer.text() : "", "text/html");
}

async function refreshList() {
  const fresh = (await fetchPage()).querySelector("[data-notices]");
  if (!fresh) return;
  const focused = document.activeElement.id;
  document.querySelector("[data-notices]").replaceWith(fresh);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

// Someone's unsent work is never reloaded away. If they send it too late, the answer says so.
const inUse = () => typed || main.querySelector("dialog[open], [data-refused], [role=alert], [name='task_ids[]']:checked");

async function reloadIfChanged() {
  if (!main.dataset.state || inUse()) return;
  const state = (await fetchPage()).querySelector("main")?.dataset.state;
  if (state && state !== main.dataset.state && !inUse()) location.replace(location.href.split("#")[0]);
}

function refreshSoon() {
  clearTimeout(refreshing);
  if (main.querySelector("[data-notices]")) refreshing = setTimeout(refreshList, 150);
  else if (main.querySelector("[data-follows-notices]")) refreshing = setTimeout(reloadIfChanged, 150);
}

// Browsers allow six connections to a host, so only a tab that is in view holds one.
function connect() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource("/console/notifications/stream");
  stream.addEventListener("unread", (event) => {
    const before = badge.textContent;
    showCount(event);
    if (badge.textContent !== before) refreshSoon();
  });
  for (const name of ["notice", "changed", "removed"]) stream.addEventListener(name, refreshSoon);
}

function catchUp() {
  connect();
  if (document.hidden) return;
  if (main.querySelector("[data-notices]")) refreshSoon();
  else reloadIfChanged();
}

main.addEventListener("input", ({ target }) => (typed ||= target.matches("textarea, [type=text], [type=number], [type=file]")));
document.addEventListener("visibilitychange", catchUp);
addEventListener("pageshow", ({ persisted }) => persisted && catchUp());
addEventListener("pagehide", () => stream?.close());
connect();

document.addEventListener("click", ({ target }) => {
  const address = target.closest("[data-marks-read]")?.dataset.marksRead;
  if (!address) return;
  const body = new URLSearchParams({ _csrf: document.querySelector("[name=_csrf]").value });
  fetch(address, { method: "POST", body, keepalive: true, redirect: "manual" });
});

// Keeps the unread badge, and any part of the page marked data-notices, up to date.

const badge = document.querySelector("[data-unread]");
let stream;
let refreshing;

function showCount({ data }) {
  const count = JSON.parse(data).unread_count;
  badge.firstElementChild.textContent = count;
  badge.hidden = !count;
}

async function refresh() {
  const answer = await fetch(location.href);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const fresh = page.querySelector("[data-notices]");
  if (!fresh) return;
  const focused = document.activeElement.id;
  document.querySelector("[data-notices]").replaceWith(fresh);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

function refreshSoon() {
  if (!document.querySelector("[data-notices]")) return;
  clearTimeout(refreshing);
  refreshing = setTimeout(refresh, 150);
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

document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", () => stream?.close());
connect();

document.addEventListener("click", ({ target }) => {
  const address = target.closest("[data-marks-read]")?.dataset.marksRead;
  if (!address) return;
  const body = new URLSearchParams({ _csrf: document.querySelector("[name=_csrf]").value });
  fetch(address, { method: "POST", body, keepalive: true, redirect: "manual" });
});

// Selecting, keys and swipes in the inbox. Each ends in the same dialog, where a person confirms.

const SWIPE_PIXELS = 90;
const KEYS = { a: "approve", s: "send_back", r: "reject" };

const form = document.getElementById("inbox");
const dialog = document.getElementById("verdict");
const comment = dialog?.querySelector("textarea");
const rows = [...document.querySelectorAll("#inbox .swipe")];
const box = (row) => row.querySelector("input");
const selected = () => rows.filter((row) => box(row).checked);

// The one dialog serves every task, so what is typed is kept for the tasks that it was typed for.
const comments = new Map();
const keyOf = (chosen) => chosen.map((row) => box(row).value).join();

function showSelection() {
  const count = selected().length;
  const all = form.querySelector("[data-select-all]");
  all.checked = count === rows.length;
  all.indeterminate = count > 0 && !all.checked;
  form.querySelector("[data-with-selection]").hidden = !count;
  form.querySelector("[data-without-selection]").hidden = count > 0;
}

function select(chosen) {
  for (const row of rows) box(row).checked = chosen.includes(row);
  showSelection();
}

function ask(decision, chosen = selected()) {
  const before = selected();
  select(chosen);
  comment.value = comments.get(keyOf(chosen)) ?? "";
  comment.oninput = () => comments.set(keyOf(chosen), comment.value);
  dialog.addEventListener("close", () => select(before), { once: true });
  const line = (row) => {
    const item = Object.assign(document.createElement("li"), { textContent: row.dataset.heading });
    if (decision === "approve" && row.dataset.cuts) {
      const href = `${row.querySelector("a").href}#cuts`;
      item.append(" · ", Object.assign(document.createElement("a"), { href, textContent: row.dataset.cuts }));
    }
    return item;
  };
  dialog.querySelector("[data-chosen]").replaceChildren(...chosen.map(line));
  for (const button of dialog.querySelectorAll("[name=decision]")) {
    button.hidden = button.disabled = button.value !== decision;
    button.lastElementChild.textContent = chosen.length > 1 ? `(${chosen.length})` : "";
  }
  dialog.showModal();
  dialog.querySelector(decision === "approve" ? "[value=approve]" : "textarea").focus();
}

function onShortcut({ detail: event }) {
  const row = document.activeElement.closest(".swipe");
  const step = { j: 1, k: -1 }[event.key];
  const chosen = selected().length ? selected() : [row].filter(Boolean);
  if (step) rows[row ? rows.indexOf(row) + step : 0]?.querySelector("a").focus();
  else if (event.key === "x" && row) box(row).click();
  else if (KEYS[event.key] && chosen.length && !event.repeat) ask(KEYS[event.key], chosen);
  else return;
  event.preventDefault();
}

function followSwipes(row) {
  let from = null;
  const slide = (distance) => {
    row.firstElementChild.style.translate = distance ? `${distance}px` : "";
    row.dataset.swiping = distance > 0 ? "right" : distance < 0 ? "left" : "";
  };
  row.addEventListener("pointerdown", (event) => {
    from = event.pointerType === "touch" ? event.clientX : null;
  });
  row.addEventListener("pointermove", (event) => {
    if (from !== null && Math.abs(event.clientX - from) > 10) slide(event.clientX - from);
  });
  for (const name of ["pointerup", "pointercancel"]) {
    row.addEventListener(name, (event) => {
      const distance = from === null || name === "pointercancel" ? 0 : event.clientX - from;
      from = null;
      slide(0);
      if (Math.abs(distance) > SWIPE_PIXELS) ask(distance > 0 ? "approve" : "reject", [row]);
    });
  }
}

if (form) {
  form.addEventListener("change", ({ target }) => {
    if (target.matches("[data-select-all]")) select(target.checked ? rows : []);
    showSelection();
  });
  form.addEventListener("click", ({ target }) => {
    if (target.dataset.decides) ask(target.dataset.decides);
  });
  // Enter on a tick box would otherwise press the dialog's first button, unseen.
  form.addEventListener("submit", (event) => dialog.open || event.preventDefault());
  document.addEventListener("shortcut", onShortcut);
  rows.forEach(followSwipes);
  showSelection();

  const refused = dialog.querySelector("[data-refused-decision]");
  if (refused && selected().length) {
    comments.set(keyOf(selected()), comment.value);
    ask(refused.value);
  }
}

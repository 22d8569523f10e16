// Small behaviours that any page asks for with a data attribute.

const all = (selector) => [...document.querySelectorAll(selector)];

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) {
    const dialog = document.getElementById(opener.dataset.opens);
    dialog.showModal();
    dialog.querySelector("textarea, select, input:not([type=hidden])")?.focus();
  }
  // data-needs="comment" makes that field required for this button alone.
  const button = target.closest("form button");
  for (const { dataset } of button?.form.querySelectorAll("[data-needs]") ?? []) {
    button.form.elements[dataset.needs].required = button.dataset.needs === dataset.needs;
  }
  target.closest("[data-closes]")?.closest("dialog").close();
});

function applyFilters(form, focused) {
  // The page loads anew, so the keyboard's place has to be carried over.
  sessionStorage.setItem("focus", focused?.id);
  form.requestSubmit();
}

// A date changes at each digit that is typed, so a typed one waits for Enter or for leaving it.
for (const date of all("[data-applies-itself] [type=date]")) {
  date.addEventListener("keydown", () => (date.dataset.typing = ""));
  date.addEventListener("pointerdown", () => delete date.dataset.typing);
  date.addEventListener("blur", ({ relatedTarget }) => {
    if (date.value !== date.defaultValue) applyFilters(date.form, relatedTarget);
  });
}

document.addEventListener("change", ({ target }) => {
  const applies = target.name && target.form?.matches("[data-applies-itself]");
  if (applies && !("typing" in target.dataset)) applyFilters(target.form, target);
});
document.getElementById(sessionStorage.getItem("focus"))?.focus();
sessionStorage.removeItem("focus");

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  if (event.submitter?.hasAttribute("data-downloads")) return;
  // If a post drew this page, Back would meet the browser's error page. Now it fetches the address.
  history.replaceState(history.state, "");
  // A second click is ignored, but not for good: a stopped load leaves the page up.
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 6000);
});

const refused = document.querySelector("[data-refused]");
if (refused) {
  refused.closest("dialog")?.showModal();
  refused.closest("details")?.setAttribute("open", "");
  (refused.closest("form").querySelector("[aria-invalid]") ?? refused).focus();
}

// data-key="a" makes that key press the element. Shortcuts can be switched off (WCAG 2.1.4).
function isShortcut(event) {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const off = localStorage.getItem("shortcuts") === "off";
  return !(typing || modified || off || document.querySelector("dialog[open]"));
}

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  document.dispatchEvent(new CustomEvent("shortcut", { detail: event }));
  const target = all("[data-key]").find((element) => element.dataset.key === event.key);
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches("textarea, [data-key-focuses]")) target.focus();
  else target.click();
});

for (const box of all("[data-shortcuts]")) {
  box.checked = localStorage.getItem("shortcuts") !== "off";
  box.onchange = () => localStorage.setItem("shortcuts", box.checked ? "on" : "off");
}

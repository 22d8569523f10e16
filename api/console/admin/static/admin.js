// Behaviours of the admin screens, each asked for with a data attribute.

const all = (selector) => [...document.querySelectorAll(selector)];
const pageOf = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html");

// data-when="name" data-is="A B" shows an element only while that field has one of those values.
function showWhatApplies() {
  for (const element of all("[data-when]")) {
    const field = element.closest("form").elements[element.dataset.when];
    const outer = (field instanceof RadioNodeList ? field[0] : field)?.closest("[data-when]");
    element.hidden = outer?.hidden || !element.dataset.is.split(" ").includes(field?.value);
  }
}
document.addEventListener("change", showWhatApplies);
showWhatApplies();

// data-live="input" or "change" posts the form at that event, and takes over from the answer
// whatever is marked data-redrawn. The fields stay as they are, so typing is never disturbed.
for (const form of all("form[data-live]")) {
  const parts = all("[data-redrawn]");
  let waiting;
  let underWay;

  async function redraw() {
    const { signal } = (underWay = new AbortController());
    const body = new FormData(form);
    body.set("_live", "");
    try {
      const answer = await fetch(form.getAttribute("action"), { method: "POST", body, signal });
      const page = await pageOf(answer);
      for (const part of parts) {
        const fresh = page.getElementById(part.id);
        // An unchanged part is left alone, or screen readers would repeat it at every key.
        if (fresh?.innerHTML !== part.innerHTML) {
          const failure = part.ariaLive ? page.querySelector("main .card") : null;
          if (fresh ?? failure) part.replaceChildren(...(fresh ?? failure).childNodes);
        }
      }
    } catch {
      // Overtaken by a newer change, or offline: the form's own buttons still work.
    }
    if (!signal.aborted) parts.forEach((part) => (part.ariaBusy = null));
  }

  function redrawSoon() {
    underWay?.abort();
    parts.forEach((part) => (part.ariaBusy = "true"));
    clearTimeout(waiting);
    waiting = setTimeout(redraw, 250);
  }

  form.addEventListener(form.dataset.live, redrawSoon);
  form.addEventListener("change", redrawSoon);
  // Enter presses the button that stands in for this script, and a new page would lose the file.
  form.addEventListener("submit", (event) => {
    if (!event.submitter?.closest("[data-without-script]")) return;
    event.preventDefault();
    redrawSoon();
  });
}

for (const form of all("form[data-unsaved]")) {
  form.addEventListener("input", () => (form.dataset.unsaved = "true"));
  // Posting the form loses nothing. After a download the page is still here, and still unsaved.
  let posting = false;
  form.addEventListener("submit", () => (posting = true));
  addEventListener("beforeunload", (event) => {
    if (form.dataset.unsaved === "true" && !posting) event.preventDefault();
    posting = false;
  });
}

// data-result-of="form" says so once that form has changed, apart from the fields in data-ignores.
for (const result of all("[data-result-of]")) {
  const form = document.getElementById(result.dataset.resultOf);
  const counts = ([name]) => !result.dataset.ignores.split(" ").includes(name);
  const values = () => JSON.stringify([...new FormData(form)].filter(counts));
  const used = values();

  function compare() {
    const current = values() === used;
    result.querySelector("[data-once-outdated]").hidden = current;
    result.querySelector("[data-while-current]")?.toggleAttribute("hidden", !current);
  }
  form.addEventListener("input", compare);
  form.addEventListener("change", compare);
}

for (const button of all("[data-copies]")) {
  button.addEventListener("click", async () => {
    const text = document.getElementById(button.dataset.copies);
    getSelection().selectAllChildren(text);
    // Browsers offer the clipboard only on HTTPS and loopback. Elsewhere, selecting has to do.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = button.dataset.copied;
  });
}

// data-fills="id" puts the text of the chosen file into that field.
for (const picker of all("[data-fills]")) {
  picker.addEventListener("change", async () => {
    const [file] = picker.files;
    if (file) document.getElementById(picker.dataset.fills).value = await file.slice(0, 65536).text();
  });
}

// A browser ignores autofocus when the address has a fragment, and never opens a <details> for it.
all("[aria-invalid]").forEach((field) => field.closest("details")?.setAttribute("open", ""));
document.querySelector("[aria-invalid], [autofocus]")?.focus();

// Reloading the page that shows a new secret must not post its form again and make another.
for (const shown of all("[data-belongs-at]")) history.replaceState(null, "", shown.dataset.belongsAt);

// Choosing the same file again, once it is mended, has to count as a change.
for (const field of all("[data-live] [type=file]")) field.onclick = () => (field.value = "");

// data-unfinished fetches that part of the page again, ever less often, until it has an outcome.
async function follow(part, wait) {
  await new Promise((resume) => setTimeout(resume, wait));
  const fresh = (await pageOf(await fetch(location.href))).getElementById(part.id);
  if (fresh && fresh.textContent !== part.textContent) part.replaceChildren(...fresh.childNodes);
  if (fresh?.hasAttribute("data-unfinished") && wait < 30_000) await follow(part, wait * 1.5);
}
for (const part of all("[data-unfinished]")) follow(part, 400).catch(() => {});

// A form inside data-progress is posted in place: a bar follows the work, and the answer's part of
// the same id then takes over, as do those that name it in data-follows.
// A form with data-starts is posted as soon as the page opens.

async function read(answer, bar) {
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  let page = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    page += chunk.value;
    const [, done, total] = page.match(/^(?:<!--(\d+)\/(\d+)-->)*/);
    if (total > 0) Object.assign(bar, { max: total, value: done });
  }
  return new DOMParser().parseFromString(page, "text/html");
}

async function post(form) {
  const part = form.closest("[data-progress]");
  const [working, failed] = ["working", "failed"].map((name) => form.querySelector(`[data-${name}]`));
  const [bar, button] = ["progress", "button"].map((name) => form.querySelector(name));
  bar.removeAttribute("value");
  [working.hidden, failed.hidden, button.disabled] = [false, true, true];
  try {
    const body = new FormData(form);
    const answer = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (answer.redirected) return location.assign(answer.url);
    const page = await read(answer, bar);
    part.replaceChildren(...(page.getElementById(part.id) ?? page.querySelector("main .card")).childNodes);
    for (const other of document.querySelectorAll(`[data-follows=${part.id}]`)) {
      other.replaceChildren(...(page.getElementById(other.id)?.childNodes ?? []));
    }
    dispatchEvent(new Event("resize")); // Fits the new tables to a phone.
  } catch {
    [working.hidden, failed.hidden, button.disabled, form.ariaBusy] = [true, false, false, null];
  }
}

document.addEventListener("submit", async (event) => {
  const part = event.target.closest("[data-progress]");
  if (!part || event.defaultPrevented) return;
  event.preventDefault();
  await post(event.target);
  (part.querySelector("[aria-invalid]") ?? part).focus();
});

document.querySelectorAll("[data-progress] [data-starts]").forEach(post);

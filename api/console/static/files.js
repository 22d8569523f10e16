// Uploads each file as it is chosen, so that its form posts only an id. Opens images and PDFs.

const uploading = new Set();
const within = (form) => [...uploading].filter(({ picker }) => form.contains(picker));

async function send(picker, file) {
  const { files: address, mostBytes, tooLarge, failed } = picker.dataset;
  if (file.size > mostBytes) throw new Error(tooLarge);
  const body = new FormData();
  body.append("file", file);
  const headers = { "X-CSRF-Token": (picker.closest("form") ?? document).querySelector("[name=_csrf]").value };
  const answer = await fetch(address, { method: "POST", body, headers }).catch(() => null);
  if (answer?.ok) return answer.text();
  // A proxy's own error page is of no use to the reader.
  const ours = answer?.headers.get("content-type")?.startsWith("text/plain");
  throw new Error(ours ? await answer.text() : failed);
}

// Resolves to whether all of them were added.
async function add(picker, files) {
  const { name } = picker.querySelector("[type=hidden]");
  const list = picker.querySelector("ul");
  const status = picker.querySelector("[aria-live]");
  const problems = [];
  Object.assign(status, { className: "hint", textContent: picker.dataset.sending });
  for (const file of files) {
    try {
      const item = await send(picker, file);
      if (!name.endsWith("[]")) list.replaceChildren();
      list.insertAdjacentHTML("beforeend", item);
      list.lastElementChild.querySelector("input").name = name;
      picker.querySelector(".error[id]")?.remove();
      picker.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
    } catch ({ message }) {
      problems.push(`${file.name}: ${message}`);
    }
  }
  Object.assign(status, { className: "error", textContent: problems.join(" ") });
  picker.dispatchEvent(new Event("input", { bubbles: true }));
  return !problems.length;
}

document.addEventListener("change", ({ target }) => {
  const picker = target.closest("[data-files]");
  if (!picker || !target.files?.length) return;
  const files = [...target.files];
  target.value = "";
  // In turn, or a slow first choice would replace the one that was meant to replace it.
  const earlier = [...uploading].findLast((other) => other.picker === picker)?.done;
  const upload = { picker, done: Promise.resolve(earlier).then(() => add(picker, files)) };
  uploading.add(upload);
  upload.done.finally(() => uploading.delete(upload));
});

// A form waits for its files, and is not sent without one that failed meanwhile.
document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!within(form).length) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const added = await Promise.all(within(form).map(({ done }) => done));
  form.ariaBusy = null;
  if (added.every(Boolean)) form.requestSubmit(submitter);
  else form.querySelector("[data-files] .error:not(:empty)")?.scrollIntoView({ block: "center" });
}, { capture: true });

document.addEventListener("click", (event) => {
  const remover = event.target.closest("[data-removes-file]");
  if (remover) {
    const picker = remover.closest("[data-files]");
    remover.closest("li").remove();
    picker.querySelector("[type=file]").focus();
    picker.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const viewer = event.target.closest("a.file")?.parentElement.querySelector(".viewer");
  const content = viewer?.querySelector("[data-src]");
  if (!content || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // Phones show a PDF in a page badly or not at all, so they follow the link.
  if (content.matches("iframe") && matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  content.src ||= content.dataset.src;
  viewer.showModal();
});

// Shows who would approve a new request, as its form is filled in.

const form = document.getElementById("request");
const route = document.querySelector("[data-route]");
let waiting;
let latest = 0;

async function preview() {
  const mine = ++latest;
  const body = new URLSearchParams([...new FormData(form), ["_preview", ""]]);
  const answer = await fetch(form.action, { method: "POST", body });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const fresh = page.querySelector("[data-route]");
  // An unchanged route is left alone, or screen readers would repeat it at every key.
  if (fresh && mine === latest && fresh.textContent !== route.textContent) {
    route.replaceChildren(...fresh.childNodes);
  }
}

for (const name of ["input", "change"]) {
  form.addEventListener(name, () => {
    clearTimeout(waiting);
    waiting = setTimeout(preview, 250);
  });
}

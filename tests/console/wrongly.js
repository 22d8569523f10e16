// Reads pages and posts their forms from inside a signed-in page, which is quicker than going there.
() => {
  const TYPED = "textarea, input:not([type=hidden], [type=checkbox], [type=radio])";
  // Identifiers that the reader has to copy, and words that a user or a notice brought.
  const QUOTED = "code, pre, .mono, bdi, textarea, del, ins, .notice, .typed:not(.note *)";
  const MISTAKES = {
    "too much": { text: "?".repeat(5000), number: "99999999999", date: "9999-12-31", time: "99:99" },
    nonsense: { text: "?? {{ ?", number: "-1.5", date: "31/12", time: "noon" },
    nothing: { text: "", number: "", date: "", time: "" },
  };
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const formsOf = (page) => all(page, "main form[method=post]").filter((f) => f.querySelector(TYPED));
  const drawn = new Map();

  function texts(root) {
    const walker = root.ownerDocument.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const found = [];
    while (walker.nextNode()) {
      const { data, parentElement } = walker.currentNode;
      const quoted = parentElement.closest(QUOTED);
      if (data.trim() && !quoted) found.push(data.trim());
    }
    return found;
  }

  async function load(url, language, options = {}) {
    const answer = await fetch(url, { ...options, headers: { "Accept-Language": language } });
    const isPage = answer.headers.get("content-type")?.startsWith("text/html");
    const html = isPage ? await answer.text() : "<main></main>";
    return [answer, new DOMParser().parseFromString(html, "text/html")];
  }

  window.visit = async (url, language) => {
    const [answer, page] = await load(url, language);
    drawn.set(url, formsOf(page));
    return {
      status: answer.status,
      texts: texts(page.querySelector("main")),
      links: all(page, "a[href^='/console/']").map((link) => link.getAttribute("href")),
      forms: formsOf(page).map((form) => form.getAttribute("action")),
    };
  };

  window.submitWrongly = async (url, index, mistake, language) => {
    const form = drawn.get(url)[index];
    const body = new FormData(form, form.querySelector("button.primary:not([type=button])"));
    body.set("_key", crypto.randomUUID());
    const typed = {};
    for (const field of all(form, TYPED).filter(({ name }) => name)) {
      const { name, type } = field;
      const wrong = MISTAKES[mistake][type] ?? MISTAKES[mistake].text;
      body.set(name, type === "file" ? new File([wrong], "wrong.csv") : wrong);
      // A field that a choice hides is rightly dropped, and no browser refills a file.
      if (wrong && type !== "file" && !field.closest("[data-when]")) typed[name] = wrong;
    }
    const [answer, page] = await load(form.getAttribute("action"), language, { method: "POST", body });
    const again = formsOf(page).find((f) => f.elements._form.value === body.get("_form"));
    const kept = (name) => {
      const field = again?.querySelector(`[name="${name}"]`);
      const asksForTheSecret = field?.parentElement.textContent.includes("Type it again");
      return field?.defaultValue === typed[name] || asksForTheSecret;
    };
    return {
      status: answer.status,
      texts: texts(page.querySelector("main")),
      marked: Boolean(again?.querySelector(".error")),
      lost: Object.keys(typed).filter((name) => !kept(name)),
    };
  };
}

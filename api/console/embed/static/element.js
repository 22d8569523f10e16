// What both elements do: fetch a view with the host's token, show it, and keep it current.

const ANSWER_MS = 30_000;
const RENEWAL_MS = 5000;

const sheet = new CSSStyleSheet();
sheet.replaceSync(STYLES);

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  // The console's scripts are for its own pages.
  template.content.querySelectorAll("script").forEach((script) => script.remove());
  return template.content;
}

class NtfElement extends HTMLElement {
  static observedAttributes = ["base-url", "token", "lang"];

  #path;
  #html; // Of the view on show.
  #turn = 0; // Only the answer to the latest call is shown.
  #asked = false; // A person is waiting for an answer.
  #refused; // The token that has had a 401.
  #refusals = 0;
  #waitingForToken = [];
  #unfollow;
  #refreshing;
  #problem;

  /** `shell` is HTML with one `.frame`, and `home` is the view to start from. */
  constructor(shell, home) {
    super();
    this.#path = this.home = home;
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(parse(`<div hidden>${ICONS}</div>${shell}`));
    this.frame = root.querySelector(".frame");
    this.frame.append(parse(`<div role="alert"></div><div role="status"></div><div></div>`));
    this.frame.addEventListener("click", ({ target }) => this.pressed(target.closest("button")?.dataset ?? {}));
  }

  get token() { return this.getAttribute("token") ?? ""; }
  set token(value) { this.setAttribute("token", value ?? ""); }
  get view() { return this.frame.lastElementChild; }
  get language() { return this.closest("[lang]")?.lang ?? ""; }

  get words() {
    const wanted = [this.view.lang, this.language, ...navigator.languages];
    return wanted.map((tag) => WORDS[tag.split("-")[0]]).find(Boolean) ?? WORDS.en;
  }

  connectedCallback() {
    // A host may have set the property before this script loaded.
    if (Object.hasOwn(this, "token")) {
      const { token } = this;
      delete this.token;
      this.token = token;
    }
    document.addEventListener("visibilitychange", this.#connect);
    if (!this.#html) this.#reset();
    this.#connect();
  }

  disconnectedCallback() {
    document.removeEventListener("visibilitychange", this.#connect);
    this.#connect();
  }

  attributeChangedCallback(name, before, now) {
    if (before === now) return;
    if (!this.token || (name === "base-url" && before)) this.#reset();
    this.#waitingForToken.splice(0).forEach((resume) => resume());
    this.#connect();
  }

  /** Opens a view for a person, or posts `fields` to it. Resolves to the view that is then shown. */
  async go(path, fields) {
    if (this.#asked) return undefined;
    this.#asked = true;
    this.frame.setAttribute("aria-busy", "true");
    const view = await this.#load(path, fields);
    this.#asked = false;
    this.frame.removeAttribute("aria-busy");
    if (view) {
      this.#show(view);
      this.#path = this.pathOf(view);
      this.#say("status", view.dataset.said, "good");
      (view.querySelector("[aria-invalid]") ?? view.querySelector("[data-refused]") ?? view.querySelector("[data-focus]"))?.focus();
    }
    // Word of a change may have come meanwhile.
    if (this.#refreshing) this.#refreshSoon();
    return view;
  }

  emit(name, detail) {
    return this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true, cancelable: true }));
  }

  // For each element to refine.
  pathOf() { return this.home; }
  query() { return {}; }
  keeps() { return false; }
  shown() {}
  forget() {}
  troubled() {}

  pressed({ go, post, retry }) {
    if (go) this.go(go);
    if (post) this.go(post, {});
    if (retry === undefined) return;
    this.#refused = undefined;
    this.#waitingForToken.splice(0).forEach((resume) => resume());
    this.#refreshSoon();
  }

  #url(path) {
    const base = (this.getAttribute("base-url") ?? "").replace(/(\/v1\/ntf)?\/*$/, "");
    return new URL(base + path, document.baseURI);
  }

  // Only a tab that is in view holds a stream.
  #connect = () => {
    this.#unfollow?.();
    this.#unfollow = undefined;
    if (!this.isConnected || !this.token) return;
    if (!document.hidden) this.#unfollow = follow(this.#url("/v1/ntf/notifications/stream"), this.token, this.#refreshSoon);
    if (!document.hidden || !this.#html) this.#refreshSoon();
  };

  #reset() {
    this.#turn++;
    this.#path = this.home;
    this.#html = undefined;
    this.forget();
    const waiting = Object.assign(document.createElement("p"), { className: "muted" });
    this.view.replaceWith(waiting);
    waiting.textContent = this.token ? this.words.loading : "";
    this.#say("status");
    this.#complain();
    this.shown(waiting);
  }

  #refreshSoon = () => {
    clearTimeout(this.#refreshing);
    this.#refreshing = setTimeout(() => this.#refresh(), 100);
  };

  async #refresh() {
    if (this.#asked || !this.isConnected || !this.token) return;
    this.#refreshing = undefined;
    const before = this.#html;
    const view = await this.#load(this.#path);
    if (!view || view.outerHTML === before || (before && this.keeps(view))) return;
    const focused = this.view.contains(this.shadowRoot.activeElement) && this.shadowRoot.activeElement;
    this.#show(view);
    if (focused) (this.shadowRoot.getElementById(focused.id) ?? view.querySelector("[data-focus]"))?.focus();
  }

  #show(view) {
    this.#html = view.outerHTML;
    this.view.replaceWith(view);
    this.frame.lang = view.lang;
    this.#complain();
    this.shown(view);
  }

  // The console writes its own addresses as paths, which here would lead into the host.
  #withAddresses(view) {
    for (const image of view.querySelectorAll("img[src^='/console/']")) image.src = this.#url(image.getAttribute("src"));
    for (const link of view.querySelectorAll("a[href]")) {
      const href = link.getAttribute("href");
      if (href.startsWith("/console/")) link.href = this.#url(href);
      // In the console a policy would stop this; the host's page may have none.
      if (link.protocol === "javascript:") link.removeAttribute("href");
      if (link.origin !== location.origin) link.target = "_blank";
    }
    return view;
  }

  /** The view, or nothing if the call failed or a later one has taken its place. */
  async #load(path, fields) {
    const turn = ++this.#turn;
    const isCurrent = () => turn === this.#turn;
    let problem = {};
    try {
      const answer = await this.#call(path, fields, isCurrent);
      const text = await answer?.text();
      if (!isCurrent()) return undefined;
      const view = answer.headers.get("content-type")?.startsWith("text/html") && parse(text).querySelector("[data-viewer]");
      if (view) {
        // Doubt about a decision stays until the view itself changes.
        if (this.#problem !== this.words.unconfirmed) this.#complain();
        return this.#withAddresses(document.adoptNode(view));
      }
      if (answer.status < 500) problem = JSON.parse(text);
    } catch (error) {
      if (!isCurrent()) return undefined;
      console.warn(`NTF did not answer. Is base-url right, and ${location.origin} in the setting embed.origins?`, error);
    }
    if (problem.code === "viewer_changed") {
      this.#reset();
      this.#refreshSoon();
    } else if (fields || this.#problem !== this.words.unconfirmed) {
      this.#complain(problem.detail ?? (fields ? this.words.unconfirmed : this.words.unreachable), !fields);
      if (fields) this.frame.firstElementChild.scrollIntoView({ block: "nearest" });
    }
    return undefined;
  }

  /** After a 401 it asks the host for a new token, and then makes the same call again. */
  async #call(path, fields, isCurrent) {
    while (isCurrent()) {
      const { token } = this;
      if (token === this.#refused) {
        await new Promise((resume) => this.#waitingForToken.push(resume));
        continue;
      }
      const headers = { Authorization: `Bearer ${token}`, "Ntf-Viewer": this.view.dataset.viewer ?? "" };
      if (this.language) headers["Accept-Language"] = [this.language, ...navigator.languages].join();
      const posting = fields && { method: "POST", body: JSON.stringify(fields), keepalive: true };
      if (posting) headers["Content-Type"] = "application/json";
      const url = this.#url(`/embed/views/${path}`);
      url.search = new URLSearchParams(this.query());
      const answer = await fetch(url, { ...posting, headers, credentials: "omit", signal: AbortSignal.timeout(ANSWER_MS) });
      if (answer.status !== 401) {
        this.#refusals = 0;
        return answer;
      }
      if (token === this.token && token !== this.#refused) this.#expire(token);
    }
    return undefined;
  }

  async #expire(token) {
    this.#refused = token;
    // A host that renews with tokens that never work must not be asked in a tight loop.
    await backOff(this.#refusals++);
    if (this.token === token) this.emit("ntf-token-expired");
    await pause(RENEWAL_MS);
    if (this.#refusals && this.token) this.#complain(this.words.expired, true);
  }

  #complain(text, canRetry) {
    if (text === this.#problem) return;
    this.#problem = text;
    const note = this.#say("alert", text, "bad");
    if (text && !this.#html) this.view.textContent = "";
    if (canRetry) {
      note.append(parse(`<button class="small" data-retry></button>`));
      note.lastChild.textContent = this.words.retry;
    }
    this.troubled(text);
  }

  // These regions outlive the views, which is what makes a screen reader announce them.
  #say(role, text, tone) {
    const region = this.frame.querySelector(`:scope > [role=${role}]`);
    region.replaceChildren(text ? parse(`<div class="note ${tone}"><div></div></div>`) : "");
    if (text) region.firstChild.firstChild.textContent = text;
    return region.firstChild;
  }
}

// <ntf-inbox>: a person's tasks and questions, and deciding or answering one.

class NtfInbox extends NtfElement {
  static observedAttributes = [...super.observedAttributes, "request-type"];

  #cursor = "";
  // What was typed and not sent. A task keeps it by request, so that it outlives a revision.
  #drafts = new Map();
  #typed = false;

  constructor() {
    super(`<div class="frame"></div>`, "tasks");
    this.frame.addEventListener("submit", (event) => this.#send(event));
    this.frame.addEventListener("input", ({ target }) => {
      this.#typed = true;
      if (target.matches("textarea")) this.#drafts.set(this.view.dataset.draft, target.value);
    });
    // Enter in an amount would otherwise press Approve.
    this.frame.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    });
  }

  /** Shows one task, open or closed. */
  open(taskId) {
    return this.go(`tasks/${encodeURIComponent(taskId)}`);
  }

  query() {
    return { cursor: this.#cursor, request_type: this.getAttribute("request-type") ?? "" };
  }

  pathOf({ dataset }) {
    return dataset.path ?? this.home;
  }

  pressed(button) {
    this.#cursor = button.cursor ?? this.#cursor;
    super.pressed(button);
  }

  // A form in use is not drawn anew, unless what can be done with it has changed.
  keeps(fresh) {
    if (!fresh.dataset.path) return false;
    const choices = (view) => view.querySelectorAll("form button:enabled").length;
    const inUse = this.#typed || this.view.querySelector("[data-refused]");
    return fresh.dataset.state === this.view.dataset.state || Boolean(inUse && choices(fresh) === choices(this.view));
  }

  shown(view) {
    this.#typed = false;
    this.#cursor = view.dataset.cursor ?? this.#cursor;
    const comment = this.#drafts.get(view.dataset.draft) ?? "";
    const box = view.querySelector("textarea");
    if (box) box.value ||= comment;
    const unsent = view.querySelector("[data-unsent]");
    if (unsent && comment.trim()) {
      unsent.hidden = false;
      unsent.querySelector("blockquote").textContent = comment;
    }
  }

  forget() {
    this.#cursor = "";
    this.#drafts.clear();
  }

  async #send(event) {
    event.preventDefault();
    const { task, draft } = this.view.dataset;
    const fields = Object.fromEntries(new FormData(event.target, event.submitter));
    const view = await this.go(event.target.getAttribute("action"), fields);
    if (!view?.dataset.said) return;
    this.#drafts.delete(draft);
    if (task) this.emit("ntf-decided", { taskId: task, instanceId: draft, decision: fields.decision });
  }
}

customElements.define("ntf-inbox", NtfInbox);

// <ntf-inbox>: a person's tasks, and deciding one.

class NtfInbox extends NtfElement {
  static observedAttributes = [...super.observedAttributes, "request-type"];

  #cursor = "";
  // By request, so that a comment outlives its task when the request is revised.
  #comments = new Map();
  #typed = false;

  constructor() {
    super(`<div class="frame"></div>`, "tasks");
    this.frame.addEventListener("submit", (event) => this.#decide(event));
    this.frame.addEventListener("input", ({ target }) => {
      this.#typed = true;
      if (target.name === "comment") this.#comments.set(this.view.dataset.request, target.value);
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
    return dataset.task ? `tasks/${dataset.task}` : this.home;
  }

  pressed(button) {
    this.#cursor = button.cursor ?? this.#cursor;
    super.pressed(button);
  }

  // A form in use is never drawn anew while it can still be sent.
  keeps(fresh) {
    if (!fresh.dataset.task) return false;
    const inUse = this.#typed || this.view.querySelector("[data-refused]");
    return fresh.dataset.state === this.view.dataset.state || Boolean(inUse && fresh.querySelector(".decision"));
  }

  shown(view) {
    this.#typed = false;
    this.#cursor = view.dataset.cursor ?? this.#cursor;
    const comment = this.#comments.get(view.dataset.request) ?? "";
    const box = view.querySelector("[name=comment]");
    if (box) box.value ||= comment;
    const unsent = view.querySelector("[data-unsent]");
    if (unsent && comment.trim()) {
      unsent.hidden = false;
      unsent.querySelector("blockquote").textContent = comment;
    }
  }

  forget() {
    this.#cursor = "";
    this.#comments.clear();
  }

  async #decide(event) {
    event.preventDefault();
    const { task, request } = this.view.dataset;
    const fields = Object.fromEntries(new FormData(event.target, event.submitter));
    const view = await this.go(event.target.getAttribute("action"), fields);
    if (!view?.dataset.said) return;
    this.#comments.delete(request);
    this.emit("ntf-decided", { taskId: task, instanceId: request, decision: fields.decision });
  }
}

customElements.define("ntf-inbox", NtfInbox);

// <ntf-bell>: how many notices are unread, and the newest of them in a panel.

const MARGIN = 8;

class NtfBell extends NtfElement {
  #button;
  #panel;
  #problem;

  constructor() {
    super(
      `<button class="bell" part="button" popovertarget="panel">
         <svg class="icon" aria-hidden="true"><use href="#bell"/></svg><span class="count" part="count" aria-hidden="true"></span>
       </button>
       <div id="panel" part="panel" role="dialog" popover><div class="frame"></div></div>`,
      "notices",
    );
    this.#button = this.shadowRoot.querySelector(".bell");
    this.#panel = this.shadowRoot.querySelector("[popover]");
    this.#panel.addEventListener("beforetoggle", ({ newState }) => {
      if (newState === "open") this.#place();
      else if (this.#panel.matches(":focus-within")) this.#button.focus();
    });
    this.frame.addEventListener("click", (event) => this.#open(event));
  }

  // An address that an action gave stays until it is followed, or the panel is closed.
  keeps() {
    return Boolean(this.#panel.matches(":popover-open") && this.view.querySelector("[data-keeps-view]"));
  }

  shown({ dataset: { unread = 0, label = this.words.bell } }) {
    this.#button.lang = this.view.lang;
    this.#button.ariaLabel = this.#problem ? `${this.words.bell}: ${this.#problem}` : label;
    this.#button.querySelector(".count").textContent = this.#problem ? "!" : unread > 99 ? "99+" : Number(unread) || "";
    this.#panel.ariaLabel = this.words.bell;
  }

  troubled(problem) {
    this.#problem = problem;
    this.shown(this.view);
  }

  // On the side of the bell that has more room, and never off the screen.
  #place() {
    const { top, bottom, right } = this.#button.getBoundingClientRect();
    const { clientWidth } = document.documentElement;
    const below = top < innerHeight - bottom;
    Object.assign(this.#panel.style, {
      top: below ? `${bottom}px` : "",
      bottom: below ? "" : `${innerHeight - top}px`,
      right: `clamp(${MARGIN}px, ${clientWidth - right}px, 100% - ${MARGIN}px - 26 * var(--ntf-size, 16px))`,
      maxHeight: `${(below ? innerHeight - bottom : top) - MARGIN}px`,
    });
  }

  async #open(event) {
    const link = event.target.closest("a");
    const item = link?.closest("[data-notice]");
    if (!item) return;
    const { task, question } = link.matches(".whole") ? item.dataset : {};
    const taskId = task || null;
    const handled = !this.emit("ntf-open", { noticeId: item.dataset.notice, taskId, url: link.href });
    const inbox = (task || question) && !handled && (this.getRootNode().querySelector("ntf-inbox") ?? document.querySelector("ntf-inbox"));
    if (handled || inbox) event.preventDefault();
    this.#panel.hidePopover();
    if (item.matches(".unread")) this.go(`notices/${item.dataset.notice}/read`, {});
    if (inbox) await (question ? inbox.go(`questions/${question}`) : inbox.open(task));
  }
}

customElements.define("ntf-bell", NtfBell);

// The dialog for pasting and mending rules.

import { $ } from "./dom.js";

export class Editor {
  #original = null;

  /** `load` takes the text, and throws if it is refused. */
  constructor(load) {
    this.load = load;
    $("cancel").addEventListener("click", () => $("editor").close());
    $("load").addEventListener("click", () => this.#submit());
    $("rules").addEventListener("input", () => this.#renumber());
    $("rules").addEventListener("scroll", () => this.#followScroll());
    $("editor").addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#submit();
    });
  }

  /** Edits that were not played are kept for as long as the game is the same. */
  open(text) {
    $("editor").showModal();
    if (text === this.#original) return;
    $("rules").value = this.#original = text;
    $("rules").setSelectionRange(0, 0);
    $("rules").scrollTo(0, 0);
    $("rules-error").hidden = true;
    this.#renumber();
  }

  showError({ message, line, column }) {
    const rules = $("rules");
    $("rules-error").textContent = message;
    $("rules-error").hidden = false;
    rules.focus();
    if (!line) return;
    const lines = rules.value.split("\n");
    // The server counts characters, and a text box counts UTF-16 units.
    const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")];
    const offset = before.join("\n").length;
    rules.setSelectionRange(offset, offset + /^\(?[^\s();]*/.exec(rules.value.slice(offset, offset + 200))[0].length);
    rules.scrollTop = (line - 1) * parseFloat(getComputedStyle(rules).lineHeight) - rules.clientHeight / 2;
    $("bad-line").style.setProperty("--number", line);
    $("bad-line").hidden = false;
    this.#followScroll();
  }

  async #submit() {
    if ($("load").disabled) return;
    $("load").disabled = true;
    try {
      await this.load($("rules").value);
      $("editor").close();
    } catch (error) {
      this.showError(error);
    } finally {
      $("load").disabled = false;
    }
  }

  #renumber() {
    $("line-numbers").textContent = $("rules").value.split("\n").map((_, index) => index + 1).join("\n");
    $("bad-line").hidden = true;
    this.#followScroll();
  }

  #followScroll() {
    $("sheet").style.setProperty("--scrolled", `${$("rules").scrollTop}px`);
  }
}

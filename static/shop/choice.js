// The form in which a buyer chooses an item and a quantity.

import { fill, h, redraw } from "../common/dom.js";
import { t } from "./messages.js";

export class ChoiceForm {
  #items = h("fieldset");
  #quantity = h("input", { type: "number", min: 1, value: 1, required: true });
  #quantityRow = h("label", { class: "row spread" }, t("quantity"), this.#quantity);
  #button = h("button", { class: "primary" });
  #sku = "";
  /** As last drawn, by sku. @type {Map<string, number>} */
  #prices = new Map();

  /** @param {(choice: import("../client.js").Choice) => void} onSubmit @param {() => void} onChange */
  constructor(onSubmit, onChange) {
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      const [sku, quantity] = [this.#sku, this.#quantity.valueAsNumber];
      const amount = (this.#prices.get(sku) ?? 0) * quantity;
      if (this.#button.ariaDisabled !== "true") onSubmit({ sku, quantity, amount });
    };
    this.element = h(
      "form",
      { class: "stack", onsubmit, onchange: onChange },
      this.#items,
      this.#quantityRow,
      this.#button,
    );
  }

  get sku() {
    return this.#sku;
  }

  /**
   * @param {import("../client.js").Sale} sale
   * @param {number} allowance
   * @param {{label: string, isAwake: boolean, buys: boolean}} action
   */
  update(sale, allowance, { label, isAwake, buys }) {
    this.#prices = new Map(sale.items.map((item) => [item.sku, item.price]));
    // A size is never chosen for the buyer.
    if (sale.items.length === 1) this.#sku = sale.items[0].sku;
    this.#items.hidden = sale.items.length === 1;
    this.element.noValidate = !buys;
    const names = sale.items.map((item) => [item.sku, item.name]);
    redraw(this.#items, names, () => [
      h("legend", { class: "soft" }, t("choose")),
      h(
        "div",
        { class: "choices" },
        sale.items.map((item) => this.#option(item)),
      ),
    ]);
    this.#items.querySelectorAll("label > .soft").forEach((count, index) => {
      const { available } = sale.items[index];
      redraw(
        count,
        [available, sale.state],
        () => sale.state !== "recovering" && (available ? t("left", available) : t("none_left")),
      );
      count.parentElement?.classList.toggle("gone", !available);
    });
    this.#quantityRow.hidden = allowance < 2;
    if (allowance < 2) this.#quantity.value = "1";
    this.#quantity.max = String(Math.min(Math.max(allowance, 1), 1000));
    // Unlike `disabled`, this keeps the focus on the button while it sleeps.
    this.#button.ariaDisabled = String(!isAwake);
    if (this.#button.textContent !== label) fill(this.#button, label);
  }

  /** @param {import("../client.js").Item} item */
  #option({ sku, name }) {
    const onchange = () => {
      this.#sku = sku;
    };
    const radio = h("input", { type: "radio", name: "sku", required: true, checked: sku === this.#sku, onchange });
    return h("label", {}, radio, name, h("span", { class: "soft" }));
  }
}

import { byId, fill, h } from "../common/dom.js";
import { languageSwitch } from "../common/language.js";
import { showList } from "./list.js";
import { t } from "./messages.js";
import { showSale } from "./sale.js";
import { shop, signOut } from "./session.js";

const onclick = () => {
  signOut();
  location.reload();
};
fill(
  byId("tools"),
  shop.credential && h("button", { class: "quiet", type: "button", onclick }, t("sign_out")),
  languageSwitch(),
);

const sale = location.pathname.split("/")[2];
if (sale) showSale(byId("main"), sale);
else showList(byId("main"));

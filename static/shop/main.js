import { byId, fill, h } from "../common/dom.js";
import { languageSwitch } from "../common/language.js";
import { showList } from "./list.js";
import { t } from "./messages.js";
import { showSale } from "./sale.js";
import { buyerName, shop, signOut } from "./session.js";

const onclick = () => {
  signOut();
  location.reload();
};
const account = h("span", { class: "row account" });
const drawAccount = () =>
  fill(
    account,
    shop.credential && h("span", { class: "soft" }, t("signed_in_as", buyerName())),
    shop.credential && h("button", { class: "quiet", type: "button", onclick }, t("sign_out")),
  );
addEventListener("signinchange", drawAccount);
drawAccount();
fill(byId("tools"), account, languageSwitch());

const sale = location.pathname.split("/")[2];
if (sale) showSale(byId("main"), sale);
else showList(byId("main"));

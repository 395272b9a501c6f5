import { Problem } from "../client.js";
import { money } from "../common/format.js";
import { translator } from "../common/language.js";

export const t = translator({
  sales: ["Sales", "抢购活动", "搶購活動"],
  no_sales: [
    "Nothing is on sale just now. Come back soon.",
    "目前没有活动，请稍后再来。",
    "目前沒有活動，請稍後再來。",
  ],
  free: ["Free", "免费", "免費"],
  from: ["From {0}", "{0} 起", "{0} 起"],
  "state.upcoming": ["Coming soon", "即将开始", "即將開始"],
  "state.open": ["On sale now", "正在抢购", "正在搶購"],
  "state.all_held": ["All reserved", "已全部预订", "已全數預訂"],
  "state.sold_out": ["Sold out", "已售罄", "已售完"],
  "state.paused": ["Paused", "已暂停", "已暫停"],
  "state.ended": ["Ended", "已结束", "已結束"],
  "state.recovering": ["Back in a moment", "马上恢复", "即將恢復"],
  starts_in: ["Starts in", "距离开始", "距離開始"],
  left_of: ["{0} of {1} left", "剩余 {0} / {1} 件", "剩餘 {0} / {1} 件"],
  left: ["{0} left", "剩余 {0} 件", "剩餘 {0} 件"],
  none_left: ["None left", "暂无库存", "暫無庫存"],
  limit: ["Limit {0} per buyer", "每人限购 {0} 件", "每人限購 {0} 件"],
  choose: ["Choose one", "请选择", "請選擇"],
  quantity: ["Quantity", "数量", "數量"],
  buy: ["Buy now", "立即抢购", "立即搶購"],
  buy_more: ["Buy more", "继续购买", "繼續購買"],
  buying: ["One moment…", "请稍候…", "請稍候…"],
  sign_in: ["Sign in to buy", "登录后购买", "登入後購買"],
  sign_out: ["Sign out", "退出登录", "登出"],
  signed_in_as: ["Signed in as {0}", "已登录：{0}", "已登入：{0}"],
  no_sign_in: ["The shop has not set up its sign-in yet.", "商店尚未设置登录。", "商店尚未設定登入。"],
  orders: ["Your orders", "我的订单", "我的訂單"],
  "order.pending": ["Confirming…", "确认中…", "確認中…"],
  "order.confirmed": ["It’s yours", "抢购成功", "搶購成功"],
  "order.paid": ["Paid", "已支付", "已付款"],
  "order.rejected": ["Not confirmed", "未能确认", "未能確認"],
  "order.expired": ["Expired", "已过期", "已逾期"],
  "order.cancelled": ["Cancelled", "已取消", "已取消"],
  "about.pending": [
    "We are confirming your order. It is safe to leave this page.",
    "正在确认订单，离开本页不会有影响。",
    "正在確認訂單，離開本頁不會有影響。",
  ],
  "about.rejected": [
    "Sorry, we could not confirm this one. You have not been charged.",
    "抱歉，订单未能确认，您无需付款。",
    "抱歉，訂單未能確認，您無需付款。",
  ],
  "about.expired": [
    "The time to pay ran out, so it went back on sale.",
    "支付超时，商品已重新开售。",
    "付款逾時，商品已重新開賣。",
  ],
  lost: [
    "Sorry, your order could not be confirmed. You have not been charged. Please try again.",
    "抱歉，订单未能确认，您无需付款，请重试。",
    "抱歉，訂單未能確認，您無需付款，請重試。",
  ],
  pay_within: ["Time left to pay", "剩余支付时间", "剩餘付款時間"],
  checkout: ["Go to checkout", "去支付", "前往付款"],
  cancel: ["Cancel order", "取消订单", "取消訂單"],
  cancel_sure: ["Give it up? It will go back on sale.", "确定放弃吗？商品将重新开售。", "確定放棄嗎？商品將重新開賣。"],
  join: ["Join the line", "加入排队", "加入排隊"],
  join_draw: ["Enter the draw", "参加抽签", "參加抽籤"],
  "line.early": [
    "You are in. Everyone who joins before the start is shuffled, so there is no need to hurry.",
    "已加入。开始前加入的人将随机排序，无需抢先。",
    "已加入。開始前加入的人將隨機排序，無需搶先。",
  ],
  "line.position": ["Your place: {0}", "您的位置：第 {0} 位", "您的位置：第 {0} 位"],
  "line.securing": ["Saving your place…", "正在保存您的位置…", "正在保留您的位置…"],
  "line.soon": [
    "{0} ahead of you. Your turn comes in about {1} min at most, if stock lasts.",
    "前面还有 {0} 人。若仍有库存，最多约 {1} 分钟轮到您。",
    "前面還有 {0} 人。若仍有庫存，最多約 {1} 分鐘輪到您。",
  ],
  "line.unlikely": [
    "{0} ahead of you, and {1} left. Your turn comes only if others pass or do not pay.",
    "前面还有 {0} 人，剩余 {1} 件。有人放弃或未支付时才会轮到您。",
    "前面還有 {0} 人，剩餘 {1} 件。有人放棄或未付款時才會輪到您。",
  ],
  "line.your_turn": ["It’s your turn", "轮到您了", "輪到您了"],
  "line.missed": ["Your turn has passed.", "您的购买时间已过。", "您的購買時間已過。"],
  "line.check": ["Check that my place is fair", "验证排序是否公平", "驗證排序是否公平"],
  "line.fair": [
    "Checked in your browser: your place follows from the published seed and list.",
    "已在浏览器中验证：您的位置与公布的种子和名单一致。",
    "已在瀏覽器中驗證：您的位置與公布的種子和名單一致。",
  ],
  "line.unfair": [
    "Your place does not match the published proof. Please tell the shop.",
    "您的位置与公布的证明不符，请联系商店。",
    "您的位置與公布的證明不符，請聯絡商店。",
  ],
  "problem.not_started": ["The sale has not started yet.", "活动尚未开始。", "活動尚未開始。"],
  "problem.ended": ["Sorry, this has closed.", "抱歉，活动已截止。", "抱歉，活動已截止。"],
  "problem.paused": [
    "The sale is paused. Please stay on this page.",
    "活动已暂停，请留在本页等待。",
    "活動已暫停，請留在本頁等候。",
  ],
  "problem.sold_out": ["Sorry, it has sold out.", "抱歉，商品已售罄。", "抱歉，商品已售完。"],
  "problem.all_held": [
    "All are reserved for now. Any that go unpaid will come back here.",
    "目前已全部被预订，未支付的商品会重新开售。",
    "目前已全數被預訂，未付款的商品會重新開賣。",
  ],
  "problem.not_enough_left": [
    "Only {0} left. Please choose fewer.",
    "仅剩 {0} 件，请减少数量。",
    "僅剩 {0} 件，請減少數量。",
  ],
  "problem.limit_reached": [
    "You have reached the limit for this sale.",
    "您已达到本次活动的购买上限。",
    "您已達到本次活動的購買上限。",
  ],
  "problem.too_fast": [
    "That was quick. Please try again in {1} s.",
    "操作太快了，请 {1} 秒后重试。",
    "操作太快了，請 {1} 秒後重試。",
  ],
  "problem.too_busy": [
    "It is very busy. Please try again in {1} s.",
    "当前人数较多，请 {1} 秒后重试。",
    "目前人數較多，請 {1} 秒後重試。",
  ],
  "problem.price_changed": [
    "The price has changed, and nothing was bought. It now comes to {2}.",
    "价格已变更，本次未下单。现在的总价为 {2}。",
    "價格已變更，本次未下單。現在的總價為 {2}。",
  ],
  "problem.not_your_turn": ["It is not your turn.", "现在还没轮到您。", "現在還沒輪到您。"],
  "problem.unauthorized": ["Please sign in again.", "请重新登录。", "請重新登入。"],
  "problem.forbidden": [
    "This sale is not open to your account.",
    "您的账号无法参加本次活动。",
    "您的帳號無法參加本次活動。",
  ],
  "problem.sale_not_found": ["We could not find this sale.", "找不到该活动。", "找不到此活動。"],
  "problem.hold_ended": ["This order has already ended.", "该订单已结束。", "此訂單已結束。"],
  "problem.conflict": [
    "This order is paid. Please ask the shop to cancel it.",
    "订单已支付，如需取消请联系商店。",
    "訂單已付款，如需取消請聯絡商店。",
  ],
  "problem.outcome_unknown": [
    "We have lost the connection. If your order went through, it will appear here.",
    "连接中断。如果下单成功，订单会显示在这里。",
    "連線中斷。如果下單成功，訂單會顯示在這裡。",
  ],
  "problem.other": [
    "Something went wrong on our side. Please try again.",
    "出了点问题，请重试。",
    "發生問題，請重試。",
  ],
  reconnecting: ["Reconnecting…", "正在重新连接…", "正在重新連線…"],
});

/** @param {unknown} problem @param {string} [currency] */
export function explain(problem, currency) {
  if (!(problem instanceof Problem)) throw problem;
  const amount = currency && problem.amount !== undefined ? money(problem.amount, currency) : "";
  return (
    t(`problem.${problem.code}`, problem.available ?? 0, problem.retryAfterMs / 1000, amount) || t("problem.other")
  );
}

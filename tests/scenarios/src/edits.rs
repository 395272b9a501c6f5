//! Edits in mid-sale, by several operators at once. None may undo another, or change what an order means.

use crate::prelude::*;

#[tokio::test]
async fn an_edit_of_a_stale_copy_changes_nothing() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(100, &json!({"line": {}})).await;
    let opened = sale.admin("GET", "").await;
    let (mut copy, etag) = (opened.expect(200), opened.header("etag"));
    sale.buyer("ann").request("POST", "/line").await.expect(201);
    eventually("the turn", async || is_win(&sale.buyer("ann").try_to_buy().await)).await;
    sale.drained().await;
    assert_eq!(sale.admin("PUT", "").json(&copy).header("if-match", etag).await.header("etag"), etag);

    let cut = sale.patch(&json!({"items": [item("42", 10)]})).header("if-match", &format!("\"x\", W/{etag}")).await;
    copy["title"] = json!("Mine");
    for stale in
        [sale.admin("PUT", "").json(&copy), sale.patch(&json!({"title": "Mine"})), sale.admin("DELETE", "?force=true")]
    {
        stale.header("if-match", etag).await.refused(412, "stale");
    }
    sale.put().header("if-none-match", "*").await.refused(412, "stale");
    let now = sale.admin("GET", "").await;
    assert_eq!(
        (now.header("etag"), &now.json["stock"], text(&now.json["title"])),
        (cut.header("etag"), &json!(10), "Aurora runner")
    );

    let absent = Sale::draft(&stack.api, "absent", 1);
    absent.put().header("if-match", "*").await.refused(412, "stale");
    absent.patch(&json!({})).await.refused(404, "sale_not_found");
    absent.put().header("if-none-match", "*").await.expect(201);
}

#[tokio::test]
async fn of_two_edits_of_one_copy_only_one_is_saved() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    let opened = sale.admin("GET", "").await;
    let save = async |title: usize| {
        sale.patch(&json!({"title": title.to_string()})).header("if-match", opened.header("etag")).insist().await
    };
    assert_eq!(wins(&crowd(8, save).await), 1);
}

#[tokio::test]
async fn a_patch_changes_only_what_it_names() {
    let stack = Stack::start().await;
    let limits = json!({"per_second": 5, "wait_ms": 10, "lapsed_holds": 7});
    let sale = stack
        .open_sale(1, &json!({"description": "Soft", "per_buyer_limit": 3, "paused": true, "limits": limits}))
        .await;
    let changes = json!({
        "description": null, "image_url": null, "per_buyer_limit": null, "hold_seconds": null, "grace_seconds": 5.0,
        "limits": {"wait_ms": null, "lapsed_holds": null},
    });
    let saved = sale.patch(&changes).await.expect(200);
    let fields = ["description", "per_buyer_limit", "hold_seconds", "grace_seconds", "paused", "title"]
        .map(|field| &saved[field]);
    assert_eq!(json!(fields), json!([null, 1, null, 5, true, "Aurora runner"]));
    assert_eq!(
        json!(["per_second", "wait_ms", "lapsed_holds"].map(|field| &saved["limits"][field])),
        json!([5, 0, null])
    );

    for (wrong, field) in [
        (json!({"hold_second": null}), "hold_second"),
        (json!({"stock": 50}), "stock"),
        (json!({"title": null}), "title"),
        (json!({"limits": {"per_second": 0}}), "limits.per_second"),
    ] {
        assert_eq!(sale.patch(&wrong).await.refused(422, "invalid")["field"], field);
    }
}

#[tokio::test]
async fn restocks_add_up_once_each_beside_other_edits() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    sale.buyer("ann").win_one().await;
    let edits = [
        sale.restock("42", 50, "a"),
        sale.restock("42", 30, "b"),
        sale.patch(&json!({"paused": true})),
        sale.restock("42", 50, "a"),
    ];
    assert_eq!(wins(&join_all(edits.map(|edit| edit.insist())).await), 4);
    assert_eq!((sale.available().await, &sale.status().await["state"]), (80, &json!("paused")));

    sale.restock("42", 5, "a").await.refused(409, "conflict");
    for (sku, add, key, field) in
        [("43", 1, "c", "sku"), ("42", 0, "c", "add"), ("42", 1_000_000_000, "c", "add"), ("42", 1, "", "key")]
    {
        assert_eq!(sale.restock(sku, add, key).await.refused(422, "invalid")["field"], field);
    }
    assert_eq!(sale.restock("42", 1, "c").await.expect(200)["stock"], 82);
    assert_eq!(sale.audited_units().await, [81, 1, 0]);
}

#[tokio::test]
async fn a_currency_is_a_real_one_and_stays_once_there_are_orders() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({"currency": "usd"})).await;
    let change_to = |currency: &str| sale.patch(&json!({"currency": currency}));
    for made_up in ["YEN", "RMB", "yuan", ""] {
        assert_eq!(change_to(made_up).await.refused(422, "invalid")["field"], "currency");
        Sale::draft(&stack.api, "new", 1).with(&json!({"currency": made_up})).put().await.refused(422, "invalid");
    }
    change_to("EUR").await.expect(200);
    stack.stop_drain(&sale).await;
    sale.sell_to(0..1).await;
    change_to("JPY").await.refused(409, "conflict");
    stack.resume_drain(&sale).await;
    sale.drained().await;
    change_to("JPY").await.refused(409, "conflict");

    stack.sql("UPDATE stampede_sales SET settings = REPLACE(settings, 'EUR', 'RMB')").await;
    assert_eq!(sale.patch(&json!({"title": "Still valid"})).await.expect(200)["currency"], "RMB");
}

#[tokio::test]
async fn a_price_that_is_not_the_one_seen_buys_nothing() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({"per_buyer_limit": 2, "limits": {"repeat_seconds": 600}})).await;
    let ann = sale.buyer("ann");
    let (url, set_price) = (ann.token().await, |price: i64| {
        sale.patch(&json!({"items": [{"sku": "42", "name": "42", "price": price, "stock": 5}]}))
    });
    set_price(70_000).await.expect(200);

    let buy = |amount: i64| ann.purchase(&url).json(&json!({"quantity": 2, "amount": amount}));
    assert_eq!(buy(119_800).await.refused(409, "price_changed")["amount"], 140_000);
    buy(0).await.refused(409, "price_changed");
    let bulk = json!({"orders": [{"buyer": "bob", "key": "1", "amount": 59_900}]});
    assert_eq!(sale.admin("POST", "/orders").json(&bulk).await.expect(200)["data"][0]["code"], "price_changed");
    assert_eq!(sale.available().await, 5);

    let order = buy(140_000).await.expect(202);
    set_price(1).await.expect(200);
    assert_eq!(buy(140_000).await.expect(200)["id"], order["id"]);
}

#[tokio::test]
async fn an_order_with_nothing_to_pay_is_final() {
    let mut stack = Stack::start().await;
    let coupon = json!({"sku": "coupon", "name": "Coupon", "price": 0, "stock": 1});
    let sale = stack.open_sale(0, &json!({"items": [coupon, item("42", 1)]})).await;
    let (ann, bob, choice) = (sale.buyer("ann"), sale.buyer("bob"), json!({"sku": "coupon"}));
    stack.stop_drain(&sale).await;
    let claim = ann.try_for(&choice).await.expect(202);
    bob.try_for(&choice).await.refused(409, "sold_out");
    stack.resume_drain(&sale).await;

    assert_eq!(ann.sees(&claim, "confirmed").await["pay_by"], Value::Null);
    assert!(bob.win(&json!({"sku": "42"})).await["pay_by"].is_string());
    assert_eq!(sale.audited_units().await, [0, 1, 1]);
    sale.pay(&claim, "nothing").await.expect(200);
}

#[tokio::test]
async fn a_sale_is_deleted_whole_and_only_by_force_while_someone_relies_on_it() {
    let shop = Receiver::start().await.unwrap();
    shop.answer_with(Some(500));
    let mut stack = Plan::new().await.webhooks_to(&shop).start().await;
    let (sale, other) = (stack.open_sale(5, &json!({})).await, Sale::draft(&stack.api, "other", 1).create().await);
    let is_refused_for = async |obligation: &str| {
        let detail = sale.admin("DELETE", "").await.refused(409, "conflict")["detail"].take();
        assert!(text(&detail).contains(obligation), "{detail}");
    };
    stack.stop_drain(&sale).await;
    let claim = sale.buyer("ann").try_to_buy().await.expect(202);
    is_refused_for("pending").await;
    stack.resume_drain(&sale).await;
    sale.pay(&sale.buyer("ann").sees(&claim, "confirmed").await, "p").await.expect(200);
    is_refused_for("paid order").await;
    sale.cancel(&claim).await.expect(200);
    is_refused_for("refund").await;
    sale.admin("POST", &format!("/refunds/{}/done", text(&sale.refunds().await[0]["id"]))).await.expect(200);
    is_refused_for("event").await;
    sale.restock("42", 1, "key").await.expect(200);

    let kept = other.buyer("ann").win_one().await;
    sale.admin("DELETE", "?force=true").insist().await.expect(204);
    sale.admin("DELETE", "").await.refused(404, "sale_not_found");
    stack.api.get(&sale.path("")).insist().await.refused(404, "sale_not_found");
    let tables =
        "SELECT table_name FROM information_schema.columns WHERE table_schema = DATABASE() AND column_name = 'sale'";
    for table in stack.sql(tables).await.concat() {
        assert_eq!(stack.sql(&format!("SELECT COUNT(*) FROM {table} WHERE sale = 'drop'")).await, [["0"]], "{table}");
    }
    let node = &stack.redis.nodes[stack.redis.owner(&sale.key("gate")).await].server;
    eventually("every key to go", async || {
        node.ask::<Vec<String>>(&["KEYS", &sale.key("*")]).await.unwrap().is_empty()
    })
    .await;
    assert_eq!(other.orders().await, [kept]);

    sale.put().await.expect(201);
    sale.buyer("ann").poll(&claim).await.refused(404, "order_not_found");
    sale.admin("DELETE", "").await.expect(204);
}

#[tokio::test]
async fn claims_for_a_deleted_sale_never_enter_a_new_one_of_the_same_id() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    stack.stop_drain(&sale).await;
    sale.sell_to(0..3).await;
    stack.redis.snapshot().await;
    sale.admin("DELETE", "?force=true").await.expect(204);
    sale.put().await.expect(201);

    stack.redis.roll_back().await;
    stack.resume_drain(&sale).await;
    assert_eq!(sale.audited_units().await, [5, 0, 0]);
}

#[tokio::test]
async fn with_redis_away_only_an_edit_that_may_meet_a_claim_must_wait() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({"items": [item("41", 1), item("42", 1)]})).await;
    stack.redis.proxies().for_each(|proxy| proxy.set(Mode::Cut));
    for change in [json!({"currency": "JPY"}), json!({"items": [item("42", 1)]})] {
        sale.patch(&change).await.refused(503, "unavailable");
    }
    assert_eq!(sale.patch(&json!({"title": "Later"})).await.expect(200)["currency"], "CNY");
}

#[tokio::test]
async fn a_sale_with_more_rows_than_one_statement_deletes_leaves_none() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    let numbers = "WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 230)";
    let rows = "SELECT 'drop', CONCAT(one.n, '-', other.n), 'gone', NULL FROM counted AS one, counted AS other";
    stack.sql(&format!("INSERT INTO stampede_payments {numbers} {rows}")).await;
    let count = async || stack.sql("SELECT COUNT(*) FROM stampede_payments").await;
    assert_eq!(count().await, [["52900"]]);
    sale.admin("DELETE", "").await.expect(204);
    assert_eq!(count().await, [["0"]]);
}

#[tokio::test]
async fn a_patch_that_prices_a_free_sale_must_say_how_long_there_is_to_pay() {
    let stack = Stack::start().await;
    let free = json!([{"sku": "42", "name": "Coupon", "price": 0, "stock": 1}]);
    let sale = stack.open_sale(1, &json!({"items": free, "hold_seconds": null})).await;
    sale.patch(&json!({"title": "Still free"})).await.expect(200);
    assert_eq!(sale.patch(&json!({"items": [item("42", 1)]})).await.refused(422, "invalid")["field"], "hold_seconds");
    sale.patch(&json!({"items": [item("42", 1)], "hold_seconds": null})).await.expect(200);
}

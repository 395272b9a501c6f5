//! Wrong input gets the problem that the API names, and changes nothing.

use api::{
    Role,
    routes::{ADMIN, PURCHASE, STOREFRONT, TOKEN},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use harness::sale::Buyer;
use hmac::{Hmac, KeyInit, Mac};

use crate::prelude::*;

fn jwt(secret: &str, algorithm: &str, claims: &Value) -> String {
    jwt_with(secret, &json!({"alg": algorithm, "typ": "JWT"}), claims)
}

fn jwt_with(secret: &str, header: &Value, claims: &Value) -> String {
    let part = |json: &Value| URL_SAFE_NO_PAD.encode(json.to_string());
    let signed = format!("{}.{}", part(header), part(claims));
    let tag = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&signed).finalize();
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(tag.into_bytes()))
}

#[tokio::test]
async fn only_a_sound_jwt_signs_a_buyer_in() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    let (secret, later) = (&stack.api.buyer_secret, harness::now_ms() / 1000 + 600);
    let ask = || stack.api.request("POST", &sale.path("/tokens"));
    let sound = json!({"sub": "ann", "exp": later});

    ask().await.refused(401, "unauthorized");
    for wrong in [
        "nonsense".into(),
        stack.api.admin_token.clone(),
        jwt("another secret", "HS256", &sound),
        jwt(secret, "none", &sound),
        jwt(secret, "HS256", &json!({"sub": "ann"})),
        jwt(secret, "HS256", &json!({"sub": "ann", "exp": 1})),
        jwt(secret, "HS256", &json!({"sub": 7.5, "exp": later})),
        jwt(secret, "HS256", &json!({"sub": "ann", "exp": later, "aud": "password-reset"})),
        jwt(secret, "HS256", &json!({"sub": "ann", "exp": later, "aud": []})),
        jwt_with(secret, &json!({"alg": "HS256", "crit": ["b64"], "b64": true}), &sound),
        jwt(secret, "HS256", &json!({"sub": "", "exp": later})),
        jwt(secret, "HS256", &json!({"sub": "a".repeat(256), "exp": later})),
    ] {
        ask().bearer(&wrong).await.refused(401, "unauthorized");
    }
    ask()
        .bearer(&jwt(secret, "HS256", &json!({"sub": "ann", "exp": later, "sales": ["other"]})))
        .await
        .refused(403, "forbidden");

    // Python's time.time() gives a fraction, and shops add claims of their own.
    let as_shops_write =
        json!({"sub": "ann", "exp": later as f64 + 0.25, "iat": 1.5, "aud": ["shop", "stampede"], "name": 7});
    ask().header("authorization", &format!("bearer  {}", jwt(secret, "HS256", &as_shops_write))).await.expect(201);
}

#[tokio::test]
async fn a_secret_can_be_changed_with_no_gap_and_an_integer_names_a_buyer() {
    let previous = harness::random_secret();
    let stack = Plan::new().await.set("buyer_secret_previous", &previous).set("buyer_audience", "drops").start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    let order = sale.buyer("1234").win_one().await;
    let poll = |secret: &str, audience: &str| {
        let claims = json!({"sub": 1234, "exp": harness::now_ms() / 1000 + 600, "aud": audience});
        Buyer { jwt: jwt(secret, "HS256", &claims), ..sale.buyer("") }.poll(&order)
    };
    assert_eq!(poll(&previous, "drops").await.expect(200), order);
    assert_eq!(poll(&stack.api.buyer_secret, "drops").await.expect(200), order);
    poll(&previous, "stampede").await.refused(401, "unauthorized");
    poll("", "drops").await.refused(401, "unauthorized");
}

#[tokio::test]
async fn a_field_that_a_change_does_not_take_is_refused_and_nothing_happens() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(4, &json!({"per_buyer_limit": 4.0})).await;
    let ann = sale.buyer("ann");
    let order = ann.win(&json!({"quantity": 4.0})).await;

    let document = stack.api.get("/api/openapi.json").await.expect(200);
    for route in [TOKEN, PURCHASE, STOREFRONT, ADMIN].into_iter().flatten().filter(|route| route.method != "GET") {
        let path = route.path.replace("{sale}", "drop").replace("{id}", text(&order["id"])).replace("{token}", "0");
        let credential = if route.role == Role::Buyer { &ann.jwt } else { &stack.api.admin_token };
        let request = |query: &str| stack.api.request(route.method, &format!("{path}{query}")).bearer(credential);
        assert_eq!(request("?units=1").await.refused(422, "invalid")["field"], "units", "{path}");
        if document["paths"][route.path][route.method.to_lowercase()]["requestBody"].is_null() {
            assert_eq!(
                request("").json(&json!({"units": 1})).await.refused(422, "invalid")["field"],
                "units",
                "{path}"
            );
            request("").body("units=1").await.refused(400, "malformed");
        }
    }
    assert_eq!(sale.audited_units().await, [0, 4, 0]);
    sale.pay(&order, "").body(r#"{"payment_id": "p", "amount": 239600.0}"#).await.expect(200);
    assert_eq!(sale.cancel(&order).json(&json!({})).await.expect(200)["status"], "cancelled");
}

#[tokio::test]
async fn a_token_or_an_order_serves_only_its_own_buyer() {
    let stack = Stack::start().await;
    let (sale, other) = (stack.open_sale(5, &json!({})).await, Sale::draft(&stack.api, "other", 5).create().await);
    let (ann, bob) = (sale.buyer("ann"), sale.buyer("bob"));
    let url = ann.token().await;
    other.buyer("ann").token().await;
    let order = ann.purchase(&url).await.expect(202);

    bob.purchase(&url).await.refused(403, "invalid_token");
    other.buyer("ann").purchase(&url.replace("/drop/", "/other/")).await.refused(403, "invalid_token");
    for token in ["x".into(), "0".repeat(64), "f".repeat(64), "%00".into()] {
        ann.request("POST", &format!("/purchase/{token}")).await.refused(403, "invalid_token");
    }
    bob.poll(&order).await.refused(404, "order_not_found");
    bob.cancel(&order).await.refused(404, "order_not_found");
    assert_eq!((sale.audited_units().await, other.audited_units().await), ([4, 1, 0], [5, 0, 0]));
}

#[tokio::test]
async fn a_wrong_body_is_refused_by_name() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    let ann = sale.buyer("ann");
    let url = ann.token().await;

    for body in [&b"{"[..], b"[]", b"quantity=1", b"{\"sku\": \"\xff\"}"] {
        ann.purchase(&url).body(body).await.refused(400, "malformed");
    }
    for (body, field) in [
        (json!({"quantity": 0}), "quantity"),
        (json!({"quantity": 1.5}), "quantity"),
        (json!({"quantity": "1"}), "quantity"),
        (json!({"quantity": u64::MAX}), "quantity"),
        (json!({"sku": 42}), "sku"),
        (json!({"sku": "4\t2"}), "sku"),
        (json!({"price": 0}), "price"),
    ] {
        assert_eq!(ann.purchase(&url).json(&body).await.refused(422, "invalid")["field"], field);
    }
    ann.purchase(&url).body(" ".repeat(5000)).await.refused(413, "too_large");

    assert_eq!(sale.clone().with(&json!({"stok": 1})).put().await.refused(422, "invalid")["field"], "stok");
    sale.admin("PUT", "").body("[".repeat(100_000)).await.refused(400, "malformed");
    Sale::draft(&stack.api, "Drop", 1).put().await.refused(422, "invalid");
    for (query, field) in [
        ("limit=0", "limit"),
        ("limit=1001", "limit"),
        ("status=won", "status"),
        ("after=x", "after"),
        ("page=2", "page"),
    ] {
        assert_eq!(sale.admin("GET", &format!("/orders?{query}")).await.refused(422, "invalid")["field"], field);
    }
    assert_eq!(sale.audited_units().await, [5, 0, 0]);
    ann.purchase(&url).body("\r\n").await.expect(202);
}

#[tokio::test]
async fn what_does_not_exist_is_not_found() {
    let stack = Stack::start().await;
    let (sale, absent) = (stack.open_sale(5, &json!({})).await, Sale::draft(&stack.api, "absent", 0));
    let unknown = json!({"id": "0".repeat(32)});
    for request in [
        stack.api.get("/api/sales/absent"),
        stack.api.get("/api/sales/%7Bdrop%7D"),
        absent.buyer("ann").ask_token(),
        absent.buyer("ann").poll(&unknown),
        absent.admin("GET", "/orders"),
        absent.admin("GET", "/audit"),
        absent.admin("POST", "/rebuild"),
        absent.pay(&unknown, "p"),
    ] {
        request.await.refused(404, "sale_not_found");
    }
    for request in [sale.buyer("ann").poll(&unknown), sale.pay(&unknown, "p"), sale.cancel(&json!({"id": "7"}))] {
        request.await.refused(404, "order_not_found");
    }
    for request in [
        stack.api.get("/api/nothing"),
        sale.admin("POST", "/refunds/1/done"),
        stack.api.admin("POST", "/events/1/retry"),
    ] {
        request.await.refused(404, "not_found");
    }
    let reply = stack.api.get(&sale.path("/tokens")).await;
    assert_eq!((reply.refused(405, "method_not_allowed").is_object(), reply.header("allow")), (true, "POST"));
}

#[tokio::test]
async fn every_operators_route_needs_the_admin_token() {
    let stack = Plan::new().await.start_bare().await;
    let buyer = Sale::draft(&stack.api, "drop", 0).buyer("ann");
    for route in ADMIN.iter().filter(|route| route.role == Role::Operator) {
        let request = stack.api.request(route.method, &route.path.replace("{sale}", "drop").replace("{id}", "1"));
        request.clone().await.refused(401, "unauthorized");
        request.bearer(&buyer.jwt).await.refused(401, "unauthorized");
    }
}

#[tokio::test]
async fn a_short_secret_lets_nobody_in() {
    let stack = Plan::new().await.set("admin_token", "short").set("buyer_secret", "short").start_bare().await;
    let api = stack.app.api(&stack.api.ports);
    let buyer = Sale::draft(&api, "drop", 0).buyer("ann");
    for request in [api.admin("POST", "/migrate"), buyer.ask_token(), api.get("/readyz")] {
        assert!(text(&request.await.refused(503, "unavailable")["detail"]).contains("at least 32 bytes"));
    }
}

//! Writes docs/openapi.json from the route tables and the types that the handlers read and write.

use std::{env, fs};

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{
    ADMIN, PURCHASE, Route, STOREFRONT, TOKEN,
    admin::{bulk, events::EventQuery, orders, refunds::RefundQuery, upkeep},
    buying::{Choice, Grant},
    line::{PlaceView, Proof},
    paging::{Page, PageQuery},
    sale_view::{OperatorsView, PublicCounts, SaleView},
    storefront::{Guest, SignIn},
};
use crate::{
    domain::{order::OrderView, sale::Settings},
    ledger::{events::Delivery, refunds::Refund},
    problem::ProblemView,
    work::{audit::Audit, doctor::Diagnosis},
};

struct Operation<'a> {
    schemas: &'a mut SchemaGenerator,
    json: Value,
}

fn describe(route: &Route, it: Operation) -> Value {
    let path = route.path.replace("/api/admin", "admin").replace("/api/", "").replace("sales/{sale}", "sale");
    let described = match format!("{} {path}", route.method).as_str() {
        "GET sales" => {
            it.says("List the public sales").query::<PageQuery>().gives::<Page<SaleView<PublicCounts>>>(&[200])
        }
        "GET sale" => it.says("Read a sale's state and stock").gives::<SaleView<PublicCounts>>(&[200]),
        "POST sale/tokens" => it.says("Get a purchase URL, valid for 120 s").for_buyers().gives::<Grant>(&[201]),
        "POST sale/purchase/{token}" => {
            let summary = "Buy. A repeat gives 200 and the same order. With `Prefer: return=minimal` there is no body";
            it.says(summary).for_buyers().takes::<Choice>(false).gives::<OrderView>(&[200, 202])
        }
        "GET sale/orders" => {
            it.says("List the buyer's orders").for_buyers().query::<PageQuery>().gives::<Page<OrderView>>(&[200])
        }
        "GET sale/orders/{id}" => it.says("Read one of the buyer's orders").for_buyers().gives::<OrderView>(&[200]),
        "POST sale/orders/{id}/cancel" => it.says("Give up an unpaid hold").for_buyers().gives::<OrderView>(&[200]),
        "POST sale/line" => it.says("Join the line, once").for_buyers().gives::<PlaceView>(&[200, 201]),
        "GET sale/line" => it.says("Read the buyer's place").for_buyers().gives::<PlaceView>(&[200]),
        "GET sale/line/proof" => {
            it.says("Read what proves the line's order").query::<PageQuery>().gives::<Proof>(&[200])
        }
        "GET openapi.json" => it.says("Read this document").gives::<Value>(&[200]),
        "GET sign-in" => it.says("Learn how buyers sign in").gives::<SignIn>(&[200]),
        "POST guests" => it.says("Sign in to the demo sale, if guests are allowed").gives::<Guest>(&[201]),
        "GET /readyz" => it.says("Check that Redis answers and the app is set up").gives_text("text/plain"),
        "POST admin/migrate" => it.says("Bring the schema up to date").gives::<upkeep::Migrated>(&[200]),
        "POST admin/drain" => it.says("Do one bounded round of background work").gives::<upkeep::Round>(&[200]),
        "GET admin/doctor" => it.says("Check the set-up").gives::<Diagnosis>(&[200]),
        "GET admin/metrics" => it.says("Read the metrics").gives_text("application/openmetrics-text"),
        "GET admin/sales" => it.says("List all sales").query::<PageQuery>().gives::<Page<OperatorsView>>(&[200]),
        "GET admin/sale" => it.says("Read a sale's settings and counts").gives::<OperatorsView>(&[200]),
        "PUT admin/sale" => {
            it.says("Create or replace a sale").takes::<Settings>(true).gives::<OperatorsView>(&[200, 201])
        }
        "GET admin/sale/audit" => it.says("Account for every unit").gives::<Audit>(&[200]),
        "POST admin/sale/rebuild" => it.says("Rebuild the gate from the ledger").gives::<OperatorsView>(&[200]),
        "GET admin/sale/orders" => it
            .says("List or export orders")
            .query::<orders::OrderQuery>()
            .gives::<Page<OrderView>>(&[200])
            .gives_text("text/csv"),
        "POST admin/sale/orders" => {
            it.says("Buy for up to 1,000 buyers").takes::<bulk::Bulk>(true).gives::<bulk::Answers>(&[200])
        }
        "GET admin/sale/orders/{id}" => it.says("Read an order, even a pending one").gives::<OrderView>(&[200]),
        "POST admin/sale/orders/{id}/pay" => {
            it.says("Report a payment").takes::<orders::Payment>(true).gives::<OrderView>(&[200])
        }
        "POST admin/sale/orders/{id}/cancel" => it.says("Cancel an order").gives::<OrderView>(&[200]),
        "GET admin/sale/refunds" => it.says("List refunds").query::<RefundQuery>().gives::<Page<Refund>>(&[200]),
        "POST admin/sale/refunds/{id}/done" => it.says("Mark a refund as made").gives::<Refund>(&[200]),
        "GET admin/events" => it.says("List webhook deliveries").query::<EventQuery>().gives::<Page<Delivery>>(&[200]),
        "POST admin/events/{id}/retry" => it.says("Send a webhook again").gives::<Delivery>(&[200]),
        unknown => panic!("{unknown} is not described"),
    };
    described.json
}

impl<'a> Operation<'a> {
    fn new(route: &Route, schemas: &'a mut SchemaGenerator) -> Self {
        let names = route.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let pattern = |name| if name == "sale" { "^[a-z0-9-]{1,64}$" } else { "^[a-z0-9_]{1,64}$" };
        let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "pattern": pattern(name)}});
        let problem = json!({"application/problem+json": {"schema": schemas.subschema_for::<ProblemView>()}});
        let json = json!({
            "parameters": names.map(parameter).collect::<Vec<_>>(),
            "security": if route.path.starts_with("/api/admin") { json!([{"operator": []}]) } else { json!([]) },
            "responses": {"default": {"description": "A problem", "content": problem}},
        });
        Self { schemas, json }
    }

    fn says(mut self, summary: &str) -> Self {
        self.json["summary"] = json!(summary);
        self
    }

    fn for_buyers(mut self) -> Self {
        self.json["security"] = json!([{"buyer": []}]);
        self
    }

    fn query<T: JsonSchema>(mut self) -> Self {
        let fields = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
        for (name, schema) in fields.into_root_schema_for::<T>().get("properties").and_then(Value::as_object).unwrap() {
            self.json["parameters"]
                .as_array_mut()
                .unwrap()
                .push(json!({"name": name, "in": "query", "schema": schema}));
        }
        self
    }

    fn takes<T: JsonSchema>(mut self, is_required: bool) -> Self {
        let content = json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}});
        self.json["requestBody"] = json!({"required": is_required, "content": content});
        self
    }

    fn gives<T: JsonSchema>(mut self, statuses: &[u16]) -> Self {
        for &status in statuses {
            let content = json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}});
            let description = http::StatusCode::from_u16(status).unwrap().canonical_reason();
            self.json["responses"][status.to_string()] = json!({"description": description, "content": content});
        }
        self
    }

    fn gives_text(mut self, content_type: &str) -> Self {
        self.json["responses"]["200"]["description"] = json!("OK");
        self.json["responses"]["200"]["content"][content_type] = json!({"schema": {"type": "string"}});
        self
    }
}

fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), Value::Object(Map::new()));
    for route in [STOREFRONT, TOKEN, PURCHASE, ADMIN].into_iter().flatten() {
        paths[route.path][route.method.to_lowercase()] = describe(route, Operation::new(route, &mut schemas));
    }
    // Views hold a sale's settings and more, so they must not inherit the ban on other fields.
    let mut definitions = schemas.take_definitions(true);
    for (_, view) in definitions.iter_mut().filter(|(name, _)| name.contains("With") || *name == "OperatorsSale") {
        view.as_object_mut().unwrap().remove("additionalProperties");
    }
    let bearer = |description| json!({"type": "http", "scheme": "bearer", "description": description});
    let security = json!({"buyer": bearer("A JWT with sub and exp, signed HS256 with buyer_secret"), "operator": bearer("admin_token")});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Stampede", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {"schemas": definitions, "securitySchemes": security},
    })
}

#[test]
fn the_served_document_is_the_codes() {
    let (path, written) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json"), format!("{:#}\n", document()));
    if env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(path, &written).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == written,
        "docs/openapi.json has drifted: run UPDATE_OPENAPI=1 ./dev test unit"
    );
}

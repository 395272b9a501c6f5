//! Builds docs/openapi.json from what the table of routes says.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::{reply::ProblemView, route::Role};

pub struct Document {
    schemas: SchemaGenerator,
    paths: Value,
}

pub struct Operation<'a> {
    schemas: &'a mut SchemaGenerator,
    json: &'a mut Value,
}

impl Document {
    pub fn new() -> Self {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
        Self { schemas: settings.into_generator(), paths: json!({}) }
    }

    pub fn operation(&mut self, role: Role, method: &str, path: &str, summary: &str) -> Operation<'_> {
        let names = path.split('/').filter_map(|segment| segment.strip_circumfix('{', '}'));
        let parameter = |name| {
            let pattern = if name == "sale" { "^[a-z0-9-]{1,64}$" } else { "^[a-z0-9_]{1,64}$" };
            json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "pattern": pattern}})
        };
        let security = match role {
            Role::Anyone => json!([]),
            Role::Buyer => json!([{"buyer": []}]),
            Role::Operator => json!([{"operator": []}]),
        };
        let problem = json!({"application/problem+json": {"schema": self.schemas.subschema_for::<ProblemView>()}});
        let json = &mut self.paths[path][method.to_lowercase()];
        *json = json!({
            "summary": summary.trim(),
            "parameters": names.map(parameter).collect::<Vec<_>>(),
            "security": security,
            "responses": {"default": {"description": "A problem", "content": problem}},
        });
        Operation { schemas: &mut self.schemas, json }
    }

    pub fn finish(mut self) -> Value {
        // Views hold a sale's settings and more, so they must not inherit the ban on other fields.
        let mut definitions = self.schemas.take_definitions(true);
        for (_, view) in definitions.iter_mut().filter(|(name, _)| name.contains("With") || *name == "OperatorsSale") {
            view.as_object_mut().unwrap().remove("additionalProperties");
        }
        let bearer = |description| json!({"type": "http", "scheme": "bearer", "description": description});
        let buyer = bearer("A JWT with sub and exp, signed HS256 with buyer_secret");
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Stampede", "version": env!("CARGO_PKG_VERSION")},
            "paths": self.paths,
            "components": {"schemas": definitions, "securitySchemes": {"buyer": buyer, "operator": bearer("admin_token")}},
        })
    }
}

impl Operation<'_> {
    pub fn query<T: JsonSchema>(self) -> Self {
        let fields = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
        let parameters = self.json["parameters"].as_array_mut().unwrap();
        for (name, schema) in fields.into_root_schema_for::<T>().get("properties").and_then(Value::as_object).unwrap() {
            parameters.push(json!({"name": name, "in": "query", "schema": schema}));
        }
        self
    }

    pub fn body<T: JsonSchema>(self, is_required: bool) -> Self {
        let content = json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}});
        self.json["requestBody"] = json!({"required": is_required, "content": content});
        self
    }

    pub fn reply<T: JsonSchema>(self, statuses: &[u16]) -> Self {
        for &status in statuses {
            let content = json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}});
            let description = http::StatusCode::from_u16(status).unwrap().canonical_reason();
            self.json["responses"][status.to_string()] = json!({"description": description, "content": content});
        }
        self
    }

    pub fn empty(self, status: u16) -> Self {
        self.json["responses"][status.to_string()] = json!({"description": "Done"});
        self
    }

    pub fn text(self, content_type: &str) -> Self {
        self.json["responses"]["200"]["description"] = json!("OK");
        self.json["responses"]["200"]["content"][content_type] = json!({"schema": {"type": "string"}});
        self
    }
}

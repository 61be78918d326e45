//! The whole protocol as one JSON Schema document.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::PROTOCOL_VERSION;
use super::methods::all_methods;
use crate::deep_review::history::current::{CurrentDeepReview, PendingDeepReview};
use crate::error::ErrorData;
use crate::features::comments_addressed::render::CommentsReport;
use crate::features::feature_flags::render::FlagsReport;
use crate::features::file_ordering::FileOrderReport;
use crate::features::review_ease::EaseReport;
use crate::services::events::Event;

/// Has the schemas of every method, notification and built-in report. Their references lead to `$defs`.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut methods = Map::new();
    for method in all_methods().methods() {
        let mut params = method.params_schema();
        let entry = json!({
            "subject": method.subject,
            "description": params.remove("description"),
            "takes_target": method.takes_target,
            "params": params,
            "result": (method.result_schema)(&mut generator),
        });
        methods.insert(method.name.to_string(), entry);
    }
    let notifications = notifications(&mut generator);
    let error_data = generator.subschema_for::<ErrorData>();
    let reports = json!({
        "comments-addressed": generator.subschema_for::<CommentsReport<'_>>(),
        "feature-flags": generator.subschema_for::<FlagsReport<'_>>(),
        "file-ordering": generator.subschema_for::<FileOrderReport>(),
        "review-ease": generator.subschema_for::<EaseReport>(),
        "deep-review": {"anyOf": [
            generator.subschema_for::<CurrentDeepReview>(),
            generator.subschema_for::<PendingDeepReview>(),
        ]},
    });
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "The protocol of crs",
        "protocol": PROTOCOL_VERSION,
        "methods": methods,
        "notifications": notifications,
        "error_data": error_data,
        "reports": reports,
        "$defs": generator.take_definitions(true),
    })
}

/// Lists the variants of [`Event`] by their method's name, as the methods are listed.
fn notifications(generator: &mut SchemaGenerator) -> Map<String, Value> {
    let events = Event::json_schema(generator).to_value();
    let mut notifications = Map::new();
    for event in events["oneOf"].as_array().into_iter().flatten() {
        let fields = &event["properties"];
        let name = fields["method"]["const"].as_str().unwrap_or_default();
        let entry = json!({"description": event["description"], "params": fields["params"]});
        notifications.insert(name.into(), entry);
    }
    notifications
}

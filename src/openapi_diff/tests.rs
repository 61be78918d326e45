use proptest::prelude::*;
use serde_json::json;

use super::*;

const SHOP: &str = "openapi: 3.0.3
paths:
  /orders/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    put:
      parameters:
        - {name: dry, in: query, schema: {type: boolean}}
      requestBody:
        content:
          application/json:
            schema: {properties: {note: {type: string}, y: {type: number}}}
      responses:
        200:
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        404: {description: gone}
components:
  schemas:
    Order:
      allOf:
        - properties: {total: {type: integer}}
        - properties:
            parts: {type: array, items: {$ref: '#/components/schemas/Order'}}
            payer: {oneOf: [{properties: {card: {}}}, {properties: {bank: {}}}]}
    Loop: {$ref: '#/components/schemas/Loop'}
";

fn files(texts: &[(&str, &str)]) -> BTreeMap<String, String> {
    texts.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

fn between(old: &str, new: &str) -> ApiComparison {
    compare("api.yaml", &files(&[("api.yaml", old)]), &files(&[("api.yaml", new)]))
}

fn edited(from: &str, to: &str) -> ApiComparison {
    assert!(SHOP.contains(from), "{from}");
    between(SHOP, &SHOP.replace(from, to))
}

fn returning(schema: Value, schemas: Value) -> String {
    let responses = json!({"200": {"content": {"application/json": {"schema": schema}}}});
    json!({"openapi": "3.1.0", "paths": {"/a": {"get": {"responses": responses}}}, "s": schemas})
        .to_string()
}

fn taking(schema: &Value) -> String {
    let body = json!({"content": {"application/json": {"schema": schema}}});
    json!({"openapi": "3.1.0", "paths": {"/a": {"put": {"requestBody": body}}}}).to_string()
}

fn giving(schema: &Value) -> String {
    returning(schema.clone(), Value::Null)
}

#[test]
fn what_breaks_a_client_is_named() {
    for (from, to, expected) in [
        ("/orders/", "/carts/", "The path /orders/{id} was removed."),
        ("put:", "post:", "PUT /orders/{id} was removed."),
        ("name: dry", "name: wet", "query parameter dry was removed."),
        ("in: query", "in: query, required: true", "query parameter dry is now required."),
        ("type: boolean", "type: string", "dry: the type changed from boolean to string."),
        ("requestBody:", "requestBody:\n        required: true", "request body is now required."),
        ("{properties: {note", "{required: [y], properties: {note", "property y is now required."),
        ("404:", "410:", "response 404 was removed."),
        ("total:", "sum:", "response 200, property total was removed."),
        ("type: integer", "type: integer, nullable: true", "from integer to integer or null."),
        ("bank:", "cash:", "property payer.bank was removed."),
        ("total: {type: integer", "total: {type: number", "from integer to number."),
    ] {
        let found = edited(from, to);
        assert!(found.breaking.first().is_some_and(|it| it.ends_with(expected)), "{found:?}");
        assert!(found.unchecked.is_empty(), "{found:?}");
    }
}

#[test]
fn harmless_changes_pass() {
    for (from, to) in [
        ("id", "number"),
        ("{total:", "{tax: {type: integer}, total:"),
        ("note: {type: string", "note: {nullable: true, type: string"),
        ("- properties: {total", "- required: [total]\n          properties: {total"),
        ("{properties: {note", "{type: object, properties: {note"),
        ("{card: {}}}, {properties: {bank: {}}", "{bank: {}}}, {properties: {card: {}}"),
    ] {
        assert_eq!(edited(from, to), ApiComparison::default(), "{to}");
    }
}

#[test]
fn a_request_may_allow_more_and_a_response_may_not_promise_less() {
    for (narrow, wide) in [
        (json!({"type": "integer"}), json!({"type": "number"})),
        (json!({"enum": ["a"]}), json!({"enum": ["a", "b"]})),
        (json!({"oneOf": [{"const": "a"}]}), json!({"type": "string", "enum": ["a", "b"]})),
        (
            json!({"anyOf": [{"type": "integer"}, {"const": "auto"}]}),
            json!({"type": ["integer", "string"]}),
        ),
        (json!({"type": ["string", "null"], "enum": ["a"]}), json!({"enum": ["a", null]})),
        (json!({"format": "int32"}), json!({"format": "int64"})),
        (json!({"type": "array", "items": false}), json!({"type": "array"})),
        (json!({"maxLength": 5}), json!({"maxLength": 9})),
        (json!({"properties": {"id": {}}, "required": ["id"]}), json!({"properties": {"id": {}}})),
    ] {
        let breaks = |old: String, new: String| !between(&old, &new).breaking.is_empty();
        assert_eq!(between(&taking(&narrow), &taking(&wide)), ApiComparison::default(), "{wide}");
        assert_eq!(between(&giving(&wide), &giving(&narrow)), ApiComparison::default(), "{wide}");
        assert!(breaks(taking(&wide), taking(&narrow)), "{wide}");
        assert!(breaks(giving(&narrow), giving(&wide)), "{wide}");
    }
}

#[test]
fn an_enum_is_the_same_as_its_constants() {
    let forms = [
        json!({"type": "string", "enum": ["a", "b"]}),
        json!({"oneOf": [{"const": "b"}, {"const": "a"}]}),
    ];
    for document in [taking, giving] {
        let [listed, constants] = forms.each_ref().map(document);
        assert_eq!(between(&listed, &constants), ApiComparison::default());
        assert_eq!(between(&constants, &listed), ApiComparison::default());
    }
}

#[test]
fn a_request_that_may_now_be_taken_otherwise_does_not_pass() {
    let objects = json!([{"properties": {"a": {}}}, {"properties": {"b": {}}}]);
    let scalars = json!([{"type": "string"}, {"type": "integer"}]);
    for (old, new, doubts) in [
        (json!({"default": 10}), json!({"default": 50}), 1),
        (json!({}), json!({"default": 50}), 0),
        (json!({"type": "string"}), json!({"type": "string", "format": "uuid"}), 1),
        (json!({"anyOf": objects}), json!({"oneOf": objects}), 1),
        (json!({"oneOf": [objects[0]]}), json!({"oneOf": objects}), 1),
        (json!({"format": "int64"}), json!({"format": "float"}), 1),
        (json!({"anyOf": scalars}), json!({"oneOf": scalars}), 0),
    ] {
        let found = between(&taking(&old), &taking(&new));
        assert_eq!((found.breaking.len(), found.unchecked.len()), (0, doubts), "{new}");
    }
}

#[test]
fn a_kind_is_known_by_its_schemas_name_and_a_flag_is_found_behind_a_ref() {
    let of_kinds = |names: &[&str]| {
        let choices: Value =
            names.iter().map(|name| json!({"$ref": format!("#/s/{name}")})).collect();
        let schema = json!({"oneOf": choices, "discriminator": {"propertyName": "kind"}});
        returning(schema, json!({"Dog": {"type": "object"}, "Hound": {"type": "object"}}))
    };
    let with_a_name =
        |name: Value| returning(json!({"properties": {"name": {"$ref": "#/s"}}}), name);
    for (old, new, expected) in [
        (of_kinds(&["Dog"]), of_kinds(&["Hound"]), "the kind Hound is new to its clients."),
        (
            with_a_name(json!({})),
            with_a_name(json!({"writeOnly": true})),
            "can now only be written.",
        ),
    ] {
        let found = between(&old, &new);
        assert!(found.breaking.first().is_some_and(|it| it.ends_with(expected)), "{found:?}");
    }
}

#[test]
fn a_number_past_64_bits_is_compared() {
    let bounded = |bound| SHOP.replace("y: {type: number", &format!("y: {{minimum: {bound}"));
    let low = bounded("-18446744073709552000");
    assert_eq!(between(&low, &low), ApiComparison::default());
    assert_eq!(between(&low, &bounded("0")).breaking.len(), 1);
    assert_eq!(between(&low, &bounded("-18446744073709551999")).unchecked.len(), 1);
}

#[test]
fn a_break_is_found_behind_a_ref_in_place_of_the_paths_or_a_discriminator() {
    let kinds = json!({"discriminator": {"propertyName": "kind", "mapping": {"cat": "part.yaml"}}});
    for (api, before, after) in [
        ("openapi: 3.1.0\npaths: {$ref: part.yaml}".to_owned(), "/a: {}\n/b: {}", "/a: {}"),
        (returning(kinds, Value::Null), "properties: {name: {}}", "properties: {}"),
    ] {
        let side = |part| files(&[("api.yaml", &api), ("part.yaml", part)]);
        assert_eq!(compare("api.yaml", &side(before), &side(after)).breaking.len(), 1, "{api}");
    }
}

#[test]
fn a_break_is_found_in_a_subtype_that_nothing_refers_to() {
    let with_a_gift = SHOP
        .replace("    Order:\n", "    Order:\n      discriminator: {propertyName: kind}\n")
        + "    Gift: {allOf: [{$ref: '#/components/schemas/Order'}, {properties: {wrap: {}}}]}\n";
    assert_eq!(between(&with_a_gift, &with_a_gift), ApiComparison::default());
    let breaking = between(&with_a_gift, &with_a_gift.replace("wrap: {}", "")).breaking;
    assert!(breaking.concat().contains("wrap was removed"), "{breaking:?}");

    let returning_a_box = with_a_gift
        .replace("'#/components/schemas/Order'}", "'#/components/schemas/Box'}")
        .replace(
            "allOf: [{$ref: '#/components/schemas/Box'}",
            "allOf: [{$ref: '#/components/schemas/Order'}",
        )
        + "    Box: {allOf: [{$ref: '#/components/schemas/Order'}]}\n";
    assert_eq!(
        between(&returning_a_box, &returning_a_box.replace("wrap: {}", "")),
        ApiComparison::default()
    );
}

#[test]
fn what_cannot_be_checked_says_why() {
    let order = "#/components/schemas/Order";
    for (from, to, expected) in [
        (order, "#/components/schemas/Gone", "leads nowhere"),
        (order, "#/components/schemas/Loop", "circular"),
        (order, "https://example.com/order.json", "outside the repository"),
        (order, "../order.json", "outside the repository"),
        (order, "order.json", "order.json is missing"),
        ("paths:", "paths: [", "cannot be parsed"),
        ("openapi: 3.0.3", "swagger: '2.0'", "not an OpenAPI 3 document"),
    ] {
        let found = edited(from, to);
        assert!(found.unchecked.first().is_some_and(|it| it.contains(expected)), "{found:?}");
        assert!(found.breaking.is_empty(), "{found:?}");
    }
}

#[test]
fn a_new_file_breaks_nothing_and_a_deleted_one_all() {
    let none = files(&[]);
    let some = files(&[("api.yaml", SHOP)]);
    assert_eq!(compare("api.yaml", &none, &some), ApiComparison::default());
    let deleted = compare("api.yaml", &some, &none).breaking;
    assert_eq!(deleted, ["api.yaml was deleted.", "The path /orders/{id} was removed."]);
}

#[test]
fn a_ref_is_followed_into_other_files() {
    let others = json!([{"$ref": "../../up.json"}, {"$ref": "/root.json"}, {"$ref": "#/s"}]);
    let api = returning(json!({"$ref": "../types/a%20b.yaml#/A"}), others);
    assert_eq!(referred_files("api/v1.json", &api), ["types/a b.yaml"]);
    let side = |last: &str| {
        let middle = "A: {$ref: './c.yaml'}";
        files(&[("api/v1.json", api.as_str()), ("types/a b.yaml", middle), ("types/c.yaml", last)])
    };
    let found = compare("api/v1.json", &side("type: string"), &side("type: integer"));
    assert_eq!(found.breaking, ["GET /a, response 200: the type changed from string to integer."]);
}

#[test]
fn documents_that_multiply_are_given_up() {
    let mut aliases = format!("{SHOP}a0: &a0 [x, x]\n");
    let mut schemas = json!({"40": {"type": "string"}});
    for level in 0..40 {
        aliases += &format!("a{0}: &a{0} [*a{level}, *a{level}]\n", level + 1);
        let next = json!({"$ref": format!("#/s/{}", level + 1)});
        schemas[level.to_string()] = json!({"oneOf": [next, next]});
    }
    let choices = returning(json!({"$ref": "#/s/20"}), schemas);
    for text in [aliases, choices, "[".repeat(100_000)] {
        assert!(!between(&text, &text).unchecked.is_empty());
    }
}

#[test]
fn sentences_are_bounded() {
    let paths: String = (0..200).map(|number| format!("  /p{number}: {{}}\n")).collect();
    let found = between(&format!("openapi: 3.1.0\npaths:\n{paths}"), "openapi: 3.1.0");
    assert_eq!(found.breaking.len(), MAX_SENTENCES + 1);
}

#[test]
fn a_document_is_known_by_its_version() {
    for (text, expected) in [
        (SHOP, true),
        ("openapi: 3.1", true),
        (r#"{"openapi": "3.0.0", "paths": {"#, true),
        (r#"{"dependencies": {"openapi": "3.0.0"}}"#, false),
        ("swagger: '2.0'", true),
    ] {
        assert_eq!(is_openapi(text), expected, "{text}");
    }
    assert!(is_candidate("a/api.YML") && !is_candidate("json"));
}

fn any_schema() -> impl Strategy<Value = Value> {
    let leaves =
        vec![json!({"type": "string"}), json!({"type": "integer"}), json!({"$ref": "#/s"})];
    prop::sample::select(leaves).prop_recursive(4, 16, 2, |inner| {
        (0..4, inner.clone(), inner).prop_map(|(form, a, b)| match form {
            0 => json!({"properties": {"a": a, "b": b}, "required": ["a"]}),
            1 => json!({"items": a}),
            2 => json!({"allOf": [a, b]}),
            _ => json!({"oneOf": [a, b]}),
        })
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_document_does_not_break_itself(schema in any_schema()) {
        let text = returning(json!({"$ref": "#/s"}), schema);
        prop_assert_eq!(between(&text, &text).breaking, Vec::<String>::new());
    }
}

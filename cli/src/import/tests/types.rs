//! The type that a schema gets, and what its draft says of it.

use super::*;

/// The drafts for a JSON body with one required property.
fn property(name: &str, schema: &str) -> String {
    body("application/json", &format!("{{required: [{name}], properties: {{{name}: {schema}}}}}"))
}

#[test]
fn a_schema_gets_the_nearest_type_and_what_is_lost_is_said() {
    for (schema, expected, said) in [
        ("{type: string, enum: [Y, NO, off, 007, 1_0]}", "{type: enum, values: ['Y', 'NO', 'off', '007', '1_0']}", ""),
        ("{type: string, enum: [1.10]}", "{type: enum, values: ['1.1']}", "Check their spelling"),
        ("{const: card}", "{type: enum, values: [card]}", ""),
        ("{oneOf: [{const: a}, {const: b}]}", "{type: enum, values: [a, b]}", ""),
        ("{allOf: [{enum: [a, b]}, {enum: [b, c]}]}", "{type: enum, values: [b]}", ""),
        ("{type: integer, enum: [1, 2]}", "{type: integer, description: 'One of: 1, 2.'}", "`one_of`"),
        ("{type: [string, 'null']}", "text", "A null counts as left out"),
        ("{type: string, nullable: true, format: uuid}", "uuid", "A null counts as left out"),
        ("{type: integer, minimum: -9300000000000000000, maximum: 1e999}", "integer", "64 bits"),
        ("{type: integer, minimum: 0, exclusiveMinimum: true}", "{type: integer, description: Above 0.}", ""),
        ("{type: number, maximum: '30.5'}", "{type: decimal, description: At most 30.5.}", ""),
        ("{allOf: [{type: number}, {type: integer}]}", "integer", ""),
        ("{type: [integer, string]}", "{type: json, description: Takes integer or text.}", "several types"),
        ("{anyOf: [{type: integer}, {enum: ['']}]}", "integer", "It also takes \"\""),
        ("{type: string, pattern: '^[a-z]+$'}", "{type: text, pattern: '^[a-z]+$'}", ""),
        ("{type: string, pattern: a}", "{type: text, pattern: '(?s:.*)(?:a)(?s:.*)'}", ""),
        ("{type: string, pattern: '^(?!a)'}", "text", "cannot run its pattern"),
        ("{items: {type: boolean}, maxItems: 5}", "{type: list, of: boolean, max_items: 5}", ""),
        ("{items: {type: boolean}, maxItems: 99999999999}", "{type: list, of: boolean}", "more items"),
        ("{type: array, prefixItems: [{type: string}]}", "{type: list, of: json}", "Each position"),
        ("{additionalProperties: {type: string}}", "{type: map, of: text}", ""),
        (
            "{additionalProperties: {type: string, format: email}}",
            "{type: json, description: 'Takes {KEY: email}.'}",
            "an address",
        ),
        ("{type: object}", "json", "No fields are described"),
        ("{}", "json", "No type is described"),
        ("{properties: {a.b: {type: string}}}", "{type: json, description: 'Takes {a.b?}.'}", "`a.b` cannot be"),
        (
            "{properties: {a.b: {}, amount: {type: integer}}}",
            "{type: json, description: 'Takes {a.b?, amount?}.'}",
            "hold money",
        ),
        ("{required: [id], properties: {id: {readOnly: true}}}", "{type: record, fields: {}}", ""),
        (
            "{properties: {a: {type: string}}, if: {}}",
            "{type: record, fields: {a: {type: text, optional: true}}}",
            "under `if`",
        ),
        (
            "{required: [a], properties: {a: {type: string}}, oneOf: [{required: [b], properties: {b: {type: boolean}}}, {}]}",
            "{type: record, fields: {a: text, b: {type: boolean, optional: true}}}",
            "any mix",
        ),
        (
            "{$ref: '#/components/schemas/Node'}",
            "{type: record, fields: {next: {type: record, optional: true, fields: {next: {type: json, optional: true}}}}}",
            "holds itself",
        ),
        ("{$ref: '#/components/schemas/a%20b', description: Near.}", "{type: boolean, description: Near.}", ""),
        ("{$ref: 'other.yaml#/A'}", "TODO", "`other.yaml#/A` cannot be followed"),
        ("{allOf: [{type: string}, {$ref: '#/lost'}]}", "TODO", "`#/lost` cannot be followed"),
        ("{type: file}", "TODO", "no type of JSON Schema"),
    ] {
        let drafts = property("it", schema);
        assert_eq!(at(&drafts, "/args/it"), yaml(expected), "{schema}");
        assert!(comments(&drafts).contains(said), "{drafts}");
        assert_compiles(&drafts);
    }
}

#[test]
fn a_guess_from_a_name_is_said_to_be_one() {
    for (name, kind, expected, is_a_guess) in [
        ("unitAmount", "integer", "money", true),
        ("amount", "string", "money", true),
        ("price", "number", "money", true),
        ("price", "string", "text", false),
        ("amount_percent", "number", "decimal", false),
        ("file_path", "string", "path", true),
        ("order_uuid", "string", "uuid", true),
        ("receiptEmail", "string", "email", true),
        ("callback_url", "string", "url", true),
    ] {
        let drafts = property(name, &format!("{{type: {kind}}}"));
        assert_eq!(at(&drafts, &format!("/args/{name}")), expected);
        assert_eq!(drafts.contains("` is a guess"), is_a_guess, "{drafts}");
        assert_compiles(&drafts);
    }
}

#[test]
fn a_person_must_say_in_what_units_money_is_sent() {
    let drafts = body(
        "application/json",
        "{properties: {amount: {type: integer, description: In cents.}, tip: {properties: {value: {type: number}, currency: {}}}}}",
    );
    assert_eq!(at(&drafts, "/args/amount"), yaml("{type: money, optional: true}"));
    assert_eq!(at(&drafts, "/args/tip/fields/value/type"), "decimal");
    assert!(comments(&drafts).contains("money in another form"), "{drafts}");
    for pointer in ["/currency", "/cost", "/call/money"] {
        assert_eq!(at(&drafts, pointer), "TODO");
    }
    let filter =
        operation("get", "/a", "parameters: [{name: amount, in: query, required: true, schema: {type: integer}}]");
    assert_eq!(at(&filter, "/args/amount"), "integer");
}

#[test]
fn the_model_is_never_told_to_give_minor_units() {
    let drafts = body(
        "application/json",
        "{properties: {tax: {type: integer, description: 'The tax, in minor units.'},
                       paid: {description: 'In minor units.', properties: {value: {type: integer}, currency: {}}}}}",
    );
    assert_eq!(at(&drafts, "/args/tax/type"), "money");
    assert!(!at(&drafts, "/args").to_string().contains("minor"), "{drafts}");
}

#[test]
fn a_large_schema_is_cut_short_but_its_money_stays_in_sight() {
    let many = Vec::from_iter((0..120).map(|number| format!("f{number}: {{type: string}}"))).join(", ");
    let paid = "{properties: {inner: {properties: {amount: {type: integer}}}}}";
    let drafts = property("it", &format!("{{properties: {{wide: {{properties: {{{many}}}}}, paid: {paid}}}}}"));
    assert_eq!(at(&drafts, "/args/it/fields/wide/type"), "json");
    assert_eq!(at(&drafts, "/args/it/fields/paid/fields/inner/fields/amount/type"), "money");
    assert!(comments(&drafts).contains("to keep the draft short"));
    assert_compiles(&drafts);
}

#[test]
fn a_schema_that_fans_out_without_end_still_fits_a_bundle() {
    for (width, kind) in [(1, json!("object")), (9, json!("object")), (9, json!(["object", "string"]))] {
        let level = |depth: usize| {
            let next = json!({"$ref": format!("#/levels/{}", depth + 1)});
            json!({"type": kind, "properties": Value::from_iter((0..width).map(|name| (format!("f{name}"), next.clone())))})
        };
        let body = json!({"content": {"application/json": {"schema": {"$ref": "#/levels/0"}}}});
        let levels = Vec::from_iter((0..60).map(level));
        let description =
            json!({"openapi": "3.1.0", "levels": levels, "paths": {"/a": {"post": {"requestBody": body}}}});
        let drafts = import(&description.to_string()).unwrap();
        assert!(width > 1 || comments(&drafts).contains("too large to read"));
        assert_compiles(&drafts);
    }
}

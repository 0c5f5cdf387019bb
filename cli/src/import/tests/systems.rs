//! The entry for `systems`, and descriptions as a whole.

use super::*;

/// The entry in the comment.
fn settings(keys: &str) -> Value {
    let drafts = import(&format!("{{openapi: 3.0.3, {keys}, paths: {{/a: {{get: {{}}}}}}}}")).unwrap();
    yaml(&Vec::from_iter(drafts.lines().filter_map(|line| line.strip_prefix("#   "))).join("\n"))["shop"].clone()
}

#[test]
fn each_security_scheme_has_its_keys() {
    for (scheme, pointer, expected) in [
        ("type: http, scheme: Bearer", "/bearer/env", "SHOP_TOKEN"),
        ("type: http, scheme: basic", "/basic/password/env", "SHOP_PASSWORD"),
        ("type: apiKey, in: header, name: X-Key", "/auth_header", "X-Key"),
        ("type: apiKey, in: query, name: key", "/TODO", "Remit cannot send `it`. Have a gateway add it"),
        (
            "type: oauth2, flows: {clientCredentials: {tokenUrl: 'https://a.example/t'}}",
            "/oauth/token_url",
            "https://a.example/t",
        ),
        ("type: mutualTLS", "/tls/identity", "TODO"),
        ("type: apiKey, x-amazon-apigateway-authtype: awsSigv4", "/sign/aws/region", "TODO"),
    ] {
        let unused = "{type: apiKey, in: header, name: X-Unused}";
        let entry = settings(&format!(
            "security: [{{it: []}}], components: {{securitySchemes: {{unused: {unused}, it: {{{scheme}}}}}}}"
        ));
        assert_eq!(entry.pointer(pointer).unwrap(), expected, "{entry}");
        assert_ne!(entry["auth_header"], "X-Unused");
    }
}

#[test]
fn an_address_is_whole_and_reads_no_variable() {
    for (server, expected) in [
        ("url: 'https://{region}.example/v1/', variables: {region: {default: eu}}", "https://eu.example/v1"),
        ("url: /v1", "TODO"),
        ("url: 'https://a.example/${SECRET}'", "TODO"),
    ] {
        assert_eq!(settings(&format!("servers: [{{{server}}}]"))["http"], expected);
    }
}

#[test]
fn an_operation_is_not_sent_to_another_server_or_given_a_credential() {
    let drafts = import(
        "{openapi: 3.0.3, servers: [{url: 'https://a.example'}],
          components: {securitySchemes: {it: {type: apiKey, in: query, name: token}}},
          paths: {/a: {get: {}, put: {},
                       post: {operationId: send, servers: [{url: 'https://up.example'}], parameters: [{name: token, in: query}]}}}}",
    )
    .unwrap();
    assert!(at(&drafts, "/call/TODO").to_string().contains("https://up.example"));
    assert_eq!(at(&drafts, "/args"), json!(null));
}

#[test]
fn a_file_that_cannot_be_used_is_refused_with_the_reason() {
    for (description, said) in [
        ("swagger: '2.0'", "it is Swagger 2"),
        ("openapi: 30", "not OpenAPI 3"),
        ("{openapi: 3.1.0, paths: {/a: {$ref: a.yaml}}}", "no operations"),
        (r#"{"openapi": "3.1.0", "paths": {}, "paths": {}}"#, "is repeated"),
        ("openapi: [", "not valid YAML"),
    ] {
        let error = import(description).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn drafts_that_no_bundle_could_hold_are_refused() {
    let parameter = json!({"name": "a", "in": "query", "schema": {"enum": ["x".repeat(1 << 20)]}});
    let paths = (0..9).map(|number| (format!("/{number}"), json!({"get": {"parameters": [{"$ref": "#/a"}]}})));
    let description = json!({"openapi": "3.0.3", "a": parameter, "paths": Value::from_iter(paths)});
    assert!(matches!(import(&description.to_string()), Err(ImportError::TooLarge)));
}

#[test]
fn only_and_prefix_choose_and_name_the_tools() {
    let description = "{openapi: 3.0.3, paths: {/a: {get: {operationId: a/b}, put: {operationId: a.b, tags: [pets]}}, /c: {post: {operationId: 送る}}}}";
    let names = |only: &[&str]| {
        let selection = Selection::new(only.iter().map(ToString::to_string).collect(), "my_".parse().unwrap());
        let file = from_openapi("shop".parse().unwrap(), description, selection)?;
        Ok::<_, ImportError>(Vec::from_iter(file.tools.into_iter().map(|tool| tool.name)).join(" "))
    };
    for (only, expected) in [
        (&[][..], "my_a_b my_a_b_2 my_post_c"),
        (&["pets"], "my_a_b_2"),
        (&["a/b", "POST *"], "my_a_b my_post_c"),
        (&["/a"], "my_a_b my_a_b_2"),
    ] {
        assert_eq!(names(only).unwrap(), expected);
    }
    assert!(matches!(names(&["pets", "pest"]), Err(ImportError::NoMatch(pattern)) if pattern == "pest"));
}

//! Equal values have one canonical form, and different values never share one.
#![cfg(test)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use remit_contract::language::value::Value;
use remit_contract::language::value_type::Type;
use remit_types::json::Json;

fn canonical(kind: &Type, json: &str) -> Option<String> {
    let value = kind.parse(&Json::parse(json).unwrap(), "KWD".parse().ok()).ok()?;
    // Money gains its currency when it is written, which an argument may not have.
    if !matches!(value, Value::Money(_)) {
        assert_eq!(kind.parse(&value.to_json(), None).as_ref(), Ok(&value), "it must read back as itself");
    }
    Some(value.to_json().to_string())
}

fn text(kind: &Type, text: &str) -> Option<String> {
    canonical(kind, &Json::from(text).to_string())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn numbers(thousandths in 1_i64..1_000_000_000_000_000, zeros in 0_usize..30, quoted: bool) {
        let plain = format!("{}.{:03}", thousandths / 1000, thousandths % 1000);
        let padding = "0".repeat(zeros);
        for spelling in [format!("{plain}{padding}"), format!("{thousandths}{padding}e-{}", zeros + 3)] {
            let json = if quoted { format!("\"{spelling}\"") } else { spelling };
            prop_assert_eq!(canonical(&Type::Money, &json), Some(format!("\"{plain} KWD\"")));
            prop_assert_eq!(canonical(&Type::Decimal, &json).unwrap(), plain.trim_end_matches('0').trim_end_matches('.'));
            prop_assert_eq!(canonical(&Type::Integer, &json), (thousandths % 1000 == 0).then(|| (thousandths / 1000).to_string()));
        }
        prop_assert_eq!(canonical(&Type::Money, &format!("{plain}1")), None, "nothing is rounded");
    }

    #[test]
    fn ids(id in any::<u64>()) {
        prop_assert_eq!(canonical(&Type::Id, &id.to_string()), text(&Type::Id, &id.to_string()));
        prop_assert_ne!(text(&Type::Id, &format!("0{id}")), text(&Type::Id, &id.to_string()));
    }

    #[test]
    fn instants(seconds in 0_i64..4_000_000_000, minutes in -720_i32..840) {
        let instant = jiff::Timestamp::from_second(seconds).unwrap();
        let local = instant.display_with_offset(jiff::tz::Offset::from_seconds(60 * minutes).unwrap());
        prop_assert_eq!(text(&Type::Datetime, &local.to_string()), Some(format!("\"{instant}\"")));
    }

    #[test]
    fn addresses(name in "[a-z]{1,8}", host in "[a-zé]{1,8}\\.(com|рф)", path in "[a-z]{0,8}") {
        let url = Type::Url { assume_https: true };
        let loud = host.to_uppercase();
        prop_assert_eq!(text(&Type::Email, &format!("{name}@{loud}")).unwrap(), text(&Type::Email, &format!("{name}@{host}")).unwrap());
        prop_assert_eq!(text(&url, &format!("HTTPS://{loud}:443/x/../{path}")).unwrap(), text(&url, &format!("{host}/{path}")).unwrap());
    }

    #[test]
    fn paths(parts in prop::collection::vec(("[a-z]{1,4}", prop::sample::select(&["/", "//", "/./", "/x/../"][..])), 1..6)) {
        let winding: String = parts.iter().map(|(name, separator)| format!("{separator}{name}")).collect();
        let straight: String = parts.iter().map(|(name, _)| format!("/{name}")).collect();
        prop_assert_eq!(text(&Type::Path, &winding), Some(format!("\"{straight}\"")));
    }

    #[test]
    fn any_text_is_refused_or_reads_back_as_itself(input in "[a-cA-C0-2@:/.\\-é %]{0,12}") {
        for kind in [Type::Id, Type::Text, Type::Decimal, Type::Email, Type::Url { assume_https: true }, Type::Path, Type::Date] {
            text(&kind, &input);
        }
    }
}

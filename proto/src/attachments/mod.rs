//! Between what a stage attaches to an action and the types of the decision.

mod denial;
mod facts;
mod obligations;
mod resolution;

use remit_types::digest::Digest;
use remit_types::json::Json;

use crate::convert::InvalidField;

fn read_digest(field: &'static str, bytes: &[u8]) -> Result<Digest, InvalidField> {
    bytes.try_into().map(Digest).map_err(|_| InvalidField::new(field, "a digest takes 32 bytes"))
}

fn read_json(field: &'static str, text: &str) -> Result<Json, InvalidField> {
    Json::parse_stored(text).map_err(|problem| InvalidField::new(field, problem))
}

fn read_all<M, T: TryFrom<M, Error = InvalidField>, C: FromIterator<T>>(messages: Vec<M>) -> Result<C, InvalidField> {
    messages.into_iter().map(T::try_from).collect()
}

fn read_optional<M, T: TryFrom<M, Error = InvalidField>>(message: Option<M>) -> Result<Option<T>, InvalidField> {
    message.map(T::try_from).transpose()
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use remit_contract::decision::DecisionInputs;
    use remit_types::outcome::Explanation;
    use remit_types::policy_decision::{Obligations, PolicyDecision};
    use remit_types::recorded::RecordedLookups;
    use serde::Serialize;
    use serde::de::DeserializeOwned;

    use super::*;
    use crate::v1;

    const APPROVAL: &str = r#"{"by": {"role": "manager"}, "quorum": 2, "valid_for": "10m", "proof": "login"}"#;
    const EXTERNAL_DECISION: &str = r#"{"allowed": true, "at": "2027-01-02T03:04:05.006Z", "id": "d1",
        "as_of": "2027-01-01T00:00:00Z", "cached_from": "2027-01-02T00:00:00Z"}"#;

    /// `json` is the value as JSON, in which `DIGEST` stands for any digest.
    #[track_caller]
    fn assert_round_trip<T, M>(json: &str)
    where
        T: Clone + Serialize + DeserializeOwned + TryFrom<M, Error = InvalidField>,
        M: Message + Default + From<T>,
    {
        let json = json
            .replace("APPROVAL", APPROVAL)
            .replace("OUTSIDE", EXTERNAL_DECISION)
            .replace("DIGEST", &"5c".repeat(32));
        let sent: T = serde_json::from_str(&json).unwrap();
        let received = T::try_from(M::decode(&M::from(sent.clone()).encode_to_vec()[..]).unwrap()).unwrap();
        assert_eq!(serde_json::to_string(&received).unwrap(), serde_json::to_string(&sent).unwrap());
    }

    #[test]
    fn a_resolution_arrives_whole() {
        let template = r#"{
            "at": "2027-01-02T03:04:05.006Z",
            "history": {"ended": FLAG0, "quarantined": FLAG1, "tainted": FLAG2, "refused": FLAG3, "stopped": {},
                "given": ["DIGEST"], "progress": {"used": {"a": 1}, "counted": []}},
            "facts": [
                [{"real_path": "/a"}, "/b"],
                [{"record": {"lookup": "l", "params": ["1", ""], "request": {"system": "s", "operation": {"http": {
                    "method": "PATCH", "path": "/p", "query": [["q", "1"], ["q", "0"]], "headers": [["h", "v"]],
                    "json": {"n": 9007199254740993.10}, "form": [], "xml": "<a/>", "json_order": [], "key_header": null,
                    "reply": {"xml": {"lists": [["a", "b"]]}}}}}}}, {"n": 9007199254740993.10}],
                [{"record": {"lookup": "l", "params": [], "request": {"system": "s", "operation": {"mcp": {
                    "tool": "t", "schema": "DIGEST", "arguments": {"id": 1}, "error_is_refusal": true}}}}}, null],
                [{"record": {"lookup": "l", "params": [], "request": {"system": "s", "operation": {"sql": {
                    "statement": [{"text": "SELECT "}, {"parameter": 0}], "values": ["7"]}}}}}, []]
            ],
            "ledger_state": {"once_key_taken": FLAG4, "already_followed": FLAG5, "once_key_refused": FLAG6,
                "failed_attempts": 2, "usage": {"used": {"b": 3}, "counted": [["b", "DIGEST"]]},
                "refusals": [{"action": "act_00000000000000000000000000000001", "cost": "1.50 GBP", "by": "ana",
                    "at": "2027-01-01T00:00:00Z", "comment": "no", "approval": APPROVAL}]}
        }"#;
        for set in 0..7 {
            let json = (0..7).fold(template.to_owned(), |json, flag| {
                json.replace(&format!("FLAG{flag}"), if flag == set { "true" } else { "false" })
            });
            assert_round_trip::<DecisionInputs, v1::Resolution>(&json);
        }
    }

    #[test]
    fn obligations_and_the_parts_of_a_denial_arrive_whole() {
        assert_round_trip::<Obligations, v1::Obligations>(
            r#"{"outside": OUTSIDE,
                "approvals": [APPROVAL, {"by": "principal", "quorum": 1, "valid_for": "1s", "proof": "router"}]}"#,
        );
        assert_round_trip::<PolicyDecision, v1::Ruling>(r#"{"set": "DIGEST", "deciding": ["a"], "outside": OUTSIDE}"#);
        assert_round_trip::<Explanation, v1::Explanation>(r#"{"place": "p", "rule": "r", "values": {"v": [1.10]}}"#);
        assert_round_trip::<RecordedLookups, v1::RecordsRead>(
            r#"[{"lookup": "l", "params": ["1"], "fields": {"a": null}}]"#,
        );
    }
}

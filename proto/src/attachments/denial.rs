//! What a stage reports with a denial. The executor reads it part by part, since it believes only some of them.

use remit_types::outcome::{Denial, Explanation};
use remit_types::policy_decision::PolicyDecision;
use remit_types::recorded::{RecordedFields, RecordedLookups};

use super::{read_digest, read_json};
use crate::convert::InvalidField;
use crate::v1;

impl From<Denial> for v1::Denial {
    fn from(Denial { reason, explanation, policy_decision: ruling, records, is_after_failures }: Denial) -> Self {
        Self {
            reason: Some(reason.into()),
            is_after_failures,
            explanation: explanation.map(|explanation| (*explanation).into()),
            ruling: ruling.map(|ruling| (*ruling).into()),
            records: records.map(|records| (*records).into()),
        }
    }
}

impl From<Explanation> for v1::Explanation {
    fn from(Explanation { place, rule, values }: Explanation) -> Self {
        Self { place, rule, values_json: values.into_iter().map(|(name, value)| (name, value.to_string())).collect() }
    }
}

impl TryFrom<v1::Explanation> for Explanation {
    type Error = InvalidField;

    fn try_from(v1::Explanation { place, rule, values_json }: v1::Explanation) -> Result<Self, InvalidField> {
        let values = values_json.into_iter().map(|(name, value)| Ok((name, read_json("explanation", &value)?)));
        Ok(Self { place, rule, values: values.collect::<Result<_, InvalidField>>()? })
    }
}

impl From<PolicyDecision> for v1::Ruling {
    fn from(PolicyDecision { set, deciding, external: outside }: PolicyDecision) -> Self {
        Self { set: set.map(|digest| digest.0.to_vec()), deciding, outside: outside.map(Into::into) }
    }
}

impl TryFrom<v1::Ruling> for PolicyDecision {
    type Error = InvalidField;

    fn try_from(v1::Ruling { set, deciding, outside }: v1::Ruling) -> Result<Self, InvalidField> {
        let set = set.map(|bytes| read_digest("ruling", &bytes)).transpose()?;
        Ok(Self { set, deciding, external: outside.map(Into::into) })
    }
}

impl From<RecordedLookups> for v1::RecordsRead {
    fn from(RecordedLookups(records): RecordedLookups) -> Self {
        let write = |RecordedFields { lookup, params, fields }| v1::RecordRead {
            lookup: lookup.to_string(),
            params,
            fields_json: fields.to_string(),
        };
        Self { records: records.into_iter().map(write).collect() }
    }
}

impl TryFrom<v1::RecordsRead> for RecordedLookups {
    type Error = InvalidField;

    fn try_from(message: v1::RecordsRead) -> Result<Self, InvalidField> {
        let read = |v1::RecordRead { lookup, params, fields_json }| {
            let lookup = InvalidField::parse("records", &lookup)?;
            Ok(RecordedFields { lookup, params, fields: read_json("records", &fields_json)? })
        };
        message.records.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

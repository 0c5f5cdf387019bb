//! What makes two proposals one action, and which objects an action changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::judgement::Judgement;
use crate::scope::Proposed;
use crate::{Digest, OncePer, Period, Value};

/// What makes two proposals one action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub digest: Digest,
    /// How long it stays taken after the action has had its effect. `None` is for ever.
    pub held_for: Option<Period>,
}

/// Something that an action changes. It has one writer at a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub key: Digest,
    /// Such as `charge/ch_81`.
    pub name: String,
}

impl Judgement<'_> {
    pub(super) fn identity(&mut self, proposed: &Proposed) -> Option<Option<Identity>> {
        let (tool, task) = (self.call.tool, self.call.lineage.task());
        let Some(write) = &tool.write else { return Some(None) };
        Some(Some(match &write.once_per {
            OncePer::Task => Identity { digest: self.call.tree_fingerprint(), held_for: None },
            OncePer::Call => Identity { digest: self.call.tree_fingerprint(), held_for: Some(Period::default()) },
            OncePer::Values { references, within } => {
                let values = self.values_of("once_per", references, proposed)?.into_iter();
                let parts = values
                    .map(|(_, value)| value.map(|it| format!("={}", tool.call.identity_of(&it))).unwrap_or_default());
                let digest =
                    Digest::of("identity", [task.tenant.to_string(), tool.name.to_string()].into_iter().chain(parts));
                Identity { digest, held_for: *within }
            }
        }))
    }

    pub(super) fn objects(&mut self, proposed: &Proposed) -> Option<Vec<Object>> {
        let (tool, task) = (self.call.tool, self.call.lineage.task());
        let declared = tool.write.as_ref().map_or(&[][..], |write| &write.objects);
        let values = self.values_of("object", declared.iter().map(|object| &object.id), proposed)?;
        let mut objects = BTreeMap::new();
        for (object, (_, value)) in declared.iter().zip(values) {
            for id in value.iter().flat_map(Value::items).map(|id| tool.call.identity_of(&id)) {
                let key = Digest::of("object", [task.tenant.as_str(), tool.call.system.as_str(), &object.kind, &id]);
                objects.insert(key, Object { key, name: format!("{}/{id}", object.kind) });
            }
        }
        Some(objects.into_values().collect())
    }
}

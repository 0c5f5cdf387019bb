//! XML cannot tell a list of one from one value, so a rule may enter only the lists that its lookup declares.

use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::request::{OperationTemplate, ReplyFormat};
use remit_contract::terms::lookup::RecordLocation;
use remit_types::field_path::{FieldPath, PathStep};

use super::NameResolver;
use crate::compile::reply::lists_along;
use crate::diagnostics::{Diagnostics, SourceSpan};

impl NameResolver<'_> {
    pub(super) fn check_xml_lists(&self, reference: &Reference, span: SourceSpan, diagnostics: &mut Diagnostics) {
        let source = self.source_of(reference);
        let Root::Lookup(name, _) = &source.root else { return };
        let Some(lookup) = self.settings.lookups.get(name) else { return };
        let OperationTemplate::Http(http) = &lookup.call.operation else { return };
        let ReplyFormat::Xml { lists } = &http.reply else { return };

        let record = match &lookup.location {
            Some(RecordLocation::Inside(at) | RecordLocation::List { rows: at, .. }) => at.path().clone(),
            None => FieldPath::default(),
        };
        let in_reply = record.join(ReferenceStep::to_path(&source.steps).steps());
        for names in lists_along(&in_reply).difference(lists) {
            let list = FieldPath::from_iter(names.iter().cloned().map(PathStep::Field));
            let message = format!("`{reference}` would fail whenever `{list}` has one item");
            diagnostics.error(span, message).hint(format!("add `{list}` to `lists`, in the lookup `{name}`"));
        }
    }
}

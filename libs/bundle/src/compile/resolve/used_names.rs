//! What the resolver notes as it goes, for checks that can be made only once a request or a profile is whole.

use std::cell::RefCell;
use std::collections::BTreeSet;

use remit_types::names::LookupName;

use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::text::verbatim_hint;

/// What the references compiled so far depend on.
#[derive(Default)]
pub(crate) struct UsedNames {
    pub(crate) lookups: RefCell<BTreeSet<LookupName>>,
    /// A tool's `task.x`, which each profile that grants it must have.
    pub(crate) task_names: RefCell<BTreeSet<String>>,
    /// Text in the request so far that looks like one of the arguments.
    pub(crate) suspected_arguments: RefCell<Vec<SuspectedReference>>,
    /// Text in a tool that looks like an input or a binding.
    pub(crate) suspected_task_names: RefCell<Vec<SuspectedReference>>,
}

/// Fixed text that looks like a reference. It is an error only if `name` turns out to mean something.
pub(crate) struct SuspectedReference {
    pub(crate) span: SourceSpan,
    pub(crate) text: String,
    pub(crate) name: String,
}

impl SuspectedReference {
    pub(crate) fn report(&self, reference: &str, diagnostics: &mut Diagnostics) {
        let hint = format!(
            "for its value, write `${reference}` as a whole value, or `{{{reference}}}` in a path. {}",
            verbatim_hint()
        );
        diagnostics.error(self.span, format!("`{}` would be sent as it is written", self.text)).hint(hint);
    }
}

//! Only a `path` may fill `{+name}`. That type is made canonical, so that rules and `once_per` see one spelling of each.

use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::value_type::Type;
use remit_contract::terms::lookup::Lookup;

use super::NameResolver;
use crate::diagnostics::{Diagnostics, SourceSpan};

impl NameResolver<'_> {
    pub(crate) fn check_is_path(&self, reference: &Reference, span: SourceSpan, diagnostics: &mut Diagnostics) {
        if self.declared_type(reference).is_some_and(|kind| kind != Type::Path) {
            let hint = "it fills a `{+name}`. Give it the type `path`, or drop the `+` for one segment";
            diagnostics.error(span, format!("`{reference}` is not a path")).hint(hint);
        }
    }

    /// A lookup's parameter has a type only where the lookup is called.
    pub(super) fn check_paths_passed(
        &self,
        lookup: &Lookup,
        values: &[Reference],
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) {
        for (name, value) in lookup.params.iter().zip(values) {
            if lookup.call.segments().any(|filled| filled.root == Root::Argument(name.clone())) {
                self.check_is_path(value, span, diagnostics);
            }
        }
    }
}

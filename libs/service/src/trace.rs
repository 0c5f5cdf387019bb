//! One trace for each action. A span holds a method, ids and a status, and nothing that a model or a system wrote.

use std::borrow::Cow;

use opentelemetry::context::FutureExt;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer, get_active_span};
use opentelemetry::{Context, KeyValue, global};
use remit_identity::channel::TraceHeaders;

/// A place in a trace, under which spans can be opened.
#[derive(Clone, Debug)]
pub struct Trace(Context);

impl Trace {
    /// The trace that a request's `traceparent` header continues, or a new one.
    pub fn from_headers(headers: &http::HeaderMap) -> Self {
        Self(global::get_text_map_propagator(|propagator| {
            propagator.extract_with_context(&Context::new(), &TraceHeaders(headers))
        }))
    }

    /// Runs `work` in a span for the serving of `method`.
    pub fn server_span<F: Future>(&self, method: &'static str, work: F) -> impl Future<Output = F::Output> + use<F> {
        self.in_span(method.trim_start_matches('/').into(), SpanKind::Server, work)
    }

    /// Runs `work` in a span for a call to `system`, under the span that is open.
    pub fn client_span<F: Future>(system: String, work: F) -> impl Future<Output = F::Output> {
        Self(Context::current()).in_span(system.into(), SpanKind::Client, work)
    }

    /// Sets an attribute on the span that is open.
    pub fn set_attribute(name: &'static str, value: &impl ToString) {
        get_active_span(|span| {
            if span.is_recording() {
                span.set_attribute(KeyValue::new(name, value.to_string()));
            }
        });
    }

    pub(crate) fn set_error(code: tonic::Code) {
        get_active_span(|span| span.set_status(Status::error(format!("{code:?}"))));
    }

    fn in_span<F: Future>(
        &self,
        name: Cow<'static, str>,
        kind: SpanKind,
        work: F,
    ) -> impl Future<Output = F::Output> + use<F> {
        let tracer = global::tracer("remit");
        work.with_context(
            self.0.with_span(tracer.span_builder(name).with_kind(kind).start_with_context(&tracer, &self.0)),
        )
    }
}

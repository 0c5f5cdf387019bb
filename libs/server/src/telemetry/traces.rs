//! Sends spans over OTLP and gRPC, as OpenTelemetry's own environment variables say.

use anyhow::{Context, Result};
use opentelemetry::global;
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, SpanExporter, WithTonicConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use remit_machine_roots::hidden_anchors;
use tonic::transport::ClientTlsConfig;

/// The process's exporter of spans.
#[derive(Debug)]
pub struct TraceExporter(SdkTracerProvider);

impl TraceExporter {
    /// Installs the exporter. `None` if no collector is named.
    pub fn start(service: &str) -> Result<Option<Self>> {
        let names = [OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, OTEL_EXPORTER_OTLP_ENDPOINT];
        let Some(address) = names.into_iter().flat_map(std::env::var).find(|address| !address.is_empty()) else {
            return Ok(None);
        };
        let mut exporter = SpanExporter::builder().with_tonic();
        if !address.starts_with("http://") {
            // By itself it would trust no authority.
            exporter =
                exporter.with_tls_config(ClientTlsConfig::new().with_native_roots().trust_anchors(hidden_anchors()));
        }
        let exporter = exporter.build().context("traces cannot be sent")?;
        let resource = Resource::builder().with_service_name(format!("remit-{service}")).build();
        let provider = SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build();
        global::set_text_map_propagator(TraceContextPropagator::new());
        global::set_tracer_provider(provider.clone());
        Ok(Some(Self(provider)))
    }

    /// Sends the spans that are left, and stops. A failure is only logged.
    pub async fn flush(self) {
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || self.0.shutdown()).await {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

//! Private authorities beside the machine's own. Only a process of its own can be given other ones for its machine.

use remit_evidence::service::Service::Executor;

use super::tls_front::TlsFront;
use crate::support::command::run;
use crate::support::deployment::Deployment;
use crate::support::{BundleFiles, Database, serve_http};

/// What `remit doctor` says of a system at `url` with these keys under `tls`.
async fn verdict(tls: &str, url: &str, variables: &[(&str, &str)]) -> String {
    let files = BundleFiles::example("refund").add("systems.desk.tls", tls);
    let deployment = Deployment::prepare(Database::Sqlite, files).await;
    let mut doctor = deployment.doctor(Executor, Executor);
    doctor.env("DESK_URL", url).envs(variables.iter().copied());
    let output = run(doctor).await;
    let line = output.stdout.lines().find(|line| line.contains("desk, for calls"));
    line.unwrap_or_else(|| panic!("{output:?}")).to_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn extra_ca_adds_to_the_machines_authorities_and_ca_replaces_them() {
    let folder = tempfile::tempdir().unwrap();
    let server = serve_http(axum::Router::new()).await;
    let public = TlsFront::of(server, folder.path()).await;
    let private = TlsFront::of(server, folder.path()).await;
    let stranger = TlsFront::of(server, folder.path()).await;
    // Nothing listens there, and nothing may try it.
    let variables =
        [("SSL_CERT_FILE", public.ca.as_str()), ("HTTPS_PROXY", &format!("http://{}", crate::support::free_address()))];
    for (key, front, expected) in [
        ("extra_ca", &public, "it answers"),
        ("extra_ca", &private, "it answers"),
        ("extra_ca", &stranger, "UnknownIssuer"),
        ("ca", &private, "it answers"),
        ("ca", &public, "UnknownIssuer"),
    ] {
        let verdict = verdict(&format!("{{{key}: '{}'}}", private.ca), &front.url, &variables).await;
        assert!(verdict.contains(expected), "{key}: {verdict}");
    }
}

/// No test can have a publicly signed certificate. But a client that is left with no authority at all cannot be built.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the machine's authorities in /etc/ssl/certs"]
async fn ssl_cert_file_hides_none_of_the_machines_authorities() {
    let folder = tempfile::tempdir().unwrap();
    let front = TlsFront::of(serve_http(axum::Router::new()).await, folder.path()).await;
    let verdict = verdict("{}", &front.url, &[("SSL_CERT_FILE", "/dev/null")]).await;
    assert!(verdict.contains("UnknownIssuer"), "{verdict}");
}

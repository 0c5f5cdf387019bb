//! What the chart renders, and what a real API server makes of it.

use std::collections::BTreeSet;

use remit_evidence::service::Service;
use remit_identity::access::{CALLER_TABLE, CallerKind};
use serde_json::{Value, json};

use super::run_in_repository;
use crate::support::BundleFiles;
use crate::support::api_server::ApiServer;
use crate::support::command::{CommandOutput, remit, run};
use crate::support::paths::repository_root;

const VALUES: &str = "k8s/ci/refund-values.yaml";
pub(super) const COMPONENT: &str = "app.kubernetes.io/component";

/// The objects that the chart renders.
pub(super) struct Chart(Vec<Value>);

async fn template(more: &[&str]) -> CommandOutput {
    run_in_repository(
        "helm",
        &[&["template", "remit", "k8s", "--namespace", "remit", "--values", VALUES], more].concat(),
    )
    .await
}

impl Chart {
    pub(super) async fn render(more: &[&str]) -> Self {
        Self(serde_saphyr::from_multiple(&template(more).await.exits(0).stdout).unwrap())
    }

    pub(super) fn all(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    /// Each as `CALLER > SERVICE`. A caller outside the chart goes by its namespace.
    fn allowed(&self, direction: &str, port: u16) -> BTreeSet<String> {
        let mut allowed = BTreeSet::new();
        for policy in self.all("NetworkPolicy").map(|policy| &policy["spec"]) {
            assert_eq!(policy["policyTypes"], json!(["Ingress", "Egress"]));
            let own = text(&policy["podSelector"]["matchLabels"][COMPONENT]);
            for rule in items(&policy[direction]) {
                let peers = items(&rule[if direction == "ingress" { "from" } else { "to" }]);
                assert!(!peers.is_empty(), "{rule}");
                assert!(!items(&rule["ports"]).is_empty(), "{rule}");
                if !items(&rule["ports"]).iter().any(|entry| entry["port"] == port) {
                    continue;
                }
                for peer in peers {
                    let component = peer["podSelector"]["matchLabels"][COMPONENT].as_str();
                    let namespace = peer["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"].as_str();
                    let peer = component.or(namespace).unwrap();
                    allowed.insert(if direction == "ingress" {
                        format!("{peer} > {own}")
                    } else {
                        format!("{own} > {peer}")
                    });
                }
            }
        }
        allowed
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn caller_table() -> BTreeSet<String> {
    let mut table = BTreeSet::new();
    for (method, callers) in CALLER_TABLE.iter().filter(|(method, _)| method.starts_with("/remit.")) {
        let is_own =
            |service: &Service| method.to_lowercase().contains(&format!(".{service}service/").replace('-', ""));
        let service = Service::ALL.into_iter().find(is_own).unwrap_or(Service::Executor);
        let names = callers.iter().flat_map(|callers| match callers {
            CallerKind::Stage(stage) => vec![stage.into()],
            CallerKind::Workload => vec!["agents"],
            CallerKind::Router => vec!["helpdesk"],
            _ => vec!["bastion", "console"],
        });
        table.extend(names.map(|name| format!("{name} > {service}")));
    }
    table
}

#[tokio::test]
#[ignore = "needs helm"]
async fn network_policies_allow_exactly_the_caller_table() {
    let chart = Chart::render(&[]).await;
    let mut table = caller_table();
    assert_eq!(chart.allowed("ingress", 7400), table);
    table.retain(|row| !["agents", "helpdesk", "bastion"].iter().any(|outside| row.starts_with(outside)));
    assert_eq!(chart.allowed("egress", 7400), table);
    let with_a_role = ["approval", "contract-issuer", "executor", "migrate", "state-resolver"];
    assert_eq!(chart.allowed("egress", 5432), with_a_role.map(|service| format!("{service} > postgres")).into());

    let nobody =
        ["agents", "routers", "people", "ingress", "monitoring"].map(|kind| format!("--set-json=clients.{kind}=[]"));
    let closed = Chart::render(&nobody.each_ref().map(String::as_str)).await;
    assert_eq!(closed.allowed("ingress", 7400), table);
    assert_eq!(closed.allowed("ingress", 8443).len(), 0);
    assert_eq!(closed.allowed("ingress", 9400).len(), 0);
}

#[tokio::test]
#[ignore = "needs helm"]
async fn each_service_has_only_its_own_secrets_and_a_mistake_does_not_install() {
    let chart = Chart::render(&[]).await;
    assert_eq!(chart.all("Deployment").count(), 8);
    assert_eq!(chart.all("Secret").count(), 0);
    for deployment in chart.all("Deployment") {
        let name = &deployment["metadata"]["name"];
        let pod = &deployment["spec"]["template"]["spec"];
        let by_variable =
            items(&pod["containers"][0]["env"]).iter().map(|variable| &variable["valueFrom"]["secretKeyRef"]["name"]);
        let mut secrets =
            by_variable.chain(items(&pod["volumes"]).iter().map(|volume| &volume["secret"]["secretName"]));
        assert!(secrets.all(|secret| secret.is_null() || secret == name), "{name}");
        assert_eq!(pod["serviceAccountName"], *name, "{name}");
        assert_eq!(pod.to_string().contains("DESK_TOKEN"), name == "remit-executor");
    }
    for mistake in [
        "image.repository=\"\"",
        "clients.agents=[{}]",
        "clients.agent=[]",
        "systems.egress=[{\"to\":[]}]",
        "services.executor.url=\"https://executor.example\"",
        "services.approval.enabled=false",
    ] {
        template(&["--set-json", mistake]).await.exits(1).says("schema");
    }
}

/// Only the fields that the chart sets. The API server refuses any other.
fn identity_kind() -> Value {
    let text = json!({"type": "string"});
    let any = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let texts = json!({"type": "array", "items": text});
    let spec = json!({"className": text, "spiffeIDTemplate": text, "podSelector": any, "namespaceSelector": any,
                      "dnsNameTemplates": texts, "workloadSelectorTemplates": texts});
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": spec}}});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
           "metadata": {"name": "clusterspiffeids.spire.spiffe.io"},
           "spec": {"group": "spire.spiffe.io", "scope": "Cluster", "names": {"kind": "ClusterSPIFFEID", "plural": "clusterspiffeids"},
                    "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]}})
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs helm, kubectl, kube-apiserver and etcd"]
async fn it_installs_under_the_restricted_level_with_no_warning() {
    let cluster = ApiServer::start("remit").await;
    cluster.write("kind.json", &identity_kind().to_string());
    BundleFiles::example("refund").write(&cluster.folder().join("bundle"));
    cluster.write("bundle.json", &run(remit(cluster.folder(), &["pack", "bundle"])).await.exits(0).stdout);
    cluster.write("all.yaml", &template(&[]).await.exits(0).stdout);
    for line in [
        "create --filename kind.json",
        "wait --for condition=Established --filename kind.json",
        "label namespace remit pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/warn=restricted",
        "create configmap remit-bundle --from-file bundle.json",
        "apply --dry-run=server --validate=strict --filename all.yaml",
    ] {
        cluster.kubectl(line).await.exits(0);
    }
    cluster.kubectl("create deployment careless --image remit --dry-run=server").await.exits(1).says("PodSecurity");
    // No pod runs here, so the migration's job would never end.
    let chart = repository_root().join("k8s");
    for verb in ["install", "upgrade"] {
        let mut helm = cluster.command(&format!("helm {verb} --no-hooks remit"));
        helm.arg(&chart).arg("--values").arg(repository_root().join(VALUES));
        let said = run(helm).await.exits(0).says("remit doctor").stderr;
        assert!(!said.contains("Warning"), "{said}");
    }
    let installed =
        cluster.kubectl("get deployments,clusterspiffeids,hpa,pdb,networkpolicies --output name").await.exits(0);
    assert_eq!(installed.stdout.lines().count(), 5 * 8);
}

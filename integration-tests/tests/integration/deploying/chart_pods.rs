//! Plays the kubelet: runs each container that the chart renders as a process, with a loopback address of its own.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use remit_dev::authority::TRUST_DOMAIN;
use remit_evidence::service::Service;
use serde_json::Value;

use super::chart::{COMPONENT, Chart, items, text};
use super::subnet;
use crate::support::command::{ServerProcess, remit, run};
use crate::support::database::url_for_role;
use crate::support::deployment::Deployment;
use crate::support::http_client::client_builder;
use crate::support::{BundleFiles, Database};

/// Runs the chart's pods as processes.
struct Kubelet<'a> {
    chart: &'a Chart,
    deployment: &'a Deployment,
    subnet: String,
    /// ConfigMaps and Secrets by name, as the docs say to make them.
    objects: HashMap<String, HashMap<&'static str, String>>,
}

fn selects(selector: &Value, pod: &Value) -> bool {
    selector.as_object().unwrap().iter().all(|(name, value)| pod["metadata"]["labels"][name] == *value)
}

async fn objects(deployment: &Deployment) -> HashMap<String, HashMap<&'static str, String>> {
    let read = |name: &str| fs::read_to_string(deployment.path().join("keys").join(name)).unwrap();
    let packed = run(remit(deployment.path(), &["pack", "bundle"])).await.exits(0).stdout;
    let mut objects = HashMap::from([
        ("remit-bundle".to_owned(), HashMap::from([("bundle.json", packed)])),
        ("remit-keyring".to_owned(), [("keyring.json", read("keyring.json"))].into()),
        ("remit-migrate".to_owned(), [("database", deployment.database_url.clone())].into()),
    ]);
    for service in Service::ALL {
        let tokens = ["DESK_TOKEN", "DESK_READ_TOKEN"].map(|name| (name, deployment.system.variable(name).unwrap()));
        let own = [
            ("key.pem", read(&format!("{service}.pem"))),
            ("database", url_for_role(service, &deployment.database_url)),
        ];
        objects.insert(format!("remit-{service}"), own.into_iter().chain(tokens).collect());
    }
    objects
}

impl Kubelet<'_> {
    fn pods(&self) -> impl Iterator<Item = &Value> {
        self.chart.all("Deployment").map(|deployment| &deployment["spec"]["template"])
    }

    fn address_of(&self, pod: &Value) -> String {
        format!("{}.{}", self.subnet, self.pods().position(|other| other == pod).map_or(99, |index| index + 1))
    }

    fn command(&self, pod: &Value) -> Command {
        let container = &pod["spec"]["containers"][0];
        let name = text(&pod["metadata"]["labels"][COMPONENT]);
        let mut command = remit(self.deployment.path(), &Vec::from_iter(items(&container["args"]).iter().map(text)));
        let mut swaps = vec![("0.0.0.0".to_owned(), self.address_of(pod))];
        for service in self.chart.all("Service") {
            let target = self.pods().find(|pod| selects(&service["spec"]["selector"], pod)).unwrap();
            swaps.push((format!("={}:", text(&service["metadata"]["name"])), format!("={}:", self.address_of(target))));
        }
        for mount in items(&container["volumeMounts"]) {
            let volume = items(&pod["spec"]["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            let folder = self.deployment.path().join(format!("{name}-{}", text(&mount["name"])));
            self.mount(volume, pod, &folder);
            swaps.push((text(&mount["mountPath"]).to_owned(), folder.display().to_string()));
        }
        for variable in items(&container["env"]) {
            let secret = &variable["valueFrom"]["secretKeyRef"];
            let value = match variable["value"].as_str() {
                Some(value) => swaps.iter().fold(value.to_owned(), |value, (from, to)| value.replace(from, to)),
                None => self.objects[text(&secret["name"])][text(&secret["key"])].clone(),
            };
            command.env(text(&variable["name"]), value);
        }
        command
    }

    fn mount(&self, volume: &Value, pod: &Value, folder: &std::path::Path) {
        if fs::create_dir(folder).is_err() {
            return;
        }
        if let Some(name) = volume["configMap"]["name"].as_str().or(volume["secret"]["secretName"].as_str()) {
            assert!(self.objects.contains_key(name) || volume["secret"]["optional"] == true, "{name}");
            for (file, text) in self.objects.get(name).into_iter().flatten() {
                fs::write(folder.join(file), text).unwrap();
            }
        } else if volume["csi"]["driver"] == "csi.spiffe.io" {
            let entries = self.chart.all("ClusterSPIFFEID").map(|entry| &entry["spec"]);
            let [entry] =
                Vec::from_iter(entries.filter(|entry| selects(&entry["podSelector"]["matchLabels"], pod)))[..]
            else {
                panic!("{pod} must have one identity");
            };
            assert_eq!(
                entry["workloadSelectorTemplates"][1],
                format!("k8s:sa:{}", text(&pod["spec"]["serviceAccountName"]))
            );
            let id = text(&entry["spiffeIDTemplate"]).replace("{{ .TrustDomain }}", TRUST_DOMAIN);
            symlink(self.deployment.socket_for(&id), folder.join("spire-agent.sock")).unwrap();
        }
    }

    async fn probe(&self, pod: &Value) {
        let container = &pod["spec"]["containers"][0];
        let client = client_builder().tls_certs_only([]).build().unwrap();
        for probe in ["readinessProbe", "livenessProbe"].map(|name| &container[name]["httpGet"]) {
            let port =
                &items(&container["ports"]).iter().find(|port| port["name"] == probe["port"]).unwrap()["containerPort"];
            let url = format!("http://{}:{port}{}", self.address_of(pod), text(&probe["path"]));
            assert_eq!(client.get(url).send().await.unwrap().status(), 200);
        }
        for port in items(&container["ports"]) {
            tokio::net::TcpStream::connect(format!("{}:{}", self.address_of(pod), port["containerPort"]))
                .await
                .unwrap();
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs helm, and PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn services_started_as_the_chart_says_commit_a_refund() {
    let files = BundleFiles::example("refund")
        .add("console", "https://remit.example")
        .add("login", "{issuer: 'http://127.0.0.1:9', client_id: remit}");
    let mut deployment = Deployment::prepare(Database::Postgres, files).await;
    let desk = format!("--set=systems.env.DESK_URL={}", deployment.system.variable("DESK_URL").unwrap());
    let chart = Chart::render(&[&desk]).await;
    let kubelet =
        Kubelet { chart: &chart, objects: objects(&deployment).await, deployment: &deployment, subnet: subnet() };

    deployment.create_roles().await;
    run(kubelet.command(&chart.all("Job").next().unwrap()["spec"]["template"])).await.exits(0);
    let mut servers = Vec::new();
    for pod in kubelet.pods() {
        servers.push(ServerProcess::start(kubelet.command(pod)).await);
        kubelet.probe(pod).await;
    }
    let resolver = kubelet.pods().find(|pod| pod["metadata"]["labels"][COMPONENT] == "state-resolver").unwrap();
    let mut doctor = remit(deployment.path(), &["doctor", "state-resolver"]);
    doctor.envs(kubelet.command(resolver).get_envs().map(|(name, value)| (name, value.unwrap())));
    run(doctor).await.exits(0).says("those of `remit_resolver`");

    deployment.servers.extend(servers.extract_if(.., |server| !server.ready_line.starts_with("console")));
    deployment.refund(&deployment.open_task("queue").await, "pay_1", "30").await.exits(0);
    assert_eq!(deployment.system.refunded(), [3_000]);
    assert_eq!(deployment.verified_states().await, ["committed"]);
}

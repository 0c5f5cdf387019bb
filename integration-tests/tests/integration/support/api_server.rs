//! A real Kubernetes API server and its etcd, on loopback. No kubelet or controller runs.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;
use tokio::process::Child;

use super::command::{CommandOutput, run};
use super::{free_address, wait_until};

pub(crate) struct ApiServer {
    pub(crate) url: String,
    _processes: Vec<Child>,
    folder: TempDir,
}

impl ApiServer {
    /// Its commands are an administrator's, in `namespace`.
    pub(crate) async fn start(namespace: &str) -> Self {
        let [address, etcd, etcd_peers] = [(); 3].map(|()| free_address());
        let url = format!("https://{address}");
        let mut server = Self { url, _processes: Vec::new(), folder: tempfile::tempdir().unwrap() };

        let key = rcgen::KeyPair::generate().unwrap();
        server.write("accounts.key", &key.serialize_pem());
        server.write("accounts.pub", &key.public_key_pem());
        server.write("tokens", "letmein,admin,1,system:masters\n");
        let cluster = json!({"server": server.url, "insecure-skip-tls-verify": true});
        let context = json!({"cluster": "it", "user": "it", "namespace": namespace});
        let config = json!({"clusters": [{"name": "it", "cluster": cluster}], "users": [{"name": "it", "user": {"token": "letmein"}}],
                            "contexts": [{"name": "it", "context": context}], "current-context": "it"});
        server.write("config", &config.to_string());

        for line in [
            format!("etcd --listen-client-urls http://{etcd} --advertise-client-urls http://{etcd} --listen-peer-urls http://{etcd_peers}"),
            format!(
                "kube-apiserver --etcd-servers http://{etcd} --bind-address {} --secure-port {} --advertise-address 192.0.2.1
                 --cert-dir certs --endpoint-reconciler-type none --token-auth-file tokens --authorization-mode RBAC
                 --service-cluster-ip-range 10.96.0.0/24 --service-account-issuer https://kubernetes.example
                 --service-account-key-file accounts.pub --service-account-signing-key-file accounts.key",
                address.ip(),
                address.port()
            ),
        ] {
            let mut command = tokio::process::Command::from(server.command(&line));
            server._processes.push(command.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap());
        }
        wait_until("the API server is ready", async || server.kubectl("get --raw /readyz").await.code == 0).await;
        server.kubectl(&format!("create namespace {namespace}")).await.exits(0);
        server
    }

    /// Where its commands run. The server's certificate and its authority are in `certs/apiserver.crt`.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.folder().join(name), text).unwrap();
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new("env");
        command.args(line.split_whitespace()).current_dir(self.folder());
        command.env("KUBECONFIG", "config").env("HOME", self.folder());
        command
    }

    pub(crate) async fn kubectl(&self, line: &str) -> CommandOutput {
        run(self.command(&format!("kubectl --warnings-as-errors {line}"))).await
    }
}

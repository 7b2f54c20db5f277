//! The Helm chart, installed on a real API server. It has no nodes, so no pod starts.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tussock_system::operator::eventually;
use tussock_system::repository;

use super::{Daemon, own_loopback, program};
use crate::project::run;

const VALUES: &str =
    "host=tussock.example,image.repository=registry.example/tussock,s3.url=s3://bucket/tussock";
const MORE: &str = "runner.autoscaling.enabled=true,s3.endpoint=http://store:8333,ingress.className=nginx,\
    settings.TUSSOCK_STORAGE_MIB=2000000,networkPolicy.serverEgress[0].ports[0].port=5432";

#[tokio::test]
async fn an_api_server_accepts_the_chart_and_its_upgrade() {
    let (temporary, ip) = (tempfile::tempdir().unwrap(), own_loopback());
    let folder = temporary.path();
    let command = |name: &str, arguments: &str| {
        let mut command = Command::new(program(name));
        command.args(arguments.split_whitespace()).current_dir(folder).env_clear();
        command.env("HOME", folder).env("KUBECONFIG", folder.join("config"));
        command
    };
    let token = hex::encode(fastrand::u128(..).to_le_bytes());
    std::fs::write(folder.join("tokens"), format!("{token},admin,1,system:masters\n")).unwrap();
    let config = json!({
        "current-context": "test",
        "clusters": [{ "name": "test", "cluster": { "server": format!("https://{ip}:6443"), "certificate-authority": "certificate" } }],
        "users": [{ "name": "test", "user": { "token": token } }],
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
    });
    std::fs::write(folder.join("config"), config.to_string()).unwrap();
    let certify = format!(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{ip} -keyout key -out certificate"
    );
    run(&mut command("openssl", &certify)).expect(0);
    let (store, peers) = (format!("http://{ip}:2379"), format!("http://{ip}:2380"));
    let etcd = format!(
        "--listen-client-urls {store} --advertise-client-urls {store} --listen-peer-urls {peers}"
    );
    let _etcd = Daemon::start(command("etcd", &etcd), folder.join("etcd"));
    let api = format!(
        "--etcd-servers {store} --bind-address {ip} --advertise-address {ip} --endpoint-reconciler-type none
         --tls-cert-file certificate --tls-private-key-file key --token-auth-file tokens --authorization-mode RBAC
         --service-account-issuer test --service-account-key-file certificate --service-account-signing-key-file key
         --service-cluster-ip-range 10.0.0.0/24 --allow-privileged"
    );
    let _api = Daemon::start(command("kube-apiserver", &api), folder.join("api"));
    let kubectl = |arguments: &str| run(&mut command("kubectl", arguments));
    let is_ready = async || {
        Ok(command("kubectl", "get namespace default").output()?.status.success().then_some(()))
    };
    eventually(Duration::from_millis(500), is_ready).await.unwrap();
    let helm =
        |arguments: &str| run(command("helm", arguments).arg(repository().join("deploy/chart")));

    helm("install school").expect(1).saying("Set ");
    helm(&format!("install school --set {VALUES},runners.replicas=3")).expect(1).saying("runners");
    // The API server is what refuses this one.
    helm(&format!("install wrong --set {VALUES},host=Not_A_Host -n kube-public"))
        .expect(1)
        .saying("RFC 1123");
    helm(&format!("install school --set {VALUES}")).expect(0);
    helm(&format!("upgrade school --set {VALUES},{MORE}")).expect(0);
    // Unlike Helm, this refuses a field that the API does not have.
    std::fs::write(
        folder.join("all.yaml"),
        helm(&format!("template school --set {VALUES},{MORE}")).expect(0).stdout,
    )
    .unwrap();
    kubectl("apply --server-side --force-conflicts --dry-run=server --validate=strict -f all.yaml")
        .expect(0);

    let get = |what: &str| {
        serde_json::from_str::<Value>(&kubectl(&format!("get {what} -o json")).expect(0).stdout)
            .unwrap()
    };
    let [server, runner] = ["server", "runner"]
        .map(|name| get(&format!("deployment school-{name}"))["spec"]["template"].clone());
    assert!(server.to_string().contains(r#"{"name":"TUSSOCK_STORAGE_MIB","value":"2000000"}"#));
    assert!(!server.to_string().contains("privileged") && !server.to_string().contains("hostPath"));
    assert_eq!(
        (
            runner.to_string().matches("secretKeyRef").count(),
            runner.to_string().contains("envFrom")
        ),
        (1, false)
    );
    assert_eq!(runner["spec"]["nodeSelector"]["tussock/runner"], "true");
    let policy = get("networkpolicy school-runner")["spec"].clone();
    assert_eq!(
        (&policy["podSelector"]["matchLabels"], &policy["ingress"]),
        (&runner["metadata"]["labels"], &Value::Null)
    );
    assert_eq!(
        policy["egress"][1]["to"][0]["podSelector"]["matchLabels"],
        server["metadata"]["labels"]
    );
    assert_eq!(
        get("hpa school-runner")["spec"]["metrics"][0]["external"]["metric"]["name"],
        "tussock_build_demand"
    );
}

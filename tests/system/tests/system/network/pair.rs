//! Two boards on one network, and libcoap's server behind its gateway.

use std::net::Ipv4Addr;
use std::sync::Arc;

use tokio::net::UdpSocket;
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;
use tussock_network::Network;

use super::Live;

/// Passes requests at the gateway to a server on the loopback, but for the first of each client.
async fn relay(network: Network, server_port: u16) {
    let gateway = Arc::new(network.bind(5683).unwrap());
    let mut clients: Vec<(_, Arc<UdpSocket>, _)> = Vec::new();
    loop {
        let (request, client) = gateway.recv_from().await;
        if let Some((_, socket, _)) = clients.iter().find(|(known, ..)| *known == client) {
            socket.send(&request).await.unwrap();
            continue;
        }
        let socket = Arc::new(UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap());
        socket.connect((Ipv4Addr::LOCALHOST, server_port)).await.unwrap();
        let (gateway, reader, mut buffer) = (gateway.clone(), socket.clone(), [0; 1500]);
        let answers = tokio::spawn(async move {
            while let Ok(length) = reader.recv(&mut buffer).await {
                gateway.send_to(&buffer[..length], client);
            }
        });
        clients.push((client, socket, AbortOnDropHandle::new(answers)));
    }
}

async fn talk(loss_percent: u8) {
    let port =
        std::net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
    let mut server = Command::new("coap-server-notls");
    server.args(["-A", "127.0.0.1", "-v", "0", "-p", &port.to_string()]).kill_on_drop(true);
    let _server = server.spawn().expect("libcoap is missing: install Debian's libcoap3-bin");
    let network = Network::default();
    let _relay = AbortOnDropHandle::new(tokio::spawn(relay(network.clone(), port)));
    network.set_loss(loss_percent, 1);

    let mut peer = Live::start(&network, "Peer", 1).await;
    peer.hear("server", 2).await;
    let mut caller = Live::start(&network, "Caller", 2).await;
    let long =
        Vec::from_iter(peer.address.ipv6().segments().map(|it| format!("{it:04x}"))).join(":");
    let echoes = [peer.address.ipv4().to_string(), long]
        .map(|it| format!("{it}: 2904 echoed, 2.05 a=1&b 1024"));
    for task in ["linked", "loaded"] {
        assert_eq!(caller.hear(task, 3).await, [&echoes[0], &echoes[1], "2.05 done"]);
    }
    let firsts = peer.hear("server", 2).await.into_iter().filter(|line| *line == "first").count();
    assert!(firsts == 2 || loss_percent > 0, "a dropped socket still sends what it has taken");
}

#[tokio::test]
async fn linked_and_loaded_tasks_use_udp_tcp_and_coap_over_both_versions_of_ip() {
    talk(0).await;
    if crate::project::is_soak() {
        talk(20).await;
    }
}

//! The template `coap-sensor`, through `tussock sim --forward`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream, UdpSocket};
use std::process::{Child, Command, Stdio};

use tussock_system::{PATIENCE, terminate};

use crate::project::{Project, program, run};

struct Sim(Child);

impl Drop for Sim {
    fn drop(&mut self) {
        let _ = terminate(&mut self.0);
    }
}

/// What libcoap's client prints. It fails if that is missing.
fn libcoap(port: u16, options: &[&str], path: &str) -> String {
    let mut client = Command::new("coap-client-notls");
    let ran = run(client.args(options).arg(format!("coap://127.0.0.1:{port}{path}")));
    (ran.stdout + &ran.stderr).trim().to_owned()
}

#[test]
fn libcoap_talks_to_the_template_and_a_request_that_comes_twice_is_carried_out_once() {
    let project = Project::new("coap-sensor");
    let manifest = std::fs::read_to_string(project.folder().join("Tussock.toml")).unwrap();
    project.write("Tussock.toml", &(manifest + "[tasks.echo]\nstack = 8192\nuses = ['network']"));
    project.write("tasks/echo.rs", &program("net/server").replace("coap::PORT", "coap::PORT + 1"));
    let mut command =
        project.command("sim", &["--for", "5m", "--forward", "udp:0:5683", "--forward", "tcp:0:7"]);
    let mut sim = Sim(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let mut notes = BufReader::new(sim.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut port = || {
        notes.find_map(|line| {
            line.split_once("127.0.0.1:")?.1.split(' ').next()?.parse::<u16>().ok()
        })
    };
    let (udp, tcp) = (port().unwrap(), port().unwrap());
    let mut story = BufReader::new(sim.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(story.any(|line| line.contains("serving at 10.77.0.2")));
    std::thread::spawn(|| story.count());

    assert_eq!(libcoap(udp, &[], "/.well-known/core"), "</temperature>,</led>");
    assert_eq!(libcoap(udp, &[], "/temperature"), "21.5");
    assert_eq!(libcoap(udp, &["-m", "put", "-e", "on"], "/led"), "");
    assert_eq!(libcoap(udp, &["-N"], "/led"), "on");
    let refusals: [(&[&str], _, _); 5] = [
        (&["-m", "put", "-e", "dim"], "/led", "4.00"),
        (&["-O", "9999,x"], "/led", "4.02"),
        (&[], "/nothing", "4.04"),
        (&["-m", "delete"], "/led", "4.05"),
        (&["-A", "json"], "/led", "4.06"),
    ];
    for (options, path, code) in refusals {
        assert_eq!(libcoap(udp, options, path), code, "{options:?}");
    }

    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let exchange = |request: &[u8]| {
        let mut buffer = [0; 64];
        socket.send_to(request, (Ipv4Addr::LOCALHOST, udp)).unwrap();
        socket.recv(&mut buffer).map(|length| buffer[..length].to_vec()).unwrap()
    };
    let toggle = b"\x41\x02\x00\x01t\xb3led";
    assert_eq!([exchange(toggle), exchange(toggle)], [b"\x61\x44\x00\x01t"; 2]);
    assert_eq!(libcoap(udp, &[], "/led"), "off");
    let many_options = [&b"\x40\x01\x00\x02"[..], &[0; 1100]].concat();
    assert_eq!(exchange(&many_options), b"\x70\x00\x00\x02");

    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, tcp)).unwrap();
    let (sent, mut echo) = (Vec::from_iter((0..10_000).map(|it| (it % 251) as u8)), Vec::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(&sent).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    stream.read_to_end(&mut echo).unwrap();
    assert!(echo == sent);
}

#[test]
fn what_needs_a_network_says_so_in_a_project_that_has_none() {
    let project = Project::new("empty");
    project.run("sim", &["--forward", "5683"]).expect(1).saying("write udp:PORT");
    project
        .run("sim", &["--forward", "udp:0:5683"])
        .expect(1)
        .saying("Put `network = \"ethernet\"`");
    project.write("tasks/intruder.rs", &program("net/intruder"));
    project.run("build", &[]).expect(1).saying("The project has no network");
}

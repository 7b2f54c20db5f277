//! Boards with a network: by themselves, with each other, and with libcoap.

mod alone;
mod coap;
mod field;
mod malformed;
mod pair;
mod prefixes;
mod relay;
mod site;
mod twins;
mod workspaces;

use tokio::sync::OnceCell;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tussock_api::event::{Detail, Event};
use tussock_network::{Address, Network};
use tussock_sim::{Identity, VirtualBoard};
use tussock_system::PATIENCE;
use tussock_trace::Decoder;
use tussock_update::host::SigningKey;

use crate::project::{program, said_by};
use crate::settings::Built;

const MANIFEST: &str = r#"network = "ethernet"
tasks.server = { stack = 8192, heap = 16384, uses = ["network"] }
tasks.linked = { stack = 6656, loaded = false }
tasks.loaded = { stack = 8192, uses = ["network"] }
tasks.hostile = { stack = 4096, uses = ["network"] }
"#;

/// One build serves all of these tests, since a firmware with a network takes long to link.
async fn built() -> &'static Built {
    static BUILT: OnceCell<Built> = OnceCell::const_new();
    BUILT.get_or_init(|| build("virtual-m4")).await
}

async fn build(board: &str) -> Built {
    let [server, client, hostile, intruder] =
        ["server", "client", "hostile", "intruder"].map(|name| program(&format!("net/{name}")));
    let files = [
        ("Tussock.toml", MANIFEST),
        ("tasks/server.rs", &server),
        ("tasks/linked.rs", &client),
        ("tasks/loaded.rs", &client.replace("IS_LINKED: bool = true", "IS_LINKED: bool = false")),
        ("tasks/hostile.rs", &hostile),
        ("tasks/intruder.rs", &intruder),
    ];
    Built::new(board, &files).await
}

/// Each with its task's name, but for that of the task which lacks the right.
fn faults(events: &[Event]) -> Vec<String> {
    let faults = events.iter().filter_map(|event| match &event.detail {
        Detail::Fault { message, .. } if event.name != "intruder" => {
            Some(format!("{}: {message}", event.name))
        }
        _ => None,
    });
    faults.collect()
}

/// A board in real time, as a runner has it.
struct Live {
    address: Address,
    events: Vec<Event>,
    news: UnboundedReceiver<Vec<Event>>,
    _reader: AbortOnDropHandle<()>,
}

impl Live {
    async fn start(network: &Network, name: &str, key: u8) -> Self {
        let Built { board, build, .. } = built().await;
        let toolchain = tussock_toolchain::Toolchain::find().unwrap();
        let sandbox = tussock_sandbox::Sandbox::connect(toolchain.image()).await.unwrap();
        let port = network.join(name, key.into()).unwrap();
        let identity =
            Identity { id: [key; 16], key: SigningKey::from_seed(&[5; 32]).public().to_vec() };
        let (address, mut decoder) = (port.address(), Decoder::new(board));
        decoder.add_build(build).unwrap();
        let started = VirtualBoard::succeed(
            &sandbox,
            board,
            build,
            identity,
            Vec::new(),
            Vec::new(),
            Some(port),
        );
        let (mut board, (sender, news)) = (started.await.unwrap(), unbounded_channel());
        let reader = tokio::spawn(async move {
            while let Some(poll) = board.next().await.unwrap() {
                drop(sender.send(decoder.feed(poll.each_ref().map(Vec::as_slice))));
            }
        });
        Live { address, events: Vec::new(), news, _reader: AbortOnDropHandle::new(reader) }
    }

    /// Waits until a task has said that many lines. No task may fail meanwhile.
    async fn hear(&mut self, task: &str, lines: usize) -> Vec<&str> {
        let heard = async {
            while said_by(&self.events, task).len() < lines || !self.news.is_empty() {
                self.events.extend(self.news.recv().await.unwrap());
                assert_eq!(faults(&self.events), [""; 0]);
            }
        };
        let is_in_time = timeout(PATIENCE, heard).await.is_ok();
        assert!(is_in_time, "{task} said only {:?}", said_by(&self.events, task));
        said_by(&self.events, task)
    }
}

//! The host's end: making packages and orders, sending them, and preparing a board's flash.

mod bundle;
mod memory;
mod orders;
mod sender;
mod settings;
mod words;

use tussock_board_spec::Board;
use tussock_wire::link::{Refused, Reply, Request};
use tussock_wire::order::{BoardId, Order, PublicKey};
use tussock_wire::package::{ALIGNMENT, Hash, Header, Kind, Port, Relocation};

pub use self::bundle::{Bundle, BundledTask};
pub use self::memory::MemoryFlash;
pub use self::orders::{Draft, SigningKey};
pub use self::sender::{Outcome, Path, Sender, Update};
pub use self::settings::settings;
pub use self::words::{explain, explain_retreat};
use crate::{Installer, Layout, MAX_TASKS, Slots, Span, identity};

/// The hash that a package is known by.
pub fn hash(package: &[u8]) -> Hash {
    identity::hash(package)
}

/// Puts a package together. The counts and the image's length in `header` are filled in.
pub fn package(
    mut header: Header,
    ports: &[Port],
    relocations: &[Relocation],
    image: &[u8],
) -> Vec<u8> {
    let fields = &mut header.fields;
    (fields.magic, fields.format) = (tussock_wire::package::MAGIC, tussock_wire::package::FORMAT);
    (fields.ports, fields.relocations) = (ports.len() as u32, relocations.len() as u32);
    fields.image_bytes = image.len() as u32;
    let ports = ports.iter().flat_map(|port| port.to_words());
    let words = ports.chain(relocations.iter().flat_map(|relocation| relocation.to_words()));
    let mut bytes = header.to_bytes().to_vec();
    bytes.extend(words.flat_map(u32::to_le_bytes));
    bytes.resize(header.fields.image_offset() as usize, 0);
    bytes.extend(image);
    bytes
}

impl From<&'static Board> for Layout {
    fn from(board: &'static Board) -> Self {
        let loader = &board.loader;
        Layout {
            board: &board.name,
            max_tasks: loader.tasks.into(),
            identity: loader.identity,
            journal: Span::new(loader.journal.origin, loader.journal.size),
            journal_sector: loader.journal.erase_size,
            store: Span::new(loader.store.origin, loader.store.size),
            store_sector: loader.store.erase_size,
            ram: Span::new(board.ram.origin + board.ram.size - loader.ram, loader.ram),
            granule: loader.granule,
            protects_eighths: loader.protection == tussock_board_spec::Protection::ArmV7,
            slots: None,
        }
    }
}

/// The layout of the firmware that is built for those packages.
pub fn layout(board: &'static Board, packages: &[&[u8]], has_bootloader: bool) -> Layout {
    let is_handler = |package: &&[u8]| {
        Header::parse(package).is_ok_and(|it| it.fields.kind == Kind::Handler as u32)
    };
    let bytes = board.loaded_ram(packages.iter().any(is_handler));
    let ram = Span::new(board.ram.origin + board.ram.size - bytes, bytes);
    let layout = Layout { ram, ..board.into() };
    board.slots().filter(|_| has_bootloader).map_or(layout, |slots| {
        let spans = [slots.active, slots.spare, slots.state].map(|it| (it.start, it.end));
        layout.with_slots(Slots::new(spans))
    })
}

/// A firmware's flash from its vectors on, as a bootloader takes it that was flashed with that key.
pub fn kernel(firmware: &[u8], key: &SigningKey) -> Vec<u8> {
    use tussock_wire::kernel::{FORMAT, Fields, MAGIC, SIGNED_FROM};

    let fields = Fields { magic: MAGIC, format: FORMAT, bytes: firmware.len() as u32 };
    let mut signed = Vec::from_iter(fields.to_words().into_iter().flat_map(u32::to_le_bytes));
    signed.extend(firmware);
    let mut bytes = key.sign(&signed).to_vec();
    bytes.resize(SIGNED_FROM as usize, 0xff);
    bytes.extend(signed);
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT as usize), 0xff);
    bytes
}

/// What flashing writes besides the firmware: the board's identity, and its first tasks, confirmed
/// under the counter 1. The board's own installer puts them there.
pub fn provision(
    layout: Layout,
    board: &BoardId,
    key: &PublicKey,
    packages: &[impl AsRef<[u8]>],
) -> Result<MemoryFlash, Refused> {
    let mut flash = MemoryFlash::erased(&layout);
    let mut page: Vec<u8> = identity::HEADER.into_iter().flat_map(u32::to_le_bytes).collect();
    page.extend(board.iter().chain(key));
    crate::Flash::write(&mut flash, layout.identity, &page)?;

    let mut order = Draft::new(*board, 1, packages)?.unsigned();
    order.extend([0; tussock_wire::order::SIGNATURE_BYTES]);
    let mut installer = Installer::<_, MAX_TASKS>::new(flash, layout, u32::MAX);
    installer.assume_erased()?;
    installer.accept_signed(&Order::parse(&order)?, [0; 32])?;
    let mut request = Request::Chunk(tussock_wire::link::Need { entry: u32::MAX, offset: 0 }, &[]);
    loop {
        request = match installer.handle(request, || 0) {
            Reply::Need(need) => Request::Chunk(need, packages[need.entry as usize].as_ref()),
            Reply::Refused(refused) => return Err(refused),
            Reply::Status(_) if matches!(request, Request::Chunk(..)) => Request::Confirm(1),
            Reply::Status(_) => return Ok(installer.flash().clone()),
        };
    }
}

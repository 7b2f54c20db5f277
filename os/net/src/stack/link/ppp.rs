//! PPP on `uart0`, to a modem or straight to a peer. It carries only IPv4.

use core::cell::Cell;
use core::time::Duration;

use embassy_futures::select::select;
use embassy_net::{ConfigV4, Ipv4Cidr, Stack, StaticConfigV4};
use embassy_net_ppp::{Config, Ipv4Status, Runner, State};
use embedded_io_async::{BufRead, ErrorType, Read, Write};
use tussock_capsules::hal::{Error, Uart};
use tussock_kernel::time::sleep_async;

use super::Resources;

type Packets = State<1, 1>;

pub const STACK_BYTES: usize = size_of::<Packets>() + (12 << 10);

const BAUD: u32 = 115_200;
/// A cellular modem's call with its default context. A peer that is no modem ignores it. A modem that has hung up
/// must not repeat what it is sent, or it would pass for a peer.
const DIAL: &[u8] = b"\rATE0D*99#\r";
const CONNECTED: &[u8] = b"CONNECT";
/// What starts a frame.
const FLAG: u8 = 0x7e;
/// LCP's Echo-Request as a whole frame. The library sends none, and would wait for a lost peer for ever.
const ECHO: &[u8] = b"~\xff}#\xc0!})} } }(} } } } \xbbn~";

const DIALLING: Duration = Duration::from_secs(3);
/// The library repeats no request, so a negotiation that has not ended by now is begun again.
const NEGOTIATION: Duration = Duration::from_secs(10);
/// After this much silence the peer is asked for an echo, and it is given up once it has missed two.
const SILENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_secs(1);

pub fn run(resources: &mut Resources) -> ! {
    let mut packets = Packets::new();
    let (device, mut runner) = embassy_net_ppp::new(&mut packets);
    let pulse = Pulse::default();
    let mut line = Line { uart: Uart::new(0, BAUD), pulse: &pulse, bytes: [0; _], unread: 0..0 };
    super::serve(device, resources, async |stack| {
        loop {
            select(dial(&mut line), sleep_async(DIALLING)).await;
            talk(&mut runner, &mut line, stack).await;
            stack.set_config_v4(ConfigV4::None);
            sleep_async(PAUSE).await;
        }
    })
}

/// Ends once the other end has said that it is connected, or has begun with PPP.
async fn dial(line: &mut Line<'_>) -> Result<(), Error> {
    line.write_all(DIAL).await?;
    let mut matched = 0;
    while matched < CONNECTED.len()
        && let [byte, ..] = *line.fill_buf().await?
        && byte != FLAG
    {
        matched = if byte == CONNECTED[matched] {
            matched + 1
        } else {
            usize::from(byte == CONNECTED[0])
        };
        line.consume(1);
    }
    Ok(())
}

async fn talk(runner: &mut Runner<'_>, line: &mut Line<'_>, stack: Stack<'_>) {
    let is_up = Cell::new(false);
    let configure = |status: Ipv4Status| {
        let is_usable = |ip: &core::net::Ipv4Addr| {
            !(ip.is_unspecified() || ip.is_multicast() || ip.is_broadcast())
        };
        let Some(address) = status.address.filter(is_usable) else { return };
        is_up.set(true);
        // With no prefix, every address is at the other end of the line.
        stack.set_config_v4(ConfigV4::Static(StaticConfigV4 {
            address: Ipv4Cidr::new(address, 0),
            gateway: None,
            dns_servers: status.dns_servers.into_iter().flatten().filter(is_usable).collect(),
        }));
    };
    let (uart, pulse) = (line.uart, line.pulse);
    let give_up = async {
        sleep_async(NEGOTIATION).await;
        if is_up.get() {
            pulse.await_loss(uart).await
        }
    };
    select(runner.run(line, Config { username: b"", password: b"" }, configure), give_up).await;
}

/// Whether the peer is still there.
#[derive(Default)]
struct Pulse {
    has_heard: Cell<bool>,
    owes_echo: Cell<bool>,
}

impl Pulse {
    async fn await_loss(&self, mut uart: Uart) {
        let mut missed = 0;
        loop {
            sleep_async(SILENCE).await;
            missed = if self.has_heard.take() { 0 } else { missed + 1 };
            if missed > 2 {
                return;
            }
            // A busy line sends it between two frames, and an idle one has none to spoil.
            self.owes_echo.set(missed > 0);
            sleep_async(PAUSE).await;
            if self.owes_echo.take() {
                uart.write_all(ECHO).await.ok();
            }
        }
    }
}

struct Line<'a> {
    uart: Uart,
    pulse: &'a Pulse,
    bytes: [u8; 64],
    unread: core::ops::Range<usize>,
}

impl ErrorType for Line<'_> {
    type Error = Error;
}

impl Read for Line<'_> {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let bytes = self.fill_buf().await?;
        let length = bytes.len().min(buffer.len());
        buffer[..length].copy_from_slice(&bytes[..length]);
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Line<'_> {
    async fn fill_buf(&mut self) -> Result<&[u8], Error> {
        while self.unread.is_empty() {
            match Read::read(&mut self.uart, &mut self.bytes).await {
                Ok(length) => {
                    self.unread = 0..length;
                    self.pulse.has_heard.set(true);
                }
                // Bytes that are lost spoil one frame, which its checksum shows.
                Err(_) => embassy_futures::yield_now().await,
            }
        }
        Ok(&self.bytes[self.unread.clone()])
    }

    fn consume(&mut self, length: usize) {
        self.unread.start += length;
    }
}

impl Write for Line<'_> {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        if matches!(bytes, [FLAG, _, ..]) && self.pulse.owes_echo.take() {
            self.uart.write_all(ECHO).await?;
        }
        Write::write(&mut self.uart, bytes).await
    }

    async fn flush(&mut self) -> Result<(), Error> {
        Write::flush(&mut self.uart).await
    }
}

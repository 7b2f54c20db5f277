//! PPP on `uart0`, to a modem or straight to a peer. It carries only IPv4.

use core::cell::Cell;
use core::future::pending;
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
/// A cellular modem's call with its default context. A peer that is no modem ignores it.
const DIAL: &[u8] = b"\rATD*99#\r";
const CONNECTED: &[u8] = b"CONNECT";
/// What starts a frame.
const FLAG: u8 = 0x7e;

const DIALLING: Duration = Duration::from_secs(3);
/// The library repeats no request, so a negotiation that has not ended by now is begun again.
const NEGOTIATION: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_secs(1);

pub fn run(resources: &mut Resources) -> ! {
    let mut packets = Packets::new();
    let (device, mut runner) = embassy_net_ppp::new(&mut packets);
    let mut line = Line { uart: Uart::new(0, BAUD), bytes: [0; _], unread: 0..0 };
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
async fn dial(line: &mut Line) -> Result<(), Error> {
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

async fn talk(runner: &mut Runner<'_>, line: &mut Line, stack: Stack<'_>) {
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
    let give_up = async {
        sleep_async(NEGOTIATION).await;
        if is_up.get() {
            pending().await
        }
    };
    select(runner.run(line, Config { username: b"", password: b"" }, configure), give_up).await;
}

struct Line {
    uart: Uart,
    bytes: [u8; 64],
    unread: core::ops::Range<usize>,
}

impl ErrorType for Line {
    type Error = Error;
}

impl Read for Line {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let bytes = self.fill_buf().await?;
        let length = bytes.len().min(buffer.len());
        buffer[..length].copy_from_slice(&bytes[..length]);
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Line {
    async fn fill_buf(&mut self) -> Result<&[u8], Error> {
        while self.unread.is_empty() {
            match Read::read(&mut self.uart, &mut self.bytes).await {
                Ok(length) => self.unread = 0..length,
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

impl Write for Line {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        Write::write(&mut self.uart, bytes).await
    }

    async fn flush(&mut self) -> Result<(), Error> {
        Write::flush(&mut self.uart).await
    }
}

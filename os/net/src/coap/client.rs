//! A confirmable request, repeated until it is acknowledged.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::net::SocketAddr;
use core::time::Duration;

use coap_lite::CoapOption::{ContentFormat, UriPath, UriQuery};
use coap_lite::MessageType::{Acknowledgement, Confirmable, NonConfirmable, Reset};
use tussock_executor::block_on;

use super::{Code, Method, Response, packet};
use crate::socket::{deadline, random};
use crate::{Error, UdpSocket};

/// These are the defaults in 4.8 of RFC 7252. The first wait is up to half as long again.
const ACK_TIMEOUT_MS: u64 = 2000;
const MAX_RETRANSMIT: u32 = 4;
const MAX_TRANSMIT_WAIT: Duration = Duration::from_secs(93);

/// What a client sends, and a server's handler gets.
///
/// ```ignore
/// let response = Request::new(Method::Get, (address, coap::PORT), "/temperature").send()?;
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// What is to be done.
    pub method: Method,
    /// The other end: the server for a client, and the client for a server.
    pub peer: SocketAddr,
    /// Such as `/sensors/0`. Nothing in it is escaped.
    pub path: String,
    /// Such as `unit=c&digits=1`, or empty.
    pub query: String,
    /// The number of the payload's content format: 0 is text, 50 JSON and 60 CBOR.
    pub format: Option<u16>,
    /// Up to [`MAX_PAYLOAD_BYTES`](super::MAX_PAYLOAD_BYTES).
    pub payload: Vec<u8>,
}

impl Request {
    /// One with no payload. The target is a path, which `?` and a query may follow.
    pub fn new(method: Method, server: impl Into<SocketAddr>, target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (peer, path, query) = (server.into(), path.into(), query.into());
        Request { method, peer, path, query, format: None, payload: Vec::new() }
    }

    /// The same, with that payload.
    pub fn with_payload(self, payload: impl Into<Vec<u8>>) -> Self {
        Request { payload: payload.into(), ..self }
    }

    /// Sends it from a socket of its own, and blocks until the response has come.
    ///
    /// It is sent up to five times, at growing intervals. A silent server is [`Error::TimedOut`] after 62 to 93 seconds.
    pub fn send(&self) -> Result<Response, Error> {
        block_on(self.send_async())
    }

    /// As [`Self::send`], as a future.
    pub async fn send_async(&self) -> Result<Response, Error> {
        let socket = UdpSocket::bind(0)?;
        let [high, low, jitter, _, _, _, _, _, token @ ..] = random()?;
        let id = u16::from_be_bytes([high, low]);
        let bytes = self.encode(id, &token).ok_or(Error::InvalidInput)?;
        let mut buffer = vec![0; packet::MAX_BYTES + 1];
        let first_wait = Duration::from_millis(ACK_TIMEOUT_MS * (512 + u64::from(jitter)) / 512);
        let (mut sent, mut due) = (0, 0);
        loop {
            let answer = match socket.socket.receive(&mut buffer, due).await {
                Err(Error::TimedOut) if sent <= MAX_RETRANSMIT => {
                    socket.send_to_async(&bytes, self.peer).await?;
                    (due, sent) = (deadline(Some(first_wait * (1 << sent))), sent + 1);
                    continue;
                }
                answer => answer?,
            };
            let (from, datagram) = (answer.socket_address(), &buffer[..answer.length.into()]);
            let is_peer = (from.ip(), from.port()) == (self.peer.ip(), self.peer.port());
            let Some((kind, their_id)) = packet::header(datagram).filter(|_| is_peer) else {
                continue;
            };
            let is_response = |it: &coap_lite::Packet| {
                it.get_token() == token && matches!(u8::from(it.header.code) >> 5, 2 | 4 | 5)
            };
            let response = match (kind, packet::parse(datagram).filter(is_response)) {
                (Acknowledgement | Reset, _) if their_id != id => continue,
                (Reset, _) => return Err(Error::ConnectionReset),
                // The response comes apart, and the server repeats that itself.
                (Acknowledgement, None)
                    if datagram == packet::empty(kind, id) && sent != u32::MAX =>
                {
                    (due, sent) = (deadline(Some(MAX_TRANSMIT_WAIT)), u32::MAX);
                    continue;
                }
                (Acknowledgement | NonConfirmable, response) => response,
                (Confirmable, response) => {
                    let is_understood =
                        response.as_ref().is_some_and(|it| !packet::has_critical_option(it, &[]));
                    let verdict = if is_understood { Acknowledgement } else { Reset };
                    socket.send_to_async(&packet::empty(verdict, their_id), from).await?;
                    response
                }
            };
            let Some(response) = response else { continue };
            if packet::has_critical_option(&response, &[]) || datagram.len() > packet::MAX_BYTES {
                return Err(Error::Unsupported);
            }
            let (code, format) = (response.header.code, packet::number(&response, ContentFormat));
            return Ok(Response { code: Code(code.into()), format, payload: response.payload });
        }
    }

    fn encode(&self, id: u16, token: &[u8]) -> Option<Vec<u8>> {
        let mut request = packet::new(Confirmable, self.method as u8, id, token);
        let path = self.path.strip_prefix('/').unwrap_or(&self.path);
        for (option, text, separator) in [(UriPath, path, '/'), (UriQuery, &self.query, '&')] {
            for part in text.split(separator).filter(|_| !text.is_empty()) {
                request.add_option(option, part.into());
            }
        }
        packet::encode(request, self.format, self.payload.clone())
    }
}

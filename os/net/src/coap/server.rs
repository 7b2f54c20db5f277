//! Resources, and the answers to requests for them.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::net::SocketAddr;
use core::time::Duration;

use coap_lite::CoapOption::{
    Accept, ContentFormat, ProxyScheme, ProxyUri, UriHost, UriPath, UriPort, UriQuery,
};
use coap_lite::MessageType::{Acknowledgement, Confirmable, NonConfirmable, Reset};
use coap_lite::Packet;
use tussock_executor::block_on;
use tussock_kernel::time::Instant;

use super::{Code, MAX_PAYLOAD_BYTES, Method, Request, Response, packet};
use crate::socket::random;
use crate::{Error, UdpSocket};

const DIRECTORY: &str = "/.well-known/core";
const LINK_FORMAT: u16 = 40;

const BAD_OPTION: Code = Code::new(4, 2);
const NOT_ACCEPTABLE: Code = Code::new(4, 6);
const TOO_LARGE: Code = Code::new(4, 13);
const NO_PROXY: Code = Code::new(5, 5);

/// How long a client may repeat a request, by 4.8.2 of RFC 7252.
const EXCHANGE_LIFETIME: Duration = Duration::from_secs(247);
/// How many answers are kept for that, and how many bytes of them.
const KEPT_ANSWERS: usize = 8;
const KEPT_BYTES: usize = packet::MAX_BYTES;

type Handler<'a> = Box<dyn FnMut(&Request) -> Response + 'a>;

/// A CoAP server. It lists its resources at `/.well-known/core`.
///
/// ```ignore
/// let server = Server::bind(coap::PORT)?.resource("/hello", |_| Response::text("world"));
/// server.run()
/// ```
///
/// A request that comes again is answered again. Its handler runs again only for a `GET`.
pub struct Server<'a> {
    socket: UdpSocket,
    resources: Vec<(&'a str, Handler<'a>)>,
    /// The oldest is first.
    answered: Vec<Answered>,
    next_id: u16,
}

struct Answered {
    exchange: (SocketAddr, u16),
    at: Instant,
    bytes: Vec<u8>,
}

impl<'a> Server<'a> {
    /// One with no resources, at that port.
    pub fn bind(port: u16) -> Result<Self, Error> {
        let (socket, [high, low, ..]) = (UdpSocket::bind(port)?, random()?);
        let next_id = u16::from_be_bytes([high, low]);
        Ok(Server { socket, resources: Vec::new(), answered: Vec::new(), next_id })
    }

    /// Has `handler` answer every request for that path, whatever its method.
    ///
    /// # Panics
    /// If the path does not start with `/`.
    #[track_caller]
    pub fn resource(
        mut self,
        path: &'a str,
        handler: impl FnMut(&Request) -> Response + 'a,
    ) -> Self {
        assert!(path.starts_with('/'), "a resource's path starts with `/`");
        self.resources.push((path, Box::new(handler)));
        self
    }

    /// Answers requests for good.
    pub fn run(self) -> ! {
        block_on(self.run_async())
    }

    /// As [`Self::run`], as a future.
    pub async fn run_async(mut self) -> ! {
        let mut buffer = vec![0; packet::MAX_BYTES + 1];
        loop {
            match self.socket.recv_from_async(&mut buffer).await {
                Ok((length, peer)) => {
                    // The client asks again after any other failure.
                    if let Some(mut answer) = self.answer(&buffer[..length], peer)
                        && self.socket.send_to_async(&answer, peer).await
                            == Err(Error::InvalidInput)
                    {
                        // It is too long for the link, so only its header and token go.
                        answer.truncate(4 + usize::from(answer[0] & 0xf));
                        answer[1] = Code::INTERNAL_SERVER_ERROR.0;
                        let _the_client_asks_again = self.socket.send_to_async(&answer, peer).await;
                    }
                }
                // The network's task has restarted, and may lack the memory for now.
                Err(_) => tussock_kernel::time::sleep_async(Duration::from_millis(100)).await,
            }
        }
    }

    fn answer(&mut self, datagram: &[u8], peer: SocketAddr) -> Option<Vec<u8>> {
        let (kind @ (Confirmable | NonConfirmable), id) = packet::header(datagram)? else {
            return None;
        };
        self.answered.retain(|it| it.at.elapsed() < EXCHANGE_LIFETIME);
        if let Some(earlier) = self.answered.iter().find(|it| it.exchange == (peer, id)) {
            return (kind == Confirmable).then(|| earlier.bytes.clone());
        }
        let is_request = |it: &Packet| matches!(u8::from(it.header.code), 1..32);
        let Some(request) = packet::parse(datagram).filter(is_request) else {
            return (kind == Confirmable).then(|| packet::empty(Reset, id).into());
        };

        let (is_get, token) = (datagram[1] == Method::Get as u8, Vec::from(request.get_token()));
        let response = match datagram.len() <= packet::MAX_BYTES {
            true => self.respond(request, peer).unwrap_or_else(Response::new),
            false => Response::new(TOO_LARGE),
        };
        if (kind, response.code) == (NonConfirmable, BAD_OPTION) {
            return None;
        }
        self.next_id = self.next_id.wrapping_add(1);
        let (kind, own_id) =
            if kind == Confirmable { (Acknowledgement, id) } else { (kind, self.next_id) };
        let encode = |Response { code, format, payload }| {
            packet::encode(packet::new(kind, code.0, own_id, &token), format, payload)
        };
        let bytes =
            encode(response).or_else(|| encode(Response::new(Code::INTERNAL_SERVER_ERROR)))?;
        if !is_get {
            self.keep(Answered { exchange: (peer, id), at: Instant::now(), bytes: bytes.clone() });
        }
        Some(bytes)
    }

    fn keep(&mut self, answered: Answered) {
        let bytes = |all: &[Answered]| all.iter().map(|it| it.bytes.len()).sum::<usize>();
        while self.answered.len() == KEPT_ANSWERS
            || bytes(&self.answered) + answered.bytes.len() > KEPT_BYTES
        {
            self.answered.remove(0);
        }
        self.answered.push(answered);
    }

    fn respond(&mut self, packet: Packet, peer: SocketAddr) -> Result<Response, Code> {
        let is_malformed = packet
            .get_option(Accept)
            .is_some_and(|all| all.len() > 1 || all.iter().any(|it| it.len() > 2));
        if [ProxyUri, ProxyScheme].into_iter().any(|it| packet.get_option(it).is_some()) {
            return Err(NO_PROXY);
        } else if is_malformed
            || packet::has_critical_option(&packet, &[UriHost, UriPort, UriPath, UriQuery, Accept])
        {
            return Err(BAD_OPTION);
        } else if packet.payload.len() > MAX_PAYLOAD_BYTES {
            return Err(TOO_LARGE);
        }
        let methods = [Method::Get, Method::Post, Method::Put, Method::Delete];
        let method = methods.into_iter().find(|it| *it as u8 == u8::from(packet.header.code));
        let wanted = packet::number(&packet, Accept);
        let request = Request {
            method: method.ok_or(Code::METHOD_NOT_ALLOWED)?,
            peer,
            path: String::from("/")
                + &packet::joined(&packet, UriPath, '/').ok_or(Code::NOT_FOUND)?,
            query: packet::joined(&packet, UriQuery, '&').ok_or(Code::BAD_REQUEST)?,
            format: packet::number(&packet, ContentFormat),
            payload: { packet }.payload,
        };
        let response = match self.resources.iter_mut().find(|(path, _)| *path == request.path) {
            Some((_, handler)) => handler(&request),
            None if request.path != DIRECTORY => return Err(Code::NOT_FOUND),
            None if request.method != Method::Get => return Err(Code::METHOD_NOT_ALLOWED),
            None => {
                let links = self.resources.iter().map(|(path, _)| ["<", path, ">"].concat());
                Response::content(LINK_FORMAT, Vec::from_iter(links).join(","))
            }
        };
        let is_unwanted =
            wanted.zip(response.format).is_some_and(|(wanted, given)| wanted != given);
        if is_unwanted && response.code == Code::CONTENT {
            Err(NOT_ACCEPTABLE)
        } else {
            Ok(response)
        }
    }
}

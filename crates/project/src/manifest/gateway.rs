//! `gateway`, which has a board take its updates over the air.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use toml::de::DeTable;
use tussock_wire::GATEWAY_PORT;

use super::{Link, Manifest, Reader};
use crate::Problem;

pub const KEY: &str = "gateway";

/// Where a board calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gateway {
    /// A name for DNS, or an address.
    pub host: String,
    /// A port of UDP.
    pub port: u16,
}

impl Gateway {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        // One that ends in a number is an address with a mistake in it.
        let is_name = |name: &str| {
            name.len() <= 253
                && name.split('.').all(is_label)
                && name.rsplit('.').next().is_some_and(|last| last.parse::<u64>().is_err())
        };
        let bare = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text);
        let (host, port) = match (text.parse::<SocketAddr>(), bare.parse::<IpAddr>()) {
            (Ok(address), _) => (address.ip().to_string(), address.port()),
            (_, Ok(address)) => (address.to_string(), GATEWAY_PORT),
            _ => {
                let (name, port) = match text.split_once(':') {
                    Some((name, port)) => (name, port.parse().ok()?),
                    None => (text, GATEWAY_PORT),
                };
                let name = name.strip_suffix('.').unwrap_or(name);
                (is_name(name).then(|| name.to_ascii_lowercase())?, port)
            }
        };
        (port != 0).then_some(Gateway { host, port })
    }

    /// Whether it is the board itself, or nobody in particular.
    fn is_out_of_reach(&self) -> bool {
        let is_own = |it: IpAddr| it.is_loopback() || it.is_unspecified() || it.is_multicast();
        self.host == "localhost" || self.host.parse().is_ok_and(is_own)
    }
}

impl Reader<'_> {
    /// Reads the key once the tasks and the network are known.
    pub(super) fn gateway(
        &self,
        table: &DeTable,
        manifest: &Manifest,
    ) -> Result<Option<Gateway>, Problem> {
        let Some(value) = table.get(KEY) else { return Ok(None) };
        let refuse = |cause: &str, remedy: &str| Err(self.0.problem(value.span(), cause, remedy));
        let mut names = manifest
            .tasks
            .iter()
            .map(|it| &it.name)
            .chain(manifest.handlers.iter().map(|it| &it.name));
        match value.get_ref().as_str().and_then(Gateway::parse) {
            None => refuse(
                "`gateway` is not a host's name or address in quotes",
                "Write one such as `gateway = \"gateway.example.org\"`, with any port behind a colon, and no `https://`.",
            ),
            Some(gateway) if gateway.is_out_of_reach() => refuse(
                "a board cannot reach its gateway at that address",
                "Give the gateway's address as the board's network sees it. For a virtual board that is `\"service\"`.",
            ),
            Some(_) if manifest.network.is_none() => refuse(
                "the project has a gateway, and no network to reach it by",
                "Put a line such as `network = \"ethernet\"` beside this one.",
            ),
            Some(gateway)
                if manifest.network == Some(Link::Ppp)
                    && gateway.host.parse::<Ipv6Addr>().is_ok() =>
            {
                refuse(
                    "PPP carries only IPv4, and this is an IPv6 address",
                    "Give the gateway's name or its IPv4 address.",
                )
            }
            Some(_) if !manifest.loads() => refuse(
                "a gateway talks to the loader, which only a project with a loaded task or a handler has",
                "Add a task such as tasks/blink.rs, without `loaded = false`.",
            ),
            Some(_) if names.any(|name| name == KEY) => refuse(
                "the kernel's own task is then called `gateway`",
                "Rename your task or handler.",
            ),
            gateway => Ok(gateway),
        }
    }
}

//! The gateway's name server. It knows the boards and the service, and asks nobody else.

use smoltcp::wire::{DnsFlags, DnsOpcode, DnsPacket, DnsQueryType, DnsQuestion};

use crate::Address;

pub const PORT: u16 = 53;
/// The gateway's name.
pub const SERVICE: &str = "service";
/// It may follow any name.
const DOMAIN: &[u8] = b"internal";

const MAX_LABEL_BYTES: usize = 63;
const TTL_SECONDS: u32 = 10;
const NO_SUCH_NAME: u16 = 3;
/// A pointer to the question's name.
const SAME_NAME: [u8; 2] = [0xc0, 12];

/// A board's name as DNS has it: in lower case, with one `-` for each run of anything but letters and digits.
pub fn label(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut label = Vec::from_iter(words).join("-").to_ascii_lowercase();
    label.truncate(MAX_LABEL_BYTES);
    label
}

pub fn answer(query: &[u8], find: impl Fn(&[u8]) -> Option<Address>) -> Option<Vec<u8>> {
    let query = DnsPacket::new_checked(query).ok()?;
    let is_query =
        query.opcode() == DnsOpcode::Query && !query.flags().contains(DnsFlags::RESPONSE);
    if !is_query || query.question_count() != 1 {
        return None;
    }
    let (_, question) = DnsQuestion::parse(query.payload()).ok()?;
    let labels: Result<Vec<_>, _> = query.parse_name(question.name).take(3).collect();
    let found = match labels.ok()?[..] {
        [name] => find(name),
        [name, domain] if domain.eq_ignore_ascii_case(DOMAIN) => find(name),
        _ => None,
    };
    let data = found.and_then(|address| match question.type_ {
        DnsQueryType::A => Some(address.ipv4().octets().to_vec()),
        DnsQueryType::Aaaa => Some(address.ipv6().octets().to_vec()),
        _ => None,
    });

    let flags =
        DnsFlags::RESPONSE | DnsFlags::AUTHORITATIVE | query.flags() & DnsFlags::RECURSION_DESIRED;
    let flags = flags.bits() | if found.is_none() { NO_SUCH_NAME } else { 0 };
    let header = [query.transaction_id(), flags, 1, data.is_some().into(), 0, 0];
    let asked = &query.payload()[..question.buffer_len()];
    let mut reply = [header.map(u16::to_be_bytes).as_flattened(), asked].concat();
    if let Some(data) = data {
        let (kind_and_class, length) = (&asked[asked.len() - 4..], data.len() as u16);
        let record =
            [&SAME_NAME, kind_and_class, &TTL_SECONDS.to_be_bytes(), &length.to_be_bytes(), &data];
        reply.extend(record.concat());
    }
    Some(reply)
}

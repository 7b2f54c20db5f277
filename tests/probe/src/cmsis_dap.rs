//! The commands of CMSIS-DAP.

use crate::port::{Outcome, Port, Refusal};

const READS: u8 = 2;
const MATCHES: u8 = 0x10;
const SETS_MASK: u8 = 0x20;
const RESET_PIN: u8 = 0x80;
const UNKNOWN: u8 = 0xff;

pub struct CmsisDap {
    packet_bytes: u16,
    mask: u32,
}

fn take_word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

fn transfer(port: &mut Port, request: u8, value: Option<u32>) -> Outcome {
    if request & 1 == 0 {
        port.debug_port(request & 0xc, value)
    } else {
        port.access_port(request & 0xc, value)
    }
}

fn acknowledge(outcome: Outcome) -> u8 {
    match outcome {
        Ok(_) => 1,
        Err(Refusal::Wait) => 2,
        Err(Refusal::Fault) => 4,
        Err(Refusal::Silence) => 7,
    }
}

impl CmsisDap {
    pub fn new(packet_bytes: u16) -> Self {
        CmsisDap { packet_bytes, mask: 0 }
    }

    /// A request or a reply that is longer than a packet is an unknown command.
    pub fn obey(&mut self, port: &mut Port, request: &[u8]) -> Vec<u8> {
        let most = usize::from(self.packet_bytes);
        let body =
            self.answer(port, request).filter(|body| request.len() <= most && body.len() < most);
        let mut reply = body.map_or(vec![UNKNOWN], |body| [&request[..1], &body].concat());
        // Probes with the smallest packets began as HID devices, and always send a whole one.
        reply.resize(if most == 64 { most } else { reply.len() }, 0);
        reply
    }

    fn answer(&mut self, port: &mut Port, request: &[u8]) -> Option<Vec<u8>> {
        Some(match *request {
            [0x00, item, ..] => {
                let value = match item {
                    0x01 => b"Tussock\0".to_vec(),
                    0x02 => b"Virtual CMSIS-DAP\0".to_vec(),
                    0x04 => b"2.1.0\0".to_vec(),
                    0xf0 | 0xfe => vec![1],
                    0xff => self.packet_bytes.to_le_bytes().to_vec(),
                    _ => Vec::new(),
                };
                [vec![value.len() as u8], value].concat()
            }
            [0x02, wire, ..] => {
                port.chip.hold_reset(false);
                vec![u8::from(wire <= 1)]
            }
            [0x01 | 0x03 | 0x04 | 0x09 | 0x11 | 0x12 | 0x13, ..] => vec![0],
            [0x05, _, count, ref rest @ ..] => self.transfers(port, count, rest)?,
            [0x06, _, low, high, request, ref words @ ..] => {
                block(port, u16::from_le_bytes([low, high]), request, words)?
            }
            [0x08, _, ref rest @ ..] => {
                vec![port.debug_port(0, Some(take_word(&mut &*rest)?)).map_or(UNKNOWN, |_| 0)]
            }
            [0x0a, ..] => {
                port.chip.reset();
                vec![0, 1]
            }
            [0x10, levels, chosen, ..] => {
                if chosen & RESET_PIN != 0 {
                    port.chip.hold_reset(levels & RESET_PIN == 0);
                }
                vec![if port.chip.is_held() { 0 } else { RESET_PIN }]
            }
            _ => return None,
        })
    }

    fn transfers(&mut self, port: &mut Port, count: u8, mut rest: &[u8]) -> Option<Vec<u8>> {
        let mut reply = vec![0, 1];
        while reply[0] < count && reply[1] == 1 {
            let request = *rest.split_off_first()?;
            let value = if request & (READS | MATCHES) == READS {
                None
            } else {
                Some(take_word(&mut rest)?)
            };
            if request & SETS_MASK != 0 {
                self.mask = value?;
            } else {
                let outcome = transfer(port, request, value.filter(|_| request & READS == 0));
                reply[1] = acknowledge(outcome);
                match (outcome, value) {
                    (Ok(word), None) => reply.extend(word.to_le_bytes()),
                    (Ok(word), Some(wanted))
                        if request & MATCHES != 0 && word & self.mask != wanted =>
                    {
                        reply[1] |= MATCHES
                    }
                    _ => {}
                }
            }
            reply[0] += u8::from(reply[1] == 1);
        }
        Some(reply)
    }
}

fn block(port: &mut Port, count: u16, request: u8, mut words: &[u8]) -> Option<Vec<u8>> {
    let (mut done, mut status, mut read) = (0, 1, Vec::new());
    while done < count && status == 1 {
        let value = if request & READS == 0 { Some(take_word(&mut words)?) } else { None };
        let outcome = transfer(port, request, value);
        read.extend(outcome.iter().filter(|_| value.is_none()).flat_map(|word| word.to_le_bytes()));
        (done, status) = (done + u16::from(outcome.is_ok()), acknowledge(outcome));
    }
    Some([&done.to_le_bytes()[..], &[status], &read].concat())
}

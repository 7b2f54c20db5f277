//! Takes one board through one update. It does no I/O and reads no clock, so any agent can drive it.

use tussock_wire::link::{
    self, Deframer, Need, REPLY_BYTES, Refusal, Refused, Reply, Request, Status,
};
use tussock_wire::order::Order;
use tussock_wire::package::{ALIGNMENT, Hash};
use tussock_wire::trace::payload::{Retreat, Standing};

/// How often a board on trial is asked how it does.
const WATCH_MS: u64 = 250;
/// No request is longer, whatever a board says that it can take.
const MAX_BODY: u32 = 4096;

/// What lies between a sender and its board.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// A request is repeated after this long.
    pub retry_ms: u64,
    /// The update is given up after the board has been silent for this long.
    pub silence_ms: u64,
    /// The longest body of a request that it carries.
    pub max_body: u32,
}

impl Path {
    /// A probe or a serial port. Checking a signature takes a Cortex-M0 seconds, and so may an erase.
    pub const WIRE: Path = Path { retry_ms: 500, silence_ms: 60_000, max_body: MAX_BODY };
}

/// What to send.
#[derive(Clone, Debug)]
pub struct Update {
    /// The signed order.
    pub order: Vec<u8>,
    /// Those of its packages that the board may lack.
    pub packages: Vec<Vec<u8>>,
    /// How long the new set must run without a fault before it is confirmed, or `None` never to confirm.
    pub healthy_ms: Option<u32>,
}

impl Update {
    /// The usual time that a new set must run without a fault.
    pub const HEALTHY_MS: u32 = 2000;
}

/// How an update ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The board runs the new set, and will after a reset.
    Confirmed,
    /// The board tried it and went back.
    RolledBack(Retreat),
    /// The board did not take it.
    Refused(Refused),
    /// The board needs a package that the update lacks.
    Missing(Hash),
    /// The board stopped answering.
    Silent,
}

impl Outcome {
    /// The cause and the remedy, if the board never ran the new set.
    pub fn failure(self) -> Option<String> {
        match self {
            Outcome::Confirmed | Outcome::RolledBack(_) => None,
            Outcome::Refused(refused) => Some(super::explain(refused)),
            Outcome::Missing(_) => {
                Some("The board needs a package that was not sent. Deploy again.".into())
            }
            Outcome::Silent => {
                Some("The board stopped answering. Reset it, and deploy again.".into())
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asking {
    Status,
    Order,
    Chunk(Need),
    Confirm,
}

/// The host's end of the link.
pub struct Sender {
    /// It is [`Path::WIRE`] unless it is set.
    pub path: Path,
    order: Vec<u8>,
    counter: u32,
    abi: u32,
    /// Each entry of the order, with its bytes if they are at hand.
    entries: Vec<(Hash, Option<Vec<u8>>)>,
    healthy_ms: Option<u32>,
    deframer: Deframer<REPLY_BYTES>,
    asking: Asking,
    tag: u16,
    max_body: u32,
    due_ms: u64,
    heard_ms: u64,
    on_trial_since_ms: Option<u64>,
    /// Whether the order has been sent, so that a board that has its counter has carried it out.
    has_ordered: bool,
    outcome: Option<Outcome>,
}

impl Sender {
    /// An update that begins now. It may be one that another sender had begun.
    pub fn new(update: Update, now_ms: u64) -> Self {
        let order = Order::parse(&update.order);
        let hashed: Vec<_> = update.packages.iter().map(|it| (super::hash(it), it)).collect();
        let entry = |hash: &Hash| {
            (*hash, hashed.iter().find(|(own, _)| own == hash).map(|(_, bytes)| bytes.to_vec()))
        };
        Sender {
            path: Path::WIRE,
            counter: order.map_or(0, |order| order.fields.counter),
            // The tasks that come with a kernel ask nothing of the old one.
            abi: order.map_or(0, |order| if order.has_kernel() { 0 } else { order.fields.abi }),
            entries: order.iter().flat_map(Order::entries).map(|(_, hash)| entry(hash)).collect(),
            outcome: order.err().map(|flaw| Outcome::Refused(flaw.into())),
            order: update.order,
            healthy_ms: update.healthy_ms,
            deframer: Deframer::new(),
            asking: Asking::Status,
            // A reply to the sender before this one may still be on its way.
            tag: now_ms as u16,
            max_body: 0,
            due_ms: now_ms,
            heard_ms: now_ms,
            on_trial_since_ms: None,
            has_ordered: false,
        }
    }

    /// How it ended, once it has.
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    /// Whether the board is taking bytes, so that it is worth looking for its replies often.
    pub fn is_transferring(&self) -> bool {
        self.outcome.is_none() && self.on_trial_since_ms.is_none()
    }

    /// The bytes to send now, if there are any.
    pub fn poll(&mut self, now_ms: u64) -> Option<Vec<u8>> {
        if now_ms.saturating_sub(self.heard_ms) > self.path.silence_ms {
            self.outcome.get_or_insert(Outcome::Silent);
        }
        if self.outcome.is_some() || now_ms < self.due_ms {
            return None;
        }
        self.due_ms = now_ms + self.path.retry_ms;
        let request = match self.asking {
            Asking::Status => Request::Status,
            Asking::Order => Request::Order(&self.order),
            Asking::Chunk(need) => Request::Chunk(need, self.chunk(need)?),
            Asking::Confirm => Request::Confirm(self.counter),
        };
        let mut frame = vec![0; link::frame_bytes(MAX_BODY as usize)];
        request.frame(self.tag, &mut frame).map(<[u8]>::to_vec)
    }

    /// Takes bytes from the board.
    pub fn receive(&mut self, bytes: &[u8], now_ms: u64) {
        for &byte in bytes {
            let message = self.deframer.push(byte).filter(|message| message.tag == self.tag);
            if let Some(reply) =
                message.and_then(|it| it.reply()).filter(|_| self.outcome.is_none())
            {
                (self.tag, self.due_ms, self.heard_ms) = (self.tag.wrapping_add(1), now_ms, now_ms);
                match self.after(reply, now_ms) {
                    Ok(asking) => self.asking = asking,
                    Err(outcome) => self.outcome = Some(outcome),
                }
            }
        }
    }

    fn chunk(&self, need: Need) -> Option<&[u8]> {
        let (_, package) = self.entries.get(need.entry as usize)?;
        let rest = package.as_ref()?.get(need.offset as usize..)?;
        let most = self.max_body.saturating_sub(4 * Need::WORDS as u32) / ALIGNMENT * ALIGNMENT;
        Some(&rest[..rest.len().min(most as usize)])
    }

    fn after(&mut self, reply: Reply, now_ms: u64) -> Result<Asking, Outcome> {
        match reply {
            Reply::Status(status) => self.after_status(status, now_ms),
            Reply::Need(need) => match self.entries.get(need.entry as usize) {
                Some((hash, None)) => Err(Outcome::Missing(*hash)),
                _ if self.chunk(need).is_some() => Ok(Asking::Chunk(need)),
                _ => Err(Outcome::Refused(Refusal::Malformed.into())),
            },
            // The order was carried out at once, and the reply that said so was lost.
            Reply::Refused(refused)
                if refused == Refusal::Replayed.with(self.counter, self.counter) =>
            {
                Ok(Asking::Status)
            }
            Reply::Refused(refused) => Err(Outcome::Refused(refused)),
        }
    }

    fn after_status(&mut self, status: Status, now_ms: u64) -> Result<Asking, Outcome> {
        self.max_body = status.max_body.min(self.path.max_body).min(MAX_BODY);
        let standing = Standing::from_code(status.standing);
        let is_mine = self.has_ordered || standing == Some(Standing::OnTrial);
        let refusal = match status.counter {
            counter if counter == self.counter && is_mine => None,
            counter if counter >= self.counter => {
                Some(Refusal::Replayed.with(self.counter, counter))
            }
            _ if self.abi > status.abi => Some(Refusal::Abi.with(self.abi, status.abi)),
            _ if self.order.len() > self.max_body as usize => {
                let most = (0..)
                    .take_while(|&n| tussock_wire::order::max_bytes(n) <= self.max_body as usize);
                Some(
                    Refusal::TooManyTasks
                        .with(self.entries.len() as u32, most.last().unwrap_or(0) as u32),
                )
            }
            _ => {
                self.has_ordered = true;
                return Ok(Asking::Order);
            }
        };
        self.has_ordered = true;
        match (refusal, standing) {
            (Some(refused), _) => Err(Outcome::Refused(refused)),
            (_, Some(Standing::Confirmed)) => Err(Outcome::Confirmed),
            (_, Some(Standing::OnTrial)) => {
                let since = *self.on_trial_since_ms.get_or_insert(now_ms);
                let healthy_at = self.healthy_ms.map_or(u64::MAX, |ms| since + u64::from(ms));
                self.due_ms = healthy_at.min(now_ms + WATCH_MS);
                Ok(if self.due_ms == healthy_at { Asking::Confirm } else { Asking::Status })
            }
            _ => Err(Outcome::RolledBack(
                Retreat::from_code(status.retreat).unwrap_or(Retreat::Fault),
            )),
        }
    }
}

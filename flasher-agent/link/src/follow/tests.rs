use std::cell::Cell;
use std::task::{Context, Waker};

use tussock_update::host::{Draft, SigningKey};
use tussock_wire::link::{Deframer, REPLY_BYTES, Reply, Status};
use tussock_wire::rtt::{ID, LINK_CHANNEL};

use super::*;

/// RAM from address 0.
struct Ram(Vec<u32>);

impl Ram {
    fn with_room(bytes: u32) -> Self {
        let mut words = [to_words(&ID), vec![LINK_CHANNEL + 1, 1]].concat();
        words.extend((1..=5).flat_map(|ring| [0, 256 * ring, bytes, 0, 0, 0]));
        words.resize(512, 0);
        Ram(words)
    }

    fn link(&self) -> [Ring; 2] {
        Block::parse(0, &to_bytes(&self.0), &(0..2048)).unwrap().link.unwrap()
    }

    fn take_requests(&mut self) -> Vec<u8> {
        let ([_, ring], bytes) = (self.link(), to_bytes(&self.0));
        ring.release().inspect(|&(address, offset)| self.0[address as usize / 4] = offset);
        ring.unread().flatten().map(|address| bytes[address as usize]).collect()
    }

    /// It never says that it has the order, so there is always another request.
    fn reply(&mut self, tag: u16) {
        let status =
            Status { abi: 9, max_body: 200, counter: 1, standing: 0, retreat: 0, key_id: 0 };
        let mut frame = Reply::Status(status).frame(tag, &mut [0; REPLY_BYTES]).to_vec();
        let ((parts, publish), mut bytes) = (self.link()[0].fill(&mut frame), to_bytes(&self.0));
        for (address, part) in parts {
            bytes[address as usize..][..part.len()].copy_from_slice(&part);
        }
        self.0 = to_words(&bytes);
        publish.inspect(|&(address, offset)| self.0[address as usize / 4] = offset);
    }
}

impl Probe for Ram {
    async fn connect(&mut self) -> Result<()> {
        Ok(())
    }

    async fn hold_reset(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    async fn read(&mut self, address: u32, words: usize) -> Result<Vec<u32>> {
        Ok(self.0[address as usize / 4..][..words].to_vec())
    }

    async fn write(&mut self, address: u32, words: &[u32]) -> Result<()> {
        self.0[address as usize / 4..][..words.len()].copy_from_slice(words);
        Ok(())
    }

    async fn port(&mut self, _: u8, _: u8, _: Option<u32>) -> Result<u32> {
        Ok(0)
    }
}

/// Every look at it takes longer than a sender waits for a reply.
struct Slow(Cell<u64>);

impl Clock for Slow {
    fn now_ms(&self) -> u64 {
        self.0.replace(self.0.get() + 600)
    }

    async fn sleep(&self, _: u32) {}
}

/// The tags of the whole requests that the board gets in ten polls, if it reads after every so many.
fn requests(mut ram: Ram, reads_every: usize, replies: bool) -> Vec<u16> {
    let firmware = Firmware { contents: Default::default(), rtt: Some(0), ram: 0..2048 };
    let (mut follower, clock) = (Follower::new(firmware, true), Slow(Cell::new(0)));
    let draft = Draft::new([0; _], 2, &[] as &[Vec<u8>]).unwrap();
    follower.deploy(2, draft.sign(&SigningKey::from_seed(&[0; _])), Vec::new(), 0);
    let (mut deframer, mut tags) = (Deframer::<256>::new(), Vec::new());
    for round in 1..=10 {
        let polled = std::pin::pin!(follower.poll(&mut ram, &clock, &|_| ()))
            .poll(&mut Context::from_waker(Waker::noop()));
        assert!(matches!(polled, std::task::Poll::Ready(Ok(()))));
        for byte in if round % reads_every == 0 { ram.take_requests() } else { Vec::new() } {
            let Some(message) = deframer.push(byte) else { continue };
            tags.push(message.tag);
            replies.then(|| ram.reply(message.tag));
        }
    }
    tags
}

#[test]
fn a_slow_link_repeats_a_request_only_once_the_board_has_all_of_it() {
    assert_eq!(requests(Ram::with_room(250), 5, false), [0, 0]);
    assert!(!requests(Ram::with_room(4), 1, false).is_empty());
}

#[test]
fn a_slow_link_sends_the_next_request_in_the_poll_that_finds_the_reply() {
    assert_eq!(requests(Ram::with_room(250), 1, true), Vec::from_iter(0..10));
}

//! Runs a handler once in the interpreter, with helpers that only take notes.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU32;

use serde_json::Value;
use tussock_api::handler::{HandlerInput, Replay, ReplayFault};
use tussock_bpf::abi::{helper, region};
use tussock_bpf::{Host, Machine, Memory, Region, Trap, interpret};
use tussock_wire::handler::Event;

use crate::Built;

/// Any more are counted.
const MAX_EFFECTS: usize = 50;

struct Recorder<'a> {
    handler: &'a Built,
    ticks: u64,
    levels: Cell<u32>,
    effects: RefCell<Vec<String>>,
    left_out: Cell<u32>,
}

impl Built {
    /// The clock stands still, inputs keep their levels, and every channel has room.
    pub fn replay(&self, input: &HandlerInput) -> Replay {
        let &HandlerInput { ticks, source, value, pins, count, .. } = input;
        let event = Event {
            ticks_low: ticks as u32,
            ticks_high: (ticks >> 32) as u32,
            source,
            value,
            pins,
            count,
        };
        let context: Vec<u8> = event.to_words().into_iter().flat_map(u32::to_le_bytes).collect();
        let words: [Vec<AtomicU32>; region::COUNT] = std::array::from_fn(|index| {
            let mut bytes = match index {
                region::CONTEXT => context.clone(),
                region::CONSTANTS => self.constants.clone(),
                region::STATICS => self.statics.clone(),
                _ => Vec::new(),
            };
            bytes.resize(self.region_bytes(index).next_multiple_of(4) as usize, 0);
            bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word).into()).collect()
        });
        let view = |is_open: bool| {
            Memory(std::array::from_fn(|index| {
                let mut extent = self.program.shape.regions[index];
                extent.writable = if is_open { extent.readable } else { extent.writable };
                Region { words: &words[index], extent }
            }))
        };
        let (memory, open) = (view(false), view(true));
        for variable in
            self.notes.variables.iter().filter(|variable| variable.region >= region::STATICS)
        {
            let Some(given) = input.variables.get(&variable.name) else { continue };
            let values = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
            for (offset, bits) in variable
                .offsets()
                .zip(values)
                .filter_map(|(offset, value)| Some((offset, bits(value)?)))
            {
                open.store(region::address(variable.region, offset), variable.number.bytes, bits);
            }
        }
        let values = || {
            self.notes
                .values(|index, offset| Some(memory.load(region::address(index, offset), 1)? as u8))
        };
        let before = values();
        let recorder = Recorder {
            handler: self,
            ticks,
            levels: pins.into(),
            effects: RefCell::default(),
            left_out: 0.into(),
        };
        let fault = interpret(&self.program.program(), &mut Machine::default(), &memory, &recorder)
            .err()
            .map(|fault| {
                let (file, line) = self.notes.place(fault.instruction);
                ReplayFault { message: self.explain(&fault), file: file.to_owned(), line }
            });
        let (mut effects, left_out) = (recorder.effects.take(), recorder.left_out.get());
        effects.extend((left_out > 0).then(|| format!("and {left_out} more")));
        let changed =
            values().into_iter().filter(|(name, value)| before.get(name) != Some(value)).collect();
        Replay { fault, effects, changed }
    }
}

fn bits(value: &Value) -> Option<u64> {
    value.as_u64().or(value.as_i64().map(|signed| signed as u64)).or(value.as_bool().map(u64::from))
}

impl Recorder<'_> {
    fn note(&self, effect: impl FnOnce() -> String) {
        let mut effects = self.effects.borrow_mut();
        if effects.len() < MAX_EFFECTS {
            effects.push(effect())
        } else {
            self.left_out.update(|count| count + 1)
        }
    }

    fn drive(&self, mask: u32, levels: u32) -> Result<u64, Trap> {
        if mask & !self.handler.fields.writable != 0 {
            return Err(Trap::NotGranted);
        }
        self.levels.update(|before| before & !mask | levels & mask);
        for (parts, level) in
            [(mask & levels, "high"), (mask & !levels, "low")].into_iter().filter(|it| it.0 != 0)
        {
            self.note(|| {
                format!("sets {} {level}", self.handler.notes.part_names(parts).join(", "))
            });
        }
        Ok(0)
    }

    fn send(&self, port: u32, value: u64, memory: &Memory) -> Result<u64, Trap> {
        let Built { program, ports, notes, .. } = self.handler;
        let is_channel = program.shape.channels.checked_shr(port).unwrap_or(0) & 1 != 0;
        let known = ports.iter().zip(&notes.ports).nth(port as usize).filter(|_| is_channel);
        let (port, (name, number)) = known.ok_or(Trap::NotGranted)?;
        let element = |offset: u32| match port.bytes {
            ..=8 => Some(value >> (8 * offset)),
            _ => memory.load(value.wrapping_add(offset.into()), number.bytes),
        };
        let offsets = (0..port.bytes).step_by(number.bytes.max(1) as usize);
        let values = offsets
            .map(|offset| Some(number.value(element(offset)?).to_string()))
            .collect::<Option<Vec<_>>>();
        let values = values.ok_or(Trap::Read)?;
        self.note(|| format!("sends {} on {name}", values.join(", ")));
        Ok(1)
    }
}

impl Host for Recorder<'_> {
    fn call(
        &self,
        number: u32,
        &[first, second, third]: &[u64; 3],
        memory: &Memory,
    ) -> Result<u64, Trap> {
        match number {
            helper::PINS_READ => Ok((self.levels.get() & self.handler.fields.readable).into()),
            helper::PINS_WRITE => self.drive(first as u32, second as u32),
            helper::CLOCK => Ok(self.ticks),
            helper::SEND => self.send(first as u32, second, memory),
            helper::TRACE if (first >> 32) as usize == region::CONSTANTS => {
                self.note(|| {
                    format!(
                        "logs {:?}",
                        self.handler.log(first as u32, [second, third]).unwrap_or_default()
                    )
                });
                Ok(0)
            }
            helper::TRACE => Err(Trap::Read),
            helper::FAIL => Err(Trap::Panic),
            _ => Err(Trap::Invalid),
        }
    }
}

//! The upcalls that wait for a process to yield.

/// Drivers are polled only while there is room, so a full queue loses nothing.
const CAPACITY: usize = 6;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Event {
    /// The driver's position in the kernel's list.
    pub driver: u8,
    pub number: u8,
    pub values: [u32; 3],
}

/// It is valid as zeros.
#[repr(C)]
pub(crate) struct Queue {
    length: usize,
    events: [Event; CAPACITY],
}

impl Queue {
    pub fn has_room(&self) -> bool {
        self.length < CAPACITY
    }

    pub fn push(&mut self, event: Event) {
        if let Some(place) = self.events.get_mut(self.length) {
            *place = event;
            self.length += 1;
        }
    }

    /// Takes the oldest event that `wanted` names.
    pub fn take(&mut self, wanted: impl Fn(&Event) -> bool) -> Option<Event> {
        let events = self.events.get_mut(..self.length)?;
        let at = events.iter().position(wanted)?;
        let mut carried = *events.last()?;
        events.iter_mut().skip(at).rev().for_each(|event| core::mem::swap(event, &mut carried));
        self.length -= 1;
        Some(carried)
    }
}

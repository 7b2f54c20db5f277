//! The upcalls that wait for a process to yield.

/// Drivers are polled only while there is room, so a full queue loses nothing. The last place is kept for
/// the upcall that a yield-wait-for names.
const CAPACITY: usize = 6;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Event {
    /// The driver's position in the kernel's list.
    pub driver: u8,
    pub number: u8,
    pub values: [u32; 3],
}

/// One more than a driver's position, and the number of its upcall. Zeros are none.
pub(crate) type Awaited = [u8; 2];

/// It is valid as zeros.
#[repr(C)]
pub(crate) struct Queue {
    length: u8,
    pub awaited: Awaited,
    events: [Event; CAPACITY],
}

impl Queue {
    pub fn has_room_for(&self, driver: u8, number: u8) -> bool {
        usize::from(self.length) < CAPACITY - usize::from(self.awaited != [driver + 1, number])
    }

    pub fn push(&mut self, event: Event) {
        if self.has_room_for(event.driver, event.number)
            && let Some(place) = self.events.get_mut(usize::from(self.length))
        {
            *place = event;
            self.length += 1;
        }
    }

    /// Takes the oldest event that `wanted` names.
    pub fn take(&mut self, wanted: impl Fn(&Event) -> bool) -> Option<Event> {
        let events = self.events.get_mut(..self.length.into())?;
        let at = events.iter().position(wanted)?;
        let mut carried = *events.last()?;
        events.iter_mut().skip(at).rev().for_each(|event| core::mem::swap(event, &mut carried));
        self.length -= 1;
        Some(carried)
    }
}

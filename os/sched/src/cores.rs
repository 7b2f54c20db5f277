//! Which ready thread goes to which core.

use crate::list::queue;
use crate::scheduler::other_than;
use crate::{Locked, Port, Priority, ThreadRef};

impl<P: Port> Locked<'_, P> {
    #[inline(always)]
    pub(crate) fn may_run(&self, thread: ThreadRef, core: usize) -> bool {
        P::CORES == 1 || thread.affinity.get(&self.key) & 1 << core != 0
    }

    #[inline(always)]
    fn urgency(&self, core: usize) -> Priority {
        self.running(core).priority(&self.key)
    }

    #[inline(always)]
    pub(crate) fn make_ready(&mut self, thread: ThreadRef) {
        let others_wait = self.scheduler.ready.get(&self.key).is_some();
        queue(&self.scheduler.ready).push(&self.key, thread);
        match self.core_for(thread) {
            Some(core) if !others_wait => self.wanted |= 1 << core,
            core => {
                self.wanted |= core.map_or(0, |core| 1 << core);
                self.share_time();
            }
        }
    }

    /// The core that should give way to a ready thread, if one should.
    #[inline(always)]
    fn core_for(&self, thread: ThreadRef) -> Option<usize> {
        if P::CORES == 1 {
            return (self.urgency(0) < thread.priority(&self.key)).then_some(0);
        }
        let allowed = (0..P::CORES).filter(|&core| self.may_run(thread, core));
        let core =
            allowed.reduce(
                |best, core| if self.urgency(core) < self.urgency(best) { core } else { best },
            )?;
        (self.urgency(core) < thread.priority(&self.key) || self.can_make_room(thread, core))
            .then_some(core)
    }

    /// Whether a thread that is pinned to `core` gets it because the thread there can move to another
    /// core, which does less urgent work. Otherwise the pinned one would starve beside an idle core.
    #[inline(always)]
    fn can_make_room(&self, thread: ThreadRef, core: usize) -> bool {
        let other = other_than(core);
        !self.may_run(thread, other)
            && self.urgency(other) < thread.priority(&self.key)
            && self.may_run(self.running(core), other)
            && self.urgency(core) != Priority::STARTING
    }

    /// After a switch, finds a core for the thread that it left or for the next in line. Each switch
    /// asks for at most one more, until none is due.
    #[inline(always)]
    pub(crate) fn rebalance(&mut self) {
        if P::CORES > 1 && self.scheduler.ready.get(&self.key).is_some() {
            self.share_time();
            self.reconsider();
        }
    }

    /// Asks for a switch if a ready thread should be running.
    #[inline(always)]
    pub(crate) fn reconsider(&mut self) {
        let core =
            queue(&self.scheduler.ready).iter(&self.key).find_map(|thread| self.core_for(thread));
        self.wanted |= core.map_or(0, |core| 1 << core);
    }

    /// Gives the core to a ready thread if one has more right to it than the thread there.
    #[inline(always)]
    pub(crate) fn take_turn(&mut self, core: usize) -> Option<ThreadRef> {
        let (key, ready) = (&self.key, queue(&self.scheduler.ready));
        let current = self.running(core);
        let priority = current.priority(key);
        let is_due = |thread: ThreadRef| {
            self.may_run(thread, core)
                && (thread.priority(key) > priority || self.can_make_room(thread, core))
        };
        let next = if P::CORES == 1 { ready.pop_if(key, is_due) } else { ready.take(key, is_due) };
        let Some(next) = next else { return self.rotate(core) };
        if priority != Priority::IDLE {
            // A thread that is preempted keeps its turn.
            ready.insert(key, current, |other| other.priority(key) <= priority);
            self.scheduler.preempted.set(key, Some(current));
        }
        self.run(core, next);
        Some(next)
    }

    /// Gives the core to a thread of the same priority, if the one there has had its turn.
    #[inline(always)]
    fn rotate(&mut self, core: usize) -> Option<ThreadRef> {
        let (key, scheduler) = (&self.key, self.scheduler);
        let turn_over = scheduler.turn_over.get(key);
        if turn_over & 1 << core == 0 {
            return None;
        }
        scheduler.turn_over.set(key, turn_over & !(1 << core));
        let (current, ready) = (self.running(core), queue(&scheduler.ready));
        let is_peer = |thread: ThreadRef| thread.priority(key) == current.priority(key);
        let next = ready.take(key, |thread| self.may_run(thread, core) && is_peer(thread))?;
        ready.push(key, current);
        self.run(core, next);
        Some(next)
    }

    /// Ends the turn of every running thread that has a ready peer.
    pub(crate) fn end_turns(&mut self) {
        // A turn also ends while it is preempted, or a task whose period is a slice would prevent that for good.
        let (key, ready) = (&self.key, queue(&self.scheduler.ready));
        if let Some(thread) =
            ready.take(key, |thread| Some(thread) == self.scheduler.preempted.get(key))
        {
            ready.push(key, thread);
        }
        self.scheduler.preempted.set(key, None);
        let has_peer = |&core: &usize| {
            let mut ready = queue(&self.scheduler.ready).iter(&self.key);
            ready.any(|thread| {
                self.may_run(thread, core) && thread.priority(&self.key) == self.urgency(core)
            })
        };
        let cores = (0..P::CORES).filter(has_peer).fold(0, |cores, core| cores | 1 << core);
        self.scheduler.turn_over.set(&self.key, cores as u8);
        self.wanted |= cores;
    }

    /// Sets the cores that may run the calling thread, and moves it if its own is not among them.
    pub fn set_affinity(self, cores: u8) {
        self.current().affinity.set(&self.key, cores);
        self.yield_now();
    }

    /// Sets a thread's base priority.
    pub fn set_priority(&mut self, thread: ThreadRef, priority: Priority) {
        thread.base_priority.set(&self.key, priority);
        self.inherit(thread);
    }

    /// Moves a thread to its place for a new priority.
    pub(crate) fn reprioritise(&mut self, thread: ThreadRef, priority: Priority) {
        let key = &self.key;
        thread.priority.set(key, priority);
        let waiting_on = thread.waiting_on.get(key);
        let list = queue(waiting_on.as_ref().map_or(&self.scheduler.ready, |queue| &queue.waiters));
        if list.remove(key, thread) {
            list.push(key, thread);
        }
        if self.scheduler.ready.get(key).is_some() {
            self.reconsider();
            self.share_time();
        }
    }
}

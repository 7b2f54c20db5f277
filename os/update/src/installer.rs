//! The board's end of an update: verify, install beside the old set, try, and keep or go back.

use tussock_wire::kernel::TRIAL_SECONDS;
use tussock_wire::link::{Refusal, Refused, Reply, Request, Status};
use tussock_wire::order::{self, Order, PublicKey};
use tussock_wire::package::{ABI, HEADER_BYTES, Hash, Header, Kind, MAX_BYTES, Package};
use tussock_wire::trace::payload::{Retreat, Standing};

use crate::journal::Journal;
use crate::kernel::{self, Download, Fate};
use crate::plan::{Plan, Source, footprint, largest_free_run};
use crate::state::{Placed, Set, State};
use crate::transfer::Transfer;
use crate::{Flash, FlashFailed, Layout, Span, identity};

/// A task that is installed.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// Its package, relocated.
    pub package: Package<'a>,
    /// The hash of its package as it was sent.
    pub hash: &'a Hash,
    /// Its flash, which starts with the package. No two tasks have the same at once.
    pub flash: Span,
    /// Its RAM, with its grants.
    pub ram: Span,
    /// Whether it is to stay stopped.
    pub is_stopped: bool,
}

impl Task<'_> {
    /// Whether it is the board's settings, and so nothing that runs.
    pub fn is_settings(&self) -> bool {
        self.package.header.fields.kind == Kind::Settings as u32
    }
}

/// An order that has been accepted, and is waiting for its packages.
struct Accepted {
    digest: Hash,
    fields: order::Fields,
    next_key: Option<PublicKey>,
}

/// It only says what should run. After each call, its owner makes [`Self::tasks`] so before the next.
pub struct Installer<F, const N: usize> {
    flash: F,
    layout: Layout,
    state: State<N>,
    journal: Journal,
    accepted: Option<Accepted>,
    transfer: Transfer<N>,
    download: Download,
    must_restart: bool,
    trial_ends_ms: u64,
    max_body: u32,
}

impl<F: Flash, const N: usize> Installer<F, N> {
    /// One that has yet to [`Self::boot`]. Its transport takes requests of up to `max_body` bytes.
    pub fn new(flash: F, layout: Layout, max_body: u32) -> Self {
        Installer {
            flash,
            layout,
            state: State::BLANK,
            journal: Journal::NONE,
            accepted: None,
            transfer: Transfer::new(),
            download: Download::NONE,
            must_restart: false,
            trial_ends_ms: 0,
            max_body,
        }
    }

    /// Reads what the flash holds. A set that was on trial has failed it, and then this gives true.
    pub fn boot(&mut self) -> bool {
        self.journal = Journal::open(&self.flash, &self.layout, &mut self.state);
        if !self.has_kernel_on_trial() {
            return self.go_back(Retreat::Reset);
        }
        match kernel::fate(&mut self.flash, &self.layout, self.state.kernel) {
            Fate::Gone => return self.go_back(self.state.retreat),
            Fate::OnTrial => self.trial_ends_ms = 1000 * u64::from(TRIAL_SECONDS),
            // Without this record the next boot comes to the same.
            Fate::Kept => _ = self.confirm(self.state.counter),
        }
        false
    }

    /// Whether the last order has a kernel, and has been neither confirmed nor given up.
    pub fn has_kernel_on_trial(&self) -> bool {
        cfg!(feature = "slots")
            && self.state.standing == Standing::OnTrial
            && self.state.kernel != 0
    }

    /// Whether the bootloader has kernels to swap. The board must then be reset, before anything else is done.
    pub fn must_restart(&self) -> bool {
        cfg!(feature = "slots") && self.must_restart
    }

    /// A number that it has never given before, even if the power has failed since.
    pub fn next_epoch(&mut self) -> Result<u32, FlashFailed> {
        self.state.epoch = self.state.epoch.checked_add(1).ok_or(FlashFailed)?;
        self.save().map(|()| self.state.epoch)
    }

    /// The flash that it was given.
    pub fn flash(&mut self) -> &mut F {
        &mut self.flash
    }

    /// The tasks that should be loaded now.
    pub fn tasks(&self) -> impl Iterator<Item = Task<'_>> + Clone {
        let set = self.state.running();
        set.places().iter().enumerate().filter_map(|(index, placed)| {
            Some(Task {
                package: Package::parse(self.flash.read(placed.flash, placed.sizes.bytes)).ok()?,
                hash: placed.hash(&self.flash),
                flash: placed.flash_span(&self.layout),
                ram: placed.ram_span(&self.layout),
                is_stopped: set.stopped & 1 << index != 0,
            })
        })
    }

    /// Whether a failure of the task with that hash should end the trial: it is new in it, or its kernel is.
    pub fn is_on_trial(&self, hash: &Hash) -> bool {
        let confirmed = &self.state.confirmed;
        let mut proven = confirmed.places().iter().enumerate();
        self.has_kernel_on_trial()
            || self.state.standing == Standing::OnTrial
                && !proven.any(|(index, placed)| {
                    placed.hash(&self.flash) == hash && confirmed.stopped & 1 << index == 0
                })
    }

    /// The counter of the last order that it carried out, and what became of that.
    pub fn standing(&self) -> (u32, Standing) {
        (self.state.counter, self.state.standing)
    }

    /// What a host is told.
    pub fn status(&self) -> Status {
        Status {
            abi: ABI,
            max_body: self.max_body,
            counter: self.state.counter,
            standing: self.state.standing as u32,
            retreat: self.state.retreat as u32,
            key_id: self.key().map_or(0, identity::key_id),
        }
    }

    /// Answers a host. The clock may start anywhere.
    pub fn handle(&mut self, request: Request, now_ms: impl Fn() -> u64) -> Reply {
        let taken = match request {
            Request::Status => return Reply::Status(self.status()),
            Request::Confirm(counter) => self.confirm(counter),
            Request::Order(bytes) => self.accept(bytes),
            Request::Chunk(at, bytes) if self.accepted.is_some() => {
                let (flash, layout) = (&mut self.flash, &self.layout);
                let received = self.transfer.receive(flash, layout, at, bytes);
                let received =
                    received.and_then(|()| self.download.receive(flash, layout, at, bytes));
                received.inspect_err(|_| self.accepted = None)
            }
            Request::Chunk(..) => Ok(()),
            // These are for whoever has the memory.
            Request::Read(..) | Request::Release(..) => {
                return Reply::Refused(Refusal::Malformed.into());
            }
        };
        let is_transfer = !matches!(request, Request::Confirm(_));
        taken
            .and_then(|()| {
                if is_transfer { self.go_on(now_ms) } else { Ok(Reply::Status(self.status())) }
            })
            .unwrap_or_else(Reply::Refused)
    }

    /// When the trial ends unless it is confirmed.
    pub fn trial_ends_ms(&self) -> Option<u64> {
        (self.state.standing == Standing::OnTrial).then_some(self.trial_ends_ms)
    }

    /// Goes back to the confirmed set, and says whether there was a trial to give up. A new kernel only leaves
    /// the reason for the old one, which does that after the restart.
    pub fn retreat(&mut self, why: Retreat) -> bool {
        if !self.has_kernel_on_trial() {
            return self.go_back(why);
        }
        (self.state.retreat, self.must_restart) = (why, true);
        let _best_effort = self.save();
        true
    }

    fn go_back(&mut self, why: Retreat) -> bool {
        if self.state.standing != Standing::OnTrial {
            return false;
        }
        let state = &mut self.state;
        (state.standing, state.retreat, state.trial) = (Standing::RolledBack, why, Set::EMPTY);
        // Without this record the next boot still finds a trial, and so comes to the same.
        let _best_effort = self.journal.append(&mut self.flash, &self.layout, &self.state);
        true
    }

    /// Erases ahead, if the next update would otherwise have to. Call it when nothing else is to do.
    pub fn tidy(&mut self) -> Result<(), FlashFailed> {
        if self.accepted.is_some() || self.state.standing == Standing::OnTrial {
            return Ok(());
        }
        let (layout, state) = (&self.layout, &self.state);
        let wanted = footprint(layout, &state.confirmed);
        let kept = state.confirmed.places().iter().chain(state.previous.places());
        let run = largest_free_run(layout, kept.copied());
        if state.erased.bytes() < wanted && run.bytes() >= wanted {
            self.erase(run)?;
            self.save()?;
        }
        if !self.journal.has_room_for_update(&self.state) {
            self.journal.change_halves(&mut self.flash, &self.layout, &self.state)?;
        }
        Ok(())
    }

    /// The key whose orders it obeys.
    pub fn key(&self) -> Option<&PublicKey> {
        self.state
            .key
            .as_ref()
            .or_else(|| Some(identity::read(&self.flash, self.layout.identity)?.1))
    }

    /// After a failure, the state is again the one in flash.
    fn save(&mut self) -> Result<(), FlashFailed> {
        self.journal.append(&mut self.flash, &self.layout, &self.state).inspect_err(|_| {
            self.journal = Journal::open(&self.flash, &self.layout, &mut self.state);
        })
    }

    fn confirm(&mut self, counter: u32) -> Result<(), Refused> {
        if self.state.standing == Standing::OnTrial && self.state.counter == counter {
            if self.has_kernel_on_trial() {
                kernel::keep(&mut self.flash, &self.layout)?;
            }
            let state = &mut self.state;
            (state.previous, state.confirmed) = (state.confirmed, state.trial);
            (state.standing, state.trial) = (Standing::Confirmed, Set::EMPTY);
            self.save()?;
        }
        Ok(())
    }

    #[inline(never)]
    fn accept(&mut self, bytes: &[u8]) -> Result<(), Refused> {
        let order = Order::parse(bytes)?;
        let (fields, digest) = (order.fields, identity::hash(order.signed));
        if self.accepted.as_ref().is_some_and(|accepted| accepted.digest == digest) {
            return Ok(());
        }
        let (id, _) = identity::read(&self.flash, self.layout.identity).ok_or(Refusal::NoKey)?;
        if order.board != id {
            return Err(Refusal::OtherBoard.into());
        } else if fields.counter <= self.state.counter {
            return Err(Refusal::Replayed.with(fields.counter, self.state.counter));
        } else if !self.key().is_some_and(|key| identity::is_signed(key, &digest, order.signature))
        {
            return Err(Refusal::Signature.into());
        }
        self.accept_signed(&order, digest)
    }

    #[inline(never)]
    pub(crate) fn accept_signed(&mut self, order: &Order, digest: Hash) -> Result<(), Refused> {
        let (fields, most) = (order.fields, self.layout.max_tasks.min(N) as u32);
        let download = Download::of(order, &self.layout)?;
        let tasks = fields.entries - u32::from(download.is_wanted());
        // The tasks that come with a kernel are that one's to judge.
        let abi = if download.is_wanted() { u32::MAX } else { ABI };
        if self.has_kernel_on_trial() {
            return Err(Refusal::KernelOnTrial.into());
        } else if fields.abi > abi {
            return Err(Refusal::Abi.with(fields.abi, ABI));
        } else if tasks > most {
            return Err(Refusal::TooManyTasks.with(tasks, most));
        }
        (self.accepted, self.download, self.transfer.abi) = (None, download, abi);
        self.look_up(order, tasks as usize)?;
        let plan = &mut self.transfer.plan;
        plan.place_in_ram(&self.layout)?;
        let room = plan.place_in_flash(&self.layout, &self.state)?;
        if room.used_to > room.span.start {
            if room.drops_previous {
                self.state.previous = Set::EMPTY;
                self.save()?;
            }
            if room.span != self.state.erased {
                self.erase(room.span)?;
            }
            // What a torn write has touched may still read as erased, so the space is given up first.
            self.state.erased.start = room.used_to;
            self.save()?;
        }
        self.transfer.rewind();
        self.accepted = Some(Accepted { digest, fields, next_key: order.next_key.copied() });
        Ok(())
    }

    /// Starts the plan with the packages that the store has.
    fn look_up(&mut self, order: &Order, tasks: usize) -> Result<(), Refused> {
        let (state, Transfer { plan, hashes, .. }) = (&self.state, &mut self.transfer);
        *plan = Plan::EMPTY;
        plan.set.stopped = order.fields.stopped;
        for ((sizes, hash), (source, kept_hash)) in
            order.entries().take(tasks).zip(plan.sources.iter_mut().zip(hashes))
        {
            if sizes.bytes > MAX_BYTES {
                return Err(Refusal::NoFlash.with(sizes.bytes, self.layout.store.bytes()));
            } else if sizes.ram_bytes.max(sizes.grant_bytes) > MAX_BYTES {
                return Err(Refusal::NoRam.with(sizes.ram_bytes, self.layout.ram.bytes()));
            }
            let sets = [&state.trial, &state.confirmed, &state.previous];
            let mut stored = sets.into_iter().flat_map(Set::places);
            let found = stored.find(|placed| placed.hash(&self.flash) == hash);
            *source = if found.is_some() { Source::Kept } else { Source::Sent };
            *kept_hash = *hash;
            plan.set.push(found.copied().unwrap_or(Placed { sizes, ..Placed::default() }));
        }
        Ok(())
    }

    /// Makes whole sectors that nothing uses the erased part of the store.
    fn erase(&mut self, run: Span) -> Result<(), FlashFailed> {
        let (known, sector) = (self.state.erased, self.layout.store_sector);
        let sectors = (run.start..run.end).step_by(sector as usize);
        let sectors = sectors.map(|start| Span::new(start, sector)).filter(|&it| !known.holds(it));
        // An erase that is cut short spoils what was erased in its sector before.
        if sectors.clone().any(|sector| sector.overlaps(known)) {
            self.state.erased = Span::default();
            self.save()?;
        }
        for (index, Span { start, .. }) in sectors.enumerate() {
            if index == 0 {
                self.flash.announce_erasing();
            }
            self.flash.erase(start, sector)?;
        }
        self.state.erased = run;
        Ok(())
    }

    #[inline(never)]
    fn go_on(&mut self, now_ms: impl Fn() -> u64) -> Result<Reply, Refused> {
        if self.accepted.is_some() {
            let advanced = self.transfer.advance(&mut self.flash, &self.layout);
            match advanced.inspect_err(|_| self.accepted = None)?.or(self.download.need()) {
                Some(need) => return Ok(Reply::Need(need)),
                None => self.switch(now_ms())?,
            }
        }
        Ok(Reply::Status(self.status()))
    }

    fn switch(&mut self, now_ms: u64) -> Result<(), Refused> {
        let Some(Accepted { fields, next_key, .. }) = self.accepted.take() else { return Ok(()) };
        let (set, state) = (&self.transfer.plan.set, &mut self.state);
        let name = |placed: &Placed| {
            Header::parse(self.flash.read(placed.flash, HEADER_BYTES as u32)).map(|it| it.name)
        };
        for (index, placed) in set.places().iter().enumerate() {
            if set.places().iter().take(index).any(|other| name(other) == name(placed)) {
                return Err(Refusal::Malformed.into());
            }
        }
        (state.counter, state.key) = (fields.counter, next_key.or(state.key));
        if cfg!(feature = "slots") {
            (state.kernel, state.retreat) = (self.download.mark(), Retreat::Kernel);
        }
        let is_same = !self.download.is_wanted() && set.is_same_as(&state.confirmed);
        (state.standing, state.trial) = match is_same {
            true => (Standing::Confirmed, Set::EMPTY),
            false => (Standing::OnTrial, *set),
        };
        self.trial_ends_ms = now_ms + u64::from(fields.trial_ms);
        self.save()?;
        if self.has_kernel_on_trial() {
            // If this fails, the next boot finds the old kernel, and goes back.
            let _asked = kernel::ask_for_swap(&mut self.flash, &self.layout);
            self.must_restart = true;
        }
        Ok(())
    }

    /// For a flash that is known to be blank.
    #[cfg(feature = "host")]
    pub(crate) fn assume_erased(&mut self) -> Result<(), FlashFailed> {
        self.boot();
        self.state.erased = self.layout.store;
        self.save()
    }
}

//! A plugin for QEMU that counts instructions, and resets the machine after any number of them.
//!
//! It holds the machine at the first instruction of each boot and at the mark that ends a run, says so on its
//! standard input, which is a socket, and takes orders there. `src/outages.rs` is the other end. Everything sent is
//! words of 32 bits, or bytes whose number came before.
//!
//! QEMU must run with `-singlestep`, since it stops only between blocks. Its interface for plugins can neither reset
//! a machine nor write to memory, so three more of its functions are used, which a build with modules exports.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::io::{Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

include!("orders.rs");

type Opaque = *const c_void;

unsafe extern "C" {
    fn qemu_plugin_register_vcpu_tb_trans_cb(id: u64, call: extern "C" fn(u64, Opaque));
    fn qemu_plugin_tb_get_insn(block: Opaque, index: usize) -> Opaque;
    fn qemu_plugin_insn_vaddr(instruction: Opaque) -> u64;
    fn qemu_plugin_insn_size(instruction: Opaque) -> usize;
    fn qemu_plugin_insn_data(instruction: Opaque) -> *const u8;
    fn qemu_plugin_register_vcpu_insn_exec_cb(
        instruction: Opaque,
        call: extern "C" fn(u32, &Site),
        flags: u32,
        site: &'static Site,
    );

    fn qemu_system_reset_request(cause: u32);
    fn qemu_get_cpu(index: i32) -> Opaque;
    fn cpu_memory_rw_debug(
        cpu: Opaque,
        address: u64,
        bytes: *mut u8,
        length: usize,
        writes: bool,
    ) -> i32;
}

/// `SHUTDOWN_CAUSE_HOST_QMP_SYSTEM_RESET`
const RESET_BY_HOST: u32 = 3;
/// `dbg #15`
const END_MARK: [u8; 4] = [0xaf, 0xf3, 0xff, 0x80];

/// An instruction.
#[repr(C)]
struct Site {
    address: u32,
    runs: AtomicU32,
}

static SITES: Mutex<BTreeMap<u32, &'static Site>> = Mutex::new(BTreeMap::new());

// Only the one core's thread uses these.
static ENTRY: AtomicU32 = AtomicU32::new(0);
static COUNT: AtomicU32 = AtomicU32::new(0);
static CHARGE: AtomicU32 = AtomicU32::new(0);
static LAST: AtomicU32 = AtomicU32::new(0);
static WATCHED: AtomicU32 = AtomicU32::new(0);
static WATCHED_AT: AtomicU32 = AtomicU32::new(0);

#[unsafe(export_name = "qemu_plugin_version")]
static VERSION: i32 = 1;

#[unsafe(no_mangle)]
extern "C" fn qemu_plugin_install(id: u64, _info: Opaque, _count: i32, _arguments: Opaque) -> i32 {
    // SAFETY: that is the callback's type.
    unsafe { qemu_plugin_register_vcpu_tb_trans_cb(id, translate) };
    0
}

extern "C" fn translate(_id: u64, block: Opaque) {
    // SAFETY: QEMU lends the block, which has one instruction.
    unsafe {
        let instruction = qemu_plugin_tb_get_insn(block, 0);
        let address = qemu_plugin_insn_vaddr(instruction) as u32;
        let code = std::slice::from_raw_parts(
            qemu_plugin_insn_data(instruction),
            qemu_plugin_insn_size(instruction),
        );
        let mut sites = SITES.lock().unwrap();
        if sites.is_empty() {
            ENTRY.store(address, Relaxed);
        }
        let new = || &*Box::leak(Box::new(Site { address, runs: AtomicU32::new(0) }));
        let call = match code {
            _ if address == ENTRY.load(Relaxed) => boot,
            _ if code == END_MARK => end,
            _ => step,
        };
        qemu_plugin_register_vcpu_insn_exec_cb(
            instruction,
            call,
            0,
            sites.entry(address).or_insert_with(new),
        );
    }
}

extern "C" fn boot(core: u32, site: &Site) {
    serve(BOOTING);
    step(core, site);
}

extern "C" fn end(_core: u32, _site: &Site) {
    serve(ENDED);
}

/// Comes just before the instruction, which runs even if the power is cut here.
extern "C" fn step(_core: u32, site: &Site) {
    let count = COUNT.load(Relaxed) + 1;
    COUNT.store(count, Relaxed);
    LAST.store(site.address, Relaxed);
    site.runs.store(site.runs.load(Relaxed).wrapping_add(1), Relaxed);
    if site.address == WATCHED.load(Relaxed) && WATCHED_AT.load(Relaxed) == 0 {
        WATCHED_AT.store(count, Relaxed);
    }
    if count == CHARGE.load(Relaxed) {
        reset();
    }
}

fn reset() {
    // SAFETY: a device asks for a reset from this thread too.
    unsafe { qemu_system_reset_request(RESET_BY_HOST) };
}

fn serve(halt: u32) {
    // SAFETY: QEMU does not use its standard input.
    let socket = ManuallyDrop::new(unsafe { UnixStream::from_raw_fd(0) });
    let send = |words: &[u32]| {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        (&*socket).write_all(&bytes).expect("the host has gone");
    };
    let receive = |length: u32| {
        let mut bytes = vec![0; length as usize];
        (&*socket).read_exact(&mut bytes).expect("the host has gone");
        bytes
    };
    send(&[halt, COUNT.swap(0, Relaxed), LAST.load(Relaxed), WATCHED_AT.swap(0, Relaxed)]);
    loop {
        let order = receive(12);
        let [order, first, second] =
            [0, 1, 2].map(|at| u32::from_le_bytes(order.as_chunks().0[at]));
        match order {
            WRITE => access(first, &mut receive(second), true),
            READ => {
                let mut bytes = vec![0; second as usize];
                access(first, &mut bytes, false);
                (&*socket).write_all(&bytes).expect("the host has gone");
            }
            PROFILE => {
                let sites = SITES.lock().unwrap();
                send(&[sites.len() as u32]);
                let runs =
                    sites.values().flat_map(|site| [site.address, site.runs.swap(0, Relaxed)]);
                send(&runs.collect::<Vec<_>>());
            }
            RUN => {
                CHARGE.store(first, Relaxed);
                return WATCHED.store(second, Relaxed);
            }
            RESET => return reset(),
            _ => panic!("there is no order {order}"),
        }
    }
}

/// As a debugger does, so flash takes any bytes.
fn access(address: u32, bytes: &mut [u8], writes: bool) {
    // SAFETY: the machine has that core, and the buffer that length.
    let failure = unsafe {
        cpu_memory_rw_debug(
            qemu_get_cpu(0),
            address.into(),
            bytes.as_mut_ptr(),
            bytes.len(),
            writes,
        )
    };
    assert!(failure == 0, "there is no memory at {address:#x}");
}

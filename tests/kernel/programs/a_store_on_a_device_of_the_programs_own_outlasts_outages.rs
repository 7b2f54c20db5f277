//! The device is the top of the board's own persistent memory, which nothing else uses here. The counting fills its
//! banks several times over.

//@ boards virtual-m4
//@ cargo embedded-storage = "0.3"
//@ show boot log fault
//@ cut 70
//@ cut 160
//@ for 700
//= boot PowerOn
//= boot PowerOn
//= boot PowerOn
//= main: counted 200, to 19900, and the board's own store is untouched: true
//= main: a second device is refused: true

#![no_std]
#![no_main]

use embedded_storage::{ReadStorage, Storage};
use tussock::info;
use tussock::persist::{self, Var};
use tussock::time::Duration;

const BOARDS_STORE: usize = 0x2110_0000;
const DEVICE: usize = 0x2111_0000;
const BYTES: usize = 4096;

static TOTALS: Var<(u32, u32)> = Var::new("totals", || (0, 0));

struct Fram;

fn place(offset: u32, length: usize) -> Result<*mut u8, ()> {
    (offset as usize + length <= BYTES).then_some((DEVICE + offset as usize) as *mut u8).ok_or(())
}

impl ReadStorage for Fram {
    type Error = ();

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), ()> {
        place(offset, bytes.len()).map(|at| unsafe { at.copy_to(bytes.as_mut_ptr(), bytes.len()) })
    }

    fn capacity(&self) -> usize {
        BYTES
    }
}

impl Storage for Fram {
    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), ()> {
        place(offset, bytes.len()).map(|at| unsafe { at.copy_from(bytes.as_ptr(), bytes.len()) })
    }
}

#[tussock::main(stack = 2048)]
fn main() {
    persist::use_storage(Fram, 1024).unwrap();
    persist::run("main", |task| {
        task.for_each(0..200, |task, number| {
            task.transaction(|tx| {
                TOTALS.update(tx, |(count, sum)| (count + 1, sum + number));
                tx.sleep(Duration::from_millis(1));
            })
        });
        let (count, sum) = task.transaction(|tx| TOTALS.get(tx));
        let is_untouched = unsafe { (BOARDS_STORE as *const [u32; 64]).read_volatile() } == [0; 64];
        info!(
            "counted {}, to {}, and the board's own store is untouched: {}",
            count, sum, is_untouched
        );
    });
    let is_refused = persist::use_storage(Fram, 1024) == Err(persist::DeviceError::TooLate);
    info!("a second device is refused: {}", is_refused);
}

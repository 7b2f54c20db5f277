//! What a board's codes mean, for people.

use tussock_wire::link::{Refusal, Refused};
use tussock_wire::trace::payload::Retreat;

/// The cause of a refusal and its remedy.
pub fn explain(refused: Refused) -> String {
    let Refused { reason, asked, offered } = refused;
    let Some(reason) = Refusal::from_code(reason) else {
        return format!("The board refused for reason {reason}, which is newer than this Tussock.");
    };
    match reason {
        Refusal::Truncated => "The order or a package is cut short. Build it and send it again.".into(),
        Refusal::Malformed => "The order or a package is damaged. Build it and send it again.".into(),
        Refusal::Format => format!(
            "It is in format {asked}, and the board reads format {offered}. Flash the board again."
        ),
        Refusal::Signature => "The order is not signed with the key that the board trusts. Deploy from \
                               the workspace that flashed it, or flash it again."
            .into(),
        Refusal::OtherBoard => "The order is for another board. Deploy to this one.".into(),
        Refusal::Replayed => format!(
            "The order has the counter {asked}, and the board has already obeyed {offered}. Deploy again."
        ),
        Refusal::Abi => format!(
            "A task needs kernel ABI {asked}, and the board's kernel has ABI {offered}. Flash the board again."
        ),
        Refusal::OtherBoardType => {
            "A package was built for another type of board. Build it for this one.".into()
        }
        Refusal::Tampered => {
            "A package is not the one that the order names: it changed on the way. Send it again.".into()
        }
        Refusal::TooManyTasks => format!(
            "There are {asked} loaded tasks, and the board has room for {offered}. Link some, or merge them."
        ),
        Refusal::NoFlash => format!(
            "The tasks take {asked} bytes of flash, and the board has {offered} free beside those that it \
             runs. Make them smaller, or flash the board again."
        ),
        Refusal::NoRam => format!(
            "The tasks take {asked} bytes of RAM before alignment, and the board has {offered} for them. \
             Lower a `stack` or a `heap` in Tussock.toml."
        ),
        Refusal::FlashFailed => {
            "The board's flash did not take a write. It may be worn out. Try again, or replace the board.".into()
        }
        Refusal::NoKey => "The board was flashed without a key. Flash it from Tussock.".into(),
        Refusal::NoBootloader => {
            "The board has no bootloader, so only a probe can replace its kernel. Flash it with one.".into()
        }
        Refusal::KernelTooLarge => format!(
            "The kernel takes {asked} bytes of flash, and the board's slot has {offered}. Load some of its linked tasks."
        ),
        Refusal::KernelOnTrial => {
            "The board has a new kernel on trial. Deploy again once it has kept that or gone back.".into()
        }
    }
}

/// Why a board went back, as the end of a sentence.
pub fn explain_retreat(retreat: Retreat) -> &'static str {
    match retreat {
        Retreat::Fault => "a new task or handler failed during its trial",
        Retreat::Unverified => "its verifier refused a handler",
        Retreat::Unconfirmed => "the new tasks were not confirmed in time",
        Retreat::Kernel => "the new kernel did not start, or was reset before it was confirmed",
        Retreat::Reset => "it was reset during the trial",
        Retreat::NoMemory => {
            "the kernel's heap had no room for the new tasks' channels and records"
        }
    }
}

//! The `tussock` command.

mod bpf;
mod build;
mod cargo;
mod failure;
mod field;
mod forward;
mod installation;
mod new;
mod output;
mod picture;
mod remote;
mod roster;
mod service;
mod setup;
mod sim;
mod story;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Failure;
use crate::remote::{boards, deploy, login, logs, release, rollout};
use crate::setup::Need;

/// Build Rust firmware for Tussock, run it on a virtual board, roll it out to a fleet, and serve the IDE.
#[derive(Parser)]
#[command(name = "tussock", version, after_help = failure::EXIT_STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a project from a template or a zip file
    New(new::Arguments),
    /// Compile a project in the sandbox
    Build(build::Arguments),
    /// Compile a project that you trust with Cargo itself, outside the sandbox
    Cargo(cargo::Arguments),
    /// Build a project and run it on a virtual board
    Sim(sim::Arguments),
    /// Run a downloaded firmware on a virtual board that has no probe, and calls a gateway
    Field(field::Arguments),
    /// Sign in to a server, and keep a token for the commands below. TUSSOCK_TOKEN does instead
    Login(login::Arguments),
    /// Forget that token, and revoke it
    Logout,
    /// Replace the tasks and handlers that changed on a project's running board
    Deploy(deploy::Arguments),
    /// Make, list and withdraw releases
    Release(release::Arguments),
    /// Take a release to a fleet in waves
    Rollout(rollout::Arguments),
    /// List, change, add and remove a fleet's boards
    Boards(boards::Arguments),
    /// Print a board's logs, faults, boots and deploys
    Logs(logs::Arguments),
    /// Show the students that a class's roster has
    Roster(roster::Arguments),
    /// Work with bare eBPF programs
    #[command(subcommand)]
    Bpf(bpf::Command),
    /// Serve the IDE and its API, with a runner
    Serve(service::ServeArguments),
    /// Take builds and virtual boards from a server, with the token in TUSSOCK_RUNNER_TOKEN
    Runner(service::RunnerArguments),
    /// Save a server's database and firmware in one file, while it runs
    Backup(installation::BackupArguments),
    /// Fill an empty installation from such a file
    Restore(installation::RestoreArguments),
    /// Make an account a server's administrator, with a new password
    Admin(installation::AdminArguments),
    /// Set up the toolchain and the web app now, which otherwise happens on first use
    Setup(setup::Arguments),
}

impl Command {
    fn needs(&self) -> Vec<Need> {
        use Command::*;
        match self {
            Build(_) | Cargo(_) | Sim(_) | Field(_) | Bpf(_) | Runner(_) => vec![Need::Toolchain],
            Serve(arguments) => arguments.needs(),
            Setup(arguments) => arguments.needs(),
            Backup(_) | Restore(_) | Admin(_) => Vec::from_iter(installation::postgres()),
            New(_) | Login(_) | Logout | Deploy(_) | Release(_) | Rollout(_) | Boards(_)
            | Logs(_) | Roster(_) => Vec::new(),
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let command = match Arguments::try_parse() {
        Ok(arguments) => arguments.command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    if let Err(failure) = setup::provide(&command.needs()) {
        return failure.report();
    }
    let outcome = match command {
        Command::New(arguments) => new::run(arguments),
        Command::Build(arguments) => build::run(arguments).await,
        Command::Cargo(arguments) => cargo::run(arguments),
        Command::Sim(arguments) => sim::run(arguments).await,
        Command::Field(arguments) => field::run(arguments).await,
        Command::Login(arguments) => login::login(arguments).await,
        Command::Logout => login::logout().await,
        Command::Deploy(arguments) => deploy::run(arguments).await,
        Command::Release(arguments) => release::run(arguments).await,
        Command::Rollout(arguments) => rollout::run(arguments).await,
        Command::Boards(arguments) => boards::run(arguments).await,
        Command::Logs(arguments) => logs::run(arguments).await,
        Command::Roster(arguments) => roster::run(arguments),
        Command::Bpf(bpf::Command::Run(arguments)) => bpf::run(arguments).await,
        Command::Serve(arguments) => service::serve(arguments).await,
        Command::Runner(arguments) => service::runner(arguments).await,
        Command::Backup(arguments) => installation::backup(arguments).await,
        Command::Restore(arguments) => installation::restore(arguments).await,
        Command::Admin(arguments) => installation::admin(arguments).await,
        Command::Setup(_) => setup::run(),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_arguments_of_every_command_are_consistent() {
        super::Arguments::command().debug_assert();
    }
}

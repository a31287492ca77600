//! The command line: it turns flags into calls of the library, and prints what they return.

#![forbid(unsafe_code)]

mod command;
mod snapshot;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use credal::Allocator;

use crate::command::Cli;
use crate::terminal::Terminal;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    Allocator::spare_addresses();
    let cli = Cli::parse();
    let terminal = Arc::new(Terminal::new(cli.stats));
    let output = cli.run(terminal.clone());
    terminal.clear();
    let fault = match output {
        Err(error) => Some(error),
        Ok(output) => match io::stdout().lock().write_all(output.text.as_bytes()) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                terminal.say(&format!("error: cannot write the result: {cause}"));
                return ExitCode::FAILURE;
            }
            _ => output.shortfall,
        },
    };
    fault.map_or(ExitCode::SUCCESS, |error| {
        terminal.report(&error);
        ExitCode::from(error.kind() as u8)
    })
}

//! Output for a person who typed a command.

use std::io::{ErrorKind, Write};

use crate::Result;

/// Prints a line. A reader that has left, as `head` does, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

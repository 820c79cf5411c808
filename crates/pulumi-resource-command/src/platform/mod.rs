//! All that differs between Unix and Windows.

#[cfg(unix)]
mod descendants;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

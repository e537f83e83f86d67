//! Exit codes.

pub const EXIT_CODES: &str = "Exit codes:
  0  success
  1  some systems are unsolved, some values overflowed, or a timed route failed; the outputs are still written
  2  bad input or no such device; nothing is written";

/// How the process ends. clap gives a bad command line the code of `Refused` too.
#[derive(Clone, Copy)]
pub enum Exit {
    Success = 0,
    Incomplete = 1,
    Refused = 2,
}

impl Exit {
    pub fn incomplete_if(has_fault: bool) -> Self {
        if has_fault { Self::Incomplete } else { Self::Success }
    }
}

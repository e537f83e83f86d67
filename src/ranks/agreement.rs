//! How ranks learn that all are well, and are making the same call.
//!
//! Every collective call begins with an agreement, whose messages have one size. So ranks that differ find that out
//! before the size of a message can depend on it.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::Transport;
use crate::{Error, Result};

/// The most that a rank can tell the others of what went wrong.
const TEXT_BYTES: usize = 512;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Report {
    /// A hash of its description.
    call: u64,
    has_failed: u64,
    value: u64,
}

/// Takes this rank's part in the call that the others are making, and makes it fail with `reason`.
///
/// A rank that cannot go on to [`RankPlan::new`](super::RankPlan::new) or to a solve calls this in its place, so that
/// the others do not wait for it. The group can then be used again. It fails only if the transport does.
pub fn abandon(transport: &mut dyn Transport, reason: impl Display) -> Result<()> {
    match agree(transport, "", Err(Error::invalid(reason.to_string()))) {
        Err(error @ Error::Transport { .. }) => Err(error),
        _ => Ok(()),
    }
}

/// Gives every rank's value, or fails on every rank. `call` describes what they must all be doing.
pub(super) fn agree(transport: &mut dyn Transport, call: &str, own: Result<usize>) -> Result<Vec<usize>> {
    let value = *own.as_ref().unwrap_or(&0) as u64;
    let report = Report { call: hash_of(call), has_failed: own.is_err().into(), value };
    let reports = all_gather(transport, &[report])?;
    let failed = reports.iter().position(|report| report.has_failed != 0);
    let Some(rank) = failed.or_else(|| reports.iter().position(|report| report.call != reports[0].call))
    else {
        return own.map(|_| reports.iter().map(|report| report.value as usize).collect());
    };

    let mut text = own.as_ref().map_or_else(Error::to_string, |_| call.to_owned()).into_bytes();
    text.resize(TEXT_BYTES, 0);
    let texts = all_gather(transport, &text)?;
    let text_of = |rank| {
        String::from_utf8_lossy(&texts[rank * TEXT_BYTES..][..TEXT_BYTES]).trim_end_matches('\0').to_owned()
    };
    own?;
    Err(match failed {
        Some(_) => Error::OtherRank { rank, reason: text_of(rank) },
        None => Error::invalid(format!(
            "the ranks disagree: rank 0 would {}, but rank {rank} would {}",
            text_of(0),
            text_of(rank)
        )),
    })
}

pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Every rank's `own`, one after another.
pub(super) fn all_gather<T: Pod>(transport: &mut dyn Transport, own: &[T]) -> Result<Vec<T>> {
    let send = own.repeat(transport.size());
    let mut all = send.clone();
    transport.all_to_all(cast_slice(&send), cast_slice_mut(&mut all)).map_err(Error::of_transport)?;
    Ok(all)
}

/// The first failure of a rank between two agreements. It stops working, but goes on sending, or the others would wait.
#[derive(Default)]
pub(super) struct Fault(Option<Error>);

impl Fault {
    pub fn attempt<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        self.0.is_none().then(work)?.map_err(|error| self.0 = Some(error)).ok()
    }

    pub fn or<T>(self, value: T) -> Result<T> {
        self.0.map_or(Ok(value), Err)
    }
}

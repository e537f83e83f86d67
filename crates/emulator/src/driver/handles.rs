//! Handles are numbers that are never reused, so that a stale one is an error.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Code;
use crate::lock;

pub type Handle = usize;

/// Lower numbers are the default streams.
pub const FIRST_HANDLE: Handle = 16;

pub struct Handles<T> {
    kind: &'static str,
    items: Mutex<BTreeMap<Handle, T>>,
}

impl<T> Handles<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, items: Mutex::new(BTreeMap::new()) }
    }

    pub fn insert(&self, item: T) -> Handle {
        static NEXT: AtomicUsize = AtomicUsize::new(FIRST_HANDLE);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        lock(&self.items).insert(handle, item);
        handle
    }

    pub fn with<R>(&self, handle: Handle, visit: impl FnOnce(&mut T) -> R) -> Result<R, Code> {
        lock(&self.items).get_mut(&handle).map(visit).ok_or_else(|| self.stale())
    }

    pub fn remove(&self, handle: Handle) -> Result<T, Code> {
        lock(&self.items).remove(&handle).ok_or_else(|| self.stale())
    }

    pub fn retain(&self, mut keeps: impl FnMut(&T) -> bool) {
        lock(&self.items).retain(|_, item| keeps(item));
    }

    /// Destroys those that are left, and describes each.
    pub fn take_leaks(&self) -> Vec<String> {
        std::mem::take(&mut *lock(&self.items)).values().map(|_| self.kind.to_owned()).collect()
    }

    fn stale(&self) -> Code {
        Code::INVALID_HANDLE.fault(&format!("{} was used that does not exist", self.kind))
    }
}

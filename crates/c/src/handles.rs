//! A handle looks like a pointer to C, but is a key that is looked up and never followed. So a stale one is an error.

use std::any::Any;
use std::ffi::c_int;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

use slotmap::{DefaultKey, Key, KeyData, SlotMap};

use crate::boundary::{Failure, Result, call, non_null};
use crate::constants::{TRIBATCH_INTERNAL_ERROR, TRIBATCH_INVALID_HANDLE};

const _: () = assert!(usize::BITS == 64, "a pointer has to hold a key");

/// A type that is opaque in C.
pub(crate) trait Handle {
    type Object: Send + 'static;
    const NAME: &str;
}

/// It is empty once destroyed, for the threads that were waiting for it.
type Slot<H> = Mutex<Option<<H as Handle>::Object>>;

static OBJECTS: LazyLock<RwLock<SlotMap<DefaultKey, Arc<dyn Any + Send + Sync>>>> =
    LazyLock::new(RwLock::default);

pub(crate) fn insert<H: Handle>(object: H::Object) -> *mut H {
    let slot = Arc::new(Slot::<H>::new(Some(object)));
    let key = OBJECTS.write().unwrap_or_else(PoisonError::into_inner).insert(slot);
    std::ptr::without_provenance_mut(key.data().as_ffi() as usize)
}

/// The whole of a call that makes a handle. A failure leaves it null.
///
/// # Safety
/// `place` must be null or writable.
pub(crate) unsafe fn create<H: Handle>(
    place: *mut *mut H,
    make: impl FnOnce() -> Result<H::Object>,
) -> c_int {
    call(|| {
        let place = non_null(place, H::NAME)?;
        // SAFETY: the caller's promise.
        unsafe {
            place.write(std::ptr::null_mut());
            place.write(insert(make()?));
        }
        Ok(())
    })
}

/// Lends the object to one thread at a time.
pub(crate) fn with<H: Handle, T>(
    handle: *const H,
    work: impl FnOnce(&mut H::Object) -> Result<T>,
) -> Result<T> {
    let (_, slot) = find(handle)?;
    let mut object = slot.lock().map_err(|_| {
        Failure::new(TRIBATCH_INTERNAL_ERROR, format!("an earlier bug has spoilt this {}", H::NAME))
    })?;
    work(object.as_mut().ok_or_else(|| stale(handle))?)
}

/// Waits for any call that is using the object. As for `free`, null is no error.
pub(crate) fn remove<H: Handle>(handle: *mut H) -> Result<Option<H::Object>> {
    if handle.is_null() {
        return Ok(None);
    }
    let (key, slot) = find(handle)?;
    OBJECTS.write().unwrap_or_else(PoisonError::into_inner).remove(key).ok_or_else(|| stale(handle))?;
    Ok(slot.lock().unwrap_or_else(PoisonError::into_inner).take())
}

fn find<H: Handle>(handle: *const H) -> Result<(DefaultKey, Arc<Slot<H>>)> {
    let bits = handle.addr() as u64;
    let key = DefaultKey::from(KeyData::from_ffi(bits));
    let slot = OBJECTS.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned();
    // `from_ffi` rounds bits that are no key to some that are.
    let slot = slot.filter(|_| key.data().as_ffi() == bits).and_then(|slot| slot.downcast().ok());
    Ok((key, slot.ok_or_else(|| stale(handle))?))
}

fn stale<H: Handle>(handle: *const H) -> Failure {
    let fault = if handle.is_null() { "is null" } else { "was destroyed, or was never made" };
    Failure::new(TRIBATCH_INVALID_HANDLE, format!("the {} {fault}", H::NAME))
}

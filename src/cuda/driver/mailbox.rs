//! A few words of pinned memory for each plan, which kernels write and the host reads without a call to the driver.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::{CudaContext, result, sys};

use super::{OrError, release};
use crate::Result;

/// Pinning is slow and unpinning waits for the device, so a context keeps its mailboxes, in pages of this many.
const PER_PAGE: usize = 256;

#[repr(C, align(64))]
pub(crate) struct Mailbox {
    pub words: [AtomicU64; 4],
    /// Its owner clears this through its stream, after the last kernel that could write the words.
    pub is_taken: AtomicBool,
}

pub(crate) struct Mailboxes {
    context: Arc<CudaContext>,
    pages: Mutex<Vec<Page>>,
}

struct Page(NonNull<[Mailbox; PER_PAGE]>);

// SAFETY: it holds only atomics, and the driver frees it from any thread.
unsafe impl Send for Page {}

impl Mailboxes {
    pub fn new(context: &Arc<CudaContext>) -> Self {
        Self { context: context.clone(), pages: Mutex::default() }
    }

    /// One whose words are zero. Its address is the same on the device. The context must be current.
    pub fn take(&self) -> Result<&Mailbox> {
        let mut pages = self.pages.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: a page lasts as long as `self`.
        let mut all = pages.iter().flat_map(|page| unsafe { page.0.as_ref() });
        let mailbox = match all.find(|mailbox| !mailbox.is_taken.load(Ordering::Acquire)) {
            Some(free) => free,
            // SAFETY: the driver aligns the page, zeros are valid in it, and it lasts as long as `self`.
            None => unsafe {
                let start =
                    result::malloc_host(PER_PAGE * size_of::<Mailbox>(), sys::CU_MEMHOSTALLOC_DEVICEMAP);
                let page = NonNull::new(start.or_error()?.cast()).expect("an allocation is not null");
                page.write_bytes(0, 1);
                pages.push(Page(page));
                &page.as_ref()[0]
            },
        };
        mailbox.is_taken.store(true, Ordering::Relaxed);
        mailbox.words.iter().for_each(|word| word.store(0, Ordering::Release));
        Ok(mailbox)
    }
}

impl Drop for Mailboxes {
    fn drop(&mut self) {
        for page in self.pages.get_mut().unwrap_or_else(PoisonError::into_inner) {
            release(&self.context, || {
                // SAFETY: it came from `malloc_host`, and its `Context` outlives all work.
                let _ = unsafe { result::free_host(page.0.as_ptr().cast()) };
            });
        }
    }
}

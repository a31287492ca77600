//! The allocator that Rust shares with clingo, whose `new` the build sends to mimalloc.

use std::alloc::{GlobalAlloc, Layout};
use std::io::{self, Write};

use mimalloc::MiMalloc;

use crate::base::error::ErrorKind;

/// mimalloc as a global allocator. When the system has no more to give, as under `ulimit -v`, the process ends as it
/// does at any other limit, where Rust would abort with a signal.
pub struct Allocator;

impl Allocator {
    /// Under a limit on addresses, keeps glibc from reserving 64 MB of them for each thread. Call it before any starts.
    pub fn spare_addresses() {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if rlimit::Resource::AS.get_soft().is_ok_and(|limit| limit != rlimit::INFINITY) {
            // SAFETY: it sets an option, under glibc's own lock.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
        }
    }
}

// SAFETY: every call goes to mimalloc as it came, and what that returns is passed back.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { exhausted() } else { block }
}

#[cold]
fn exhausted() -> ! {
    let _ = io::stderr().write_all(b"error: stopped at the memory limit that the system sets\n");
    // SAFETY: it ends the process. Exit handlers are skipped, since other threads still use what they would free.
    unsafe { libc::_exit(ErrorKind::Limit as i32) }
}
